"""check_failures.py MPIRUN FAILING: whatever rank 1 does wrong, the job ends and says so. It prints TAP."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from launch import on_ranks


class Case(NamedTuple):
    how: str
    ranks: int
    expected: str
    settings: tuple[tuple[str, str], ...] = ()
    succeeds: bool = False


IMPATIENT = (("REEL_TIMEOUT", "3"),)
CASES = (
    Case("throws", 4, "rank 1 threw: the disk is full"),
    Case("catches", 2, "(?s)the disk is full.*rank 1 exited with status 3"),
    Case("throws-in-backward", 2, "(?s)the disk is full.*rank 1 exited with status 3"),
    Case("killed", 2, r"(?s)rank 1 with PID.*signal\s+9"),
    Case("exits", 4, "rank 1 is at the end of its program"),
    Case("differs", 4, r"rank 1 has a different model: it has weight of f32 \[5, 8\]"),
    Case("sleeps", 4, "rank 1 has stalled: it has done nothing for 3 s", IMPATIENT),
    Case("starves", 2, "rank 1 has stalled: it has done nothing for 3 s"),
    Case("spins", 2, "rank 1 has stalled: it has been busy elsewhere for 3 s", IMPATIENT),
    Case("stopped", 2, "rank 1 has stalled: it is stopped", IMPATIENT),
    Case("stopped-in-backward", 4, "rank 1 has stalled: it is stopped", IMPATIENT),
    Case("works-long", 2, "(?s)finished.*finished", succeeds=True),
    Case("nothing", 0, "REEL_TIMEOUT must be a positive number", (("REEL_TIMEOUT", "1h"),)),
    Case("nothing", 0, "use srun --mpi=pmix", (("SLURM_STEP_NUM_TASKS", "4"),)),
    Case("nothing", 0, "each would train alone", (("PMI_RANK", "0"), ("PMI_SIZE", "2"))),
)


def problem_with(case: Case) -> str:
    command, env = on_ranks(case.ranks, case.how), {**os.environ, **dict(case.settings)}
    result = subprocess.run(
        command,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    if (result.returncode == 0) == case.succeeds and re.search(case.expected, result.stdout):
        return ""
    return f"exit status {result.returncode}, and:\n{result.stdout}\n"


def main() -> int:
    # They mostly wait.
    with ThreadPoolExecutor(3) as pool:
        problems = list(pool.map(problem_with, CASES))
    for case, problem in zip(CASES, problems):
        print(f"{problem}{'not ok' if problem else 'ok'} - {case.how}: {case.expected}")
    print(f"1..{len(CASES)}")
    return int(any(problems))


if __name__ == "__main__":
    sys.exit(main())
