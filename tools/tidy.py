"""Runs clang-tidy on the sources of the build."""

from __future__ import annotations

import json
import re
import shutil
import tempfile
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.build import BUILD
from tools.process import JOBS, ROOT, capture, run

CLANG = "clang++-22"  # conda's clang-tidy comes with it, and PyPI's does not
COMMON_HEADERS = ("reel/reel.hpp", "catch2/catch_test_macros.hpp", "catch2/matchers/catch_matchers_templated.hpp")
FEWEST_SHARERS = 4

Commands = Sequence[tuple[Path, Sequence[str]]]


def is_clean(commands: Commands, env: Mapping[str, str]) -> bool:
    """Prints the findings."""
    common = ["-Wno-error", *standard_library_args()]  # warnings are the business of the build's own compiler
    seen: set[str] = set()
    clean = True
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(JOBS) as pool:
        headers = precompiled_headers(commands, common, Path(folder), env)

        def check(source: Path) -> tuple[int, str]:
            extra = [*common, "-include-pch", headers[source]] if source in headers else common
            result = capture(["clang-tidy", "--quiet", "-p", BUILD, *(f"--extra-arg={x}" for x in extra), source], env)
            return result.returncode, result.stdout

        for status, output in pool.map(check, sorted(dict(commands))):
            if status != 0:
                clean = False
                print_new_findings(output, seen)
    return clean


def precompiled_headers(
    commands: Commands, common: Sequence[str], folder: Path, env: Mapping[str, str]
) -> dict[Path, Path]:
    """For tests that share their flags, which spend 40% of their time in parsing the same headers."""
    if shutil.which(CLANG, path=env["PATH"]) is None:
        return {}
    sharers: dict[tuple[str, ...], list[Path]] = defaultdict(list)
    times_compiled = Counter(source for source, _ in commands)
    for source, command in commands:
        if source.is_relative_to(ROOT / "test") and times_compiled[source] == 1 and "-DREEL_COMPILED" in command:
            flags = (flag for flag in command if flag.startswith(("-D", "-O", "-f", "-m", "-std", "-pth", "-isystem")))
            sharers[tuple(flag for flag in flags if '"' not in flag)].append(source)  # a target's own paths are quoted
    header = folder / "common.hpp"
    header.write_text("".join(f"#include <{name}>\n" for name in COMMON_HEADERS))
    compiled: dict[Path, Path] = {}
    for number, (shared, sources) in enumerate(sharers.items()):
        if len(sources) >= FEWEST_SHARERS:
            output = folder / f"{number}.pch"
            options = [*common, *shared, f"-I{ROOT / 'include'}", "-fpch-instantiate-templates"]
            run([CLANG, *options, "-x", "c++-header", header, "-o", output], env)
            compiled.update(dict.fromkeys(sources, output))
    return compiled


def standard_library_args() -> list[str]:
    """Makes clang-tidy read the C and C++ libraries that the build's compiler reads, but keep its own intrinsics."""
    compiler = json.loads((BUILD / "meson-info" / "intro-compilers.json").read_text())["host"]["cpp"]["exelist"]
    verbose = capture([*compiler, "-E", "-v", "-x", "c++", "-"]).stdout
    search_list = verbose.partition("#include <...> search starts here:")[2].partition("End of search list.")[0]
    args = ["-nostdlibinc"]
    for folder in (Path(line.strip()).resolve() for line in search_list.strip().splitlines()):
        is_compilers_own = (folder / "stdarg.h").exists() or folder.name == "include-fixed"
        if "c++" in folder.parts:
            args.append(f"-isystem{folder}")
        elif not is_compilers_own:
            args.append(f"-idirafter{folder}")
    return args


def print_new_findings(output: str, seen: set[str]) -> None:
    """A finding in a header comes up again in every source file that includes it."""
    output = re.sub(r"(?m)^\d+ (warning|error).* generated\.\n", "", output)
    for finding in re.split(r"(?m)^(?=.+:\d+:\d+: (?:warning|error): )", output):
        headline = finding.partition("\n")[0]
        if headline not in seen:
            seen.add(headline)
            print(finding, end="", flush=True)
