import os
import sys
import tempfile
import unittest
from pathlib import Path

from tools.run_tests import run_all, run_one


def entry(*command, timeout=30, is_parallel=True):
    return {"name": "t", "cmd": command, "env": {}, "workdir": None, "timeout": timeout, "is_parallel": is_parallel}


def run(*command, timeout=30):
    with tempfile.TemporaryDirectory() as folder:
        return run_one(entry(*command, timeout=timeout), Path(folder), os.environ)


def catch2(cases):
    return run(os.environ["OUTCOMES_PROGRAM"], cases)


class Catch2Test(unittest.TestCase):
    def test_counts_cases_and_keeps_the_reasons(self):
        outcome = catch2("passes,fails,skips")
        self.assertEqual(outcome.summary(), "1 passed, 1 failed, 1 skipped")
        self.assertEqual(outcome.skips, ["t: skips: no data here"])
        self.assertIn("the wrong answer", outcome.output)

    def test_skipping_everything_is_no_failure(self):
        self.assertEqual(catch2("skips").summary(), "0 passed, 0 failed, 1 skipped")

    def test_running_nothing_is_a_failure(self):
        self.assertEqual(catch2("no such case").summary(), "0 passed, 1 failed")

    def test_every_early_end_is_one_failure(self):
        for case in ("aborts", "is killed", "quits", "aborts at exit"):
            with self.subTest(case):
                self.assertEqual(len(catch2(f"passes,{case}").failures), 1)


class TapTest(unittest.TestCase):
    def tap(self, output, status=0):
        test = {**entry(sys.executable, "-c", f"print({output!r}); exit({status})"), "protocol": "tap"}
        return run_one(test, Path(), os.environ)

    def test_counts_cases(self):
        outcome = self.tap("1..3\nok - a\nnot ok - b\n# why\nok - c", 1)
        self.assertEqual((outcome.passed, outcome.failures), (2, ["t: b"]))
        self.assertIn("why", outcome.output)

    def test_a_skip_keeps_its_reason(self):
        outcome = self.tap("1..0 # SKIP no peer")
        self.assertEqual((outcome.skips, outcome.failures), (["t: no peer"], []))

    def test_an_early_end_is_a_failure(self):
        for output, status in (("1..2\nok - a", 0), ("1..1\nok - a", 3), ("Traceback", 1), ("1..0", 1)):
            with self.subTest(output):
                self.assertEqual(len(self.tap(output, status).failures), 1)


class ScriptTest(unittest.TestCase):
    def test_the_exit_status_decides(self):
        tests = [entry(sys.executable, "-c", f"exit({status})", is_parallel=status != 1) for status in (0, 0, 1, 77)]
        self.assertEqual(run_all(tests, Path(), os.environ).summary(), "2 passed, 1 failed, 1 skipped")

    def test_a_hang_is_a_failure(self):
        outcome = run(sys.executable, "-c", "import time; time.sleep(60)", timeout=0.02)
        self.assertIn("still running", outcome.failures[0])

    def test_a_missing_program_is_a_failure(self):
        self.assertEqual(run("./missing").summary(), "0 passed, 1 failed")
