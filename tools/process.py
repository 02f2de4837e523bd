"""Running other programs and talking to the user."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
JOBS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class DevError(Exception):
    """A failure that is reported as a message, without a traceback."""


def say(message: str) -> None:
    print(f"dev: {message}", file=sys.stderr, flush=True)


def run(command: Sequence[str | Path], env: Mapping[str, str] | None = None) -> None:
    """Runs a set-up step. Its output goes to stderr, which leaves stdout to the program that was asked for."""
    status = subprocess.call(command, env=env, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=sys.stderr)
    if status != 0:
        raise DevError(f"failed with status {status}: {shlex.join(map(str, command))}")


def capture(
    command: Sequence[str | Path], env: Mapping[str, str] | None = None, cwd: Path = ROOT, timeout: float | None = None
) -> subprocess.CompletedProcess[str]:
    """Runs a program to its end; `stdout` of the result holds both of its streams."""
    return subprocess.run(
        command,
        env=env,
        cwd=cwd,
        timeout=timeout,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
    )
