"""Runs the tests that Meson lists, counting each case of Catch2 or TAP where `meson test` counts programs."""

from __future__ import annotations

import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from tools.process import JOBS, ROOT, DevError, capture

SCRIPT_SKIPPED = 77  # Meson's convention
CATCH2_ALL_SKIPPED = 4
TIMEOUT_FACTOR = 10  # the limit is there to end a hang, not to fail a busy machine

Test = Mapping[str, Any]  # an entry of `meson introspect --tests`


@dataclass
class Outcome:
    passed: int = 0
    failures: list[str] = field(default_factory=list)
    skips: list[str] = field(default_factory=list)
    output: str = ""

    def summary(self) -> str:
        skipped = f", {len(self.skips)} skipped" if self.skips else ""
        return f"{self.passed} passed, {len(self.failures)} failed{skipped}"

    def report(self) -> None:
        for skip in self.skips:
            print(f"skipped: {skip}")
        for failure in self.failures:
            print(f"FAILED: {failure}")
        print(self.summary(), flush=True)


def with_test_data(env: Mapping[str, str]) -> dict[str, str]:
    shared = ROOT.parent / "shared" / "data"
    folder = env.get("REEL_TEST_DATA", str(shared) if shared.is_dir() else "")
    return {**env, "REEL_TEST_DATA": os.path.abspath(folder)} if folder else dict(env)  # tests run in the build folder


def list_tests(build: Path, names: Sequence[str]) -> list[Test]:
    """The tests whose name contains one of `names`, or all of them."""
    tests: list[Test] = json.loads((build / "meson-info" / "intro-tests.json").read_text())
    for name in names:
        if not any(name in test["name"] for test in tests):
            raise DevError(f"no test matches {name!r}; there are: {', '.join(test['name'] for test in tests)}")
    return [test for test in tests if not names or any(name in test["name"] for name in names)]


def targets_of(build: Path, tests: Sequence[Test]) -> list[str]:
    needed = {target for test in tests for target in test["depends"]}
    targets = json.loads((build / "meson-info" / "intro-targets.json").read_text())
    return [os.path.relpath(file, build) for target in targets if target["id"] in needed for file in target["filename"]]


def run_all(tests: Sequence[Test], build: Path, env: Mapping[str, str]) -> Outcome:
    def run_and_report(test: Test) -> Outcome:
        start = time.monotonic()
        outcome = run_one(test, build, env)
        details = f"{outcome.output.rstrip()}\n" if outcome.failures else ""
        verdict = "FAIL" if outcome.failures else "ok"
        line = f"{verdict:4} {test['name']:32} {time.monotonic() - start:6.1f} s  ({outcome.summary()})"
        print(f"{details}{line}\n", end="", flush=True)
        return outcome

    with ThreadPoolExecutor(JOBS) as pool:
        outcomes = list(pool.map(run_and_report, [test for test in tests if test["is_parallel"]]))
    outcomes += [run_and_report(test) for test in tests if not test["is_parallel"]]
    return Outcome(
        passed=sum(outcome.passed for outcome in outcomes),
        failures=[failure for outcome in outcomes for failure in outcome.failures],
        skips=[skip for outcome in outcomes for skip in outcome.skips],
    )


def run_one(test: Test, build: Path, env: Mapping[str, str]) -> Outcome:
    name, command = test["name"], list(test["cmd"])
    timeout = TIMEOUT_FACTOR * test["timeout"] if test["timeout"] > 0 else None
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.xml")
        catch2 = is_catch2(Path(command[0]))
        if catch2:
            command += ["--order", "decl"]  # test cases share one random stream, so their order must not vary
            command += ["--reporter", "console", "--reporter", f"xml::out={report}"]
        command[:0] = test.get("emulator", [])
        try:
            result = capture(command, {**env, **test["env"]}, Path(test["workdir"] or build), timeout)
        except subprocess.TimeoutExpired as error:
            output = (error.output or b"").decode(errors="replace")
            return Outcome(failures=[f"{name}: still running after {timeout} s"], output=output)
        except OSError as error:
            return Outcome(failures=[f"{name}: {error}"])
        judge = judge_tap if test.get("protocol") == "tap" else judge_script
        outcome = judge_catch2(name, result.returncode, report) if catch2 else judge(name, result)
    outcome.output = re.sub(r"(?m)^ok .*\n", "", result.stdout)
    return outcome


def is_catch2(program: Path) -> bool:
    return program.is_file() and b"N5Catch" in program.read_bytes()  # its namespace, mangled


def judge_script(name: str, result: subprocess.CompletedProcess[str]) -> Outcome:
    if result.returncode == SCRIPT_SKIPPED:
        return Outcome(skips=[f"{name}: {result.stdout.strip()}"])
    return Outcome(passed=1) if result.returncode == 0 else Outcome(failures=[f"{name}: {ending(result.returncode)}"])


def judge_tap(name: str, result: subprocess.CompletedProcess[str]) -> Outcome:
    outcome = Outcome(
        passed=len(re.findall(r"(?m)^ok ", result.stdout)),
        failures=[f"{name}: {case}" for case in re.findall(r"(?m)^not ok - (.*)", result.stdout)],
        skips=[f"{name}: {reason}" for reason in re.findall(r"(?m)^1\.\.0 # SKIP (.*)", result.stdout)],
    )
    if not re.search(rf"(?m)^1\.\.{outcome.passed + len(outcome.failures)}\b", result.stdout):
        outcome.failures.append(f"{name}: stopped before its last case, {ending(result.returncode)}")
    elif result.returncode != 0 and not outcome.failures:
        outcome.failures.append(f"{name}: {ending(result.returncode)}")
    return outcome


def judge_catch2(name: str, status: int, report: Path) -> Outcome:
    outcome, finished = Outcome(), False
    for element in finished_elements(report):
        finished |= element.tag == "OverallResultsCases"
        if element.tag != "TestCase":
            continue
        case = f"{name}: {element.get('name')}"
        reasons = [(skip.text or "").strip() for skip in element.iter("Skip")]
        if element.find("OverallResult[@success='true']") is None:
            outcome.failures.append(case if status >= 0 else f"{case} ({ending(status)}; later cases did not run)")
        elif reasons:
            outcome.skips.append(f"{case}: {'; '.join(dict.fromkeys(reasons))}")
        else:
            outcome.passed += 1
    clean = status == 0 or (status == CATCH2_ALL_SKIPPED and bool(outcome.skips))
    if not finished:
        outcome.failures.append(f"{name}: stopped before its last case, {ending(status)}")
    elif not clean and not outcome.failures:
        outcome.failures.append(f"{name}: {ending(status)}")
    return outcome


def finished_elements(report: Path) -> Iterator[ElementTree.Element]:
    """What a report holds, up to where a crash cut it off."""
    try:
        for _, element in ElementTree.iterparse(report):
            yield element
    except (OSError, ElementTree.ParseError):
        return


def ending(status: int) -> str:
    return f"killed by signal {-status}" if status < 0 else f"exit status {status}"
