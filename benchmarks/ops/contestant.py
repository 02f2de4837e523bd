"""One library's program for one family. It is stopped between questions, since idle threads of both libraries spin."""

from __future__ import annotations

import json
import os
import signal
import subprocess
from itertools import cycle
from pathlib import Path
from typing import Any

from benchmarks.compare import BLAS_OVERRIDES
from tools.process import DevError

# By default glibc returns large blocks to the system, and libtorch then spends most of a large op on page faults.
KEEP_FREED_MEMORY = f"glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold={1 << 40}:glibc.malloc.hugetlb=1"
# The scraps beside an aligned block, if glibc caches them, keep it from being reused. Small ops need those caches.
MERGE_FREED_MEMORY = "glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0"


class Refusal(Exception):
    """The op threw."""


def libtorch_variables(stock_malloc: bool, size: str) -> dict[str, str]:
    env = {name: value for name, value in os.environ.items() if name not in BLAS_OVERRIDES}
    env["OMP_PROC_BIND"] = "true"  # or its threads may wake on one core, and wait for each other there
    if not stock_malloc:
        env["GLIBC_TUNABLES"] = f"{KEEP_FREED_MEMORY}:{MERGE_FREED_MEMORY}" if size == "large" else KEEP_FREED_MEMORY
    return env


class Contestant:
    def __init__(self, program: Path, env: dict[str, str] | None = None) -> None:
        if not program.exists():
            raise DevError(f"{program} has not been built")
        self.program = program
        self.process = subprocess.Popen([program], env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def ask(self, *words: object) -> Any:
        assert self.process.stdin and self.process.stdout
        print(*words, file=self.process.stdin, flush=True)
        self.process.send_signal(signal.SIGCONT)
        answer = self.process.stdout.readline()
        if not answer:
            raise DevError(f"{self.program} ended with status {self.process.wait()}")
        self.process.send_signal(signal.SIGSTOP)
        if answer.startswith("error "):
            raise Refusal(answer.removeprefix("error ").strip())
        return json.loads(answer)

    def pin_threads(self) -> None:
        """As OMP_PROC_BIND does for libtorch. Turns are too short for the system to part two threads on one core."""
        threads = sorted(int(task.name) for task in Path(f"/proc/{self.process.pid}/task").iterdir())
        if len(threads) > 1:
            for thread, core in zip(threads, cycle(sorted(os.sched_getaffinity(0)))):
                os.sched_setaffinity(thread, {core})

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()
