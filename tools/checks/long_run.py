"""A million training steps must keep memory and step time level."""

from __future__ import annotations

import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tools.build import BUILD, build, configure
from tools.process import DevError, capture, say

PROGRAM = "test/training/long-run"
PASSES = 1000  # of 1,000 steps each
ALLOWED_BYTES = 400_000  # half a byte for each step between the two looks
THREAD_CACHE_BYTES = 8 << 20
ALLOWED_SLOWDOWN = 1.25


class Costs(NamedTuple):
    seconds: float
    resident: float
    heap: float
    open_files: float
    loss: float


def least(passes: Sequence[Costs]) -> Costs:
    """Other programs and the log's buffer only ever add to a cost."""
    return Costs(*map(min, zip(*passes)))


def faults_of(passes: Sequence[Costs], threads: int) -> list[str]:
    """Compares the second tenth of a run with the last."""
    tenth = len(passes) // 10
    early, late = least(passes[tenth : 2 * tenth]), least(passes[-tenth:])
    say(
        f"a step: {early.seconds * 1e6:.1f} -> {late.seconds * 1e6:.1f} µs of CPU; "
        f"resident: {early.resident / 1e6:.2f} -> {late.resident / 1e6:.2f} MB; "
        f"heap: {early.heap / 1e6:.2f} -> {late.heap / 1e6:.2f} MB"
    )
    # A worker spins while it waits, and its blocks fill the reader's cache at a pace that follows the machine's load.
    alone = threads == 1
    holds = {
        "steps get slower": not alone or late.seconds <= ALLOWED_SLOWDOWN * early.seconds,
        "resident memory grows": not alone or late.resident <= early.resident + ALLOWED_BYTES,
        "the heap grows": late.heap <= early.heap + ALLOWED_BYTES + (0 if alone else THREAD_CACHE_BYTES),
        "files stay open": late.open_files <= early.open_files,
        "the loss does not fall": statistics.fmean(each.loss for each in passes[-tenth:]) < passes[0].loss / 2,
    }
    return [fault for fault, sound in holds.items() if not sound]


def faults_of_run(program: Path, mode: str, threads: int) -> list[str]:
    say(f"{mode}, threads: {threads}")
    with tempfile.TemporaryDirectory() as folder:
        result = capture([program, mode, str(threads), str(PASSES), folder])
    if result.returncode != 0:
        raise DevError(f"{program} failed:\n{result.stdout[-2000:]}")
    passes = [Costs(*map(float, line.split())) for line in result.stdout.splitlines()]
    return [f"{mode}, threads: {threads}: {fault}" for fault in faults_of(passes, threads)]


def check_long_run() -> None:
    build(configure(), PROGRAM)
    runs = [(mode, threads) for mode in ("eager", "traced") for threads in (1, 2)]
    faults = [fault for mode, threads in runs for fault in faults_of_run(BUILD / PROGRAM, mode, threads)]
    if faults:
        raise DevError("; ".join(faults))


CHECKS = {"long-run": check_long_run}
