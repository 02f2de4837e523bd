"""Collectives on more than 2^31 elements, which take 10 GB on two ranks."""

from __future__ import annotations

import sys

from tools.build import BUILD, build, configure
from tools.process import ROOT, run

PROGRAM = "test/distributed/on_every_rank"


def check_huge_tensors() -> None:
    env = configure()
    build(env, PROGRAM)
    script = ROOT / "test" / "distributed" / "check_ranks.py"
    run([sys.executable, script, "mpirun", BUILD / PROGRAM, "[huge]", "2"], env)


CHECKS = {"distributed-huge": check_huge_tensors}
