"""Kills resumable.cpp again and again, and compares its end with that of one run: check_resume.py PROGRAM"""

from __future__ import annotations

import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

STEPS = 60


def run_for(path: Path, period: int, steps: int, delay: float) -> int:
    """Kills the program `delay` seconds into the step after `steps`, perhaps during a save. Gives the last step."""
    with subprocess.Popen(
        [sys.argv[1], path, str(period)], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as run:
        assert run.stdin and run.stdout
        run.stdin.write(b"\n" * steps)
        reached = [int(run.stdout.readline()) for _ in range(steps)]
        time.sleep(delay)
        run.kill()
    assert run.returncode == -signal.SIGKILL
    return reached[-1]


def finish(path: Path, period: int) -> list[bytes]:
    return subprocess.check_output([sys.argv[1], path, str(period)], stdin=subprocess.DEVNULL).split()


if __name__ == "__main__":
    random.seed(0)
    with tempfile.TemporaryDirectory() as folder:
        whole = Path(folder, "whole")
        assert len(finish(whole, STEPS + 1)) == STEPS
        for period, steps in (1, 1), (3, 8):
            broken = Path(folder, f"every-{period}")
            while run_for(broken, period, steps, random.uniform(0, 0.003)) < STEPS - steps - 3:
                pass
            assert 0 < len(finish(broken, period)) < 2 * steps + 4
            assert broken.read_bytes() == whole.read_bytes(), f"saving every {period} steps"
