"""What the tests that start ranks share. Each script takes mpirun and then a program as its first arguments."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

PROGRAM = str(Path(sys.argv[2]).resolve())
# The machine may have fewer cores than a test has ranks, and other tests run on them.
MPIRUN = [sys.argv[1], "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--mca", "pml", "ob1"]


def on_ranks(count: int, *arguments: object) -> list[str]:
    """With a count of 0, there is no launcher."""
    launcher = [*MPIRUN, "--mca", "btl", "self,sm", "-n", str(count)] if count else []
    return [*launcher, PROGRAM, *map(str, arguments)]


def output_of(command: list[str]) -> str:
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result
    return result.stdout


class InScratch(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.addCleanup(os.chdir, Path.cwd())
        os.chdir(scratch.name)


def main() -> None:
    unittest.main(argv=[sys.argv[0], *sys.argv[3:]])
