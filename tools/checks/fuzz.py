"""Runs libFuzzer on each target of test/fuzz/. REEL_FUZZ_SECONDS and REEL_FUZZ_TARGETS change how long, and which."""

from __future__ import annotations

import os
import re
from concurrent.futures import ThreadPoolExecutor

from tools.checks.sanitizers import sanitized
from tools.checks.variants import Variant
from tools.process import JOBS, DevError, capture, run, say

PROGRAMS = ("test/fuzz/fuzz-seeds", "test/fuzz/fuzzer")
#: A valid one may ask for any memory. So their large requests fail, where those of others are findings.
PROGRAM_LIKE = ("graph", "spec")


def fuzz(build: Variant, target: str, seconds: int) -> bool:
    """What it finds, and the inputs that reach new code, stay in the build folder."""
    corpus = build.folder / "corpus" / target
    longest = max(seed.stat().st_size for seed in corpus.glob("seed-*"))
    options = {
        "max_total_time": seconds,
        "max_len": max(2 * longest, 2048),
        "rss_limit_mb": 2048,
        "malloc_limit_mb": 128,
        "timeout": 60,
        "print_final_stats": 1,
        "artifact_prefix": build.folder / f"{target}-",
    }
    memory = "allocator_may_return_null=1:max_allocation_size_mb=32" if target in PROGRAM_LIKE else ""
    env = {**build.env, "REEL_FUZZ_TARGET": target, "ASAN_OPTIONS": memory}
    result = capture([build.folder / PROGRAMS[1], corpus, *(f"-{key}={value}" for key, value in options.items())], env)
    if result.returncode != 0:
        print(re.sub(r"(?m)^(#\d+\t|\tNEW_FUNC|.*failed to allocate).*\n", "", result.stdout), flush=True)
    runs = re.findall(r"number_of_executed_units: (\d+)", result.stdout)
    say(f"{target}: {'a finding' if result.returncode else 'no finding'} in {''.join(runs) or '?'} runs")
    return result.returncode == 0


def check_fuzzers() -> None:
    build = sanitized()
    build.build(*PROGRAMS)
    run([build.folder / PROGRAMS[0], build.folder / "corpus"], build.env)
    every_target = sorted(folder.name for folder in (build.folder / "corpus").iterdir())
    targets = os.environ.get("REEL_FUZZ_TARGETS", "").split() or every_target
    if not set(targets) <= set(every_target):
        raise DevError(f"the targets are: {' '.join(every_target)}")
    seconds = int(os.environ.get("REEL_FUZZ_SECONDS", "300"))
    with ThreadPoolExecutor(JOBS) as pool:
        clean = list(pool.map(lambda target: fuzz(build, target, seconds), targets))
    if not all(clean):
        raise DevError(f"findings in: {', '.join(name for name, ok in zip(targets, clean) if not ok)}")


CHECKS = {"fuzz": check_fuzzers}
