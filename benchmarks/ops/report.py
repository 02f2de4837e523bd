"""The table of timings and its summary."""

from __future__ import annotations

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

FLOOR = 0.9
HEADER = f"{'row':66} {'reel':>9} {'libtorch':>9} {'ratio':>7}  shapes"


@dataclass
class Result:
    family: str
    op: str
    case: str
    size: str
    dtype: str
    direction: str
    shapes: str
    reel_seconds: float = 0
    libtorch_seconds: float = 0
    ratio: float = 0  # libtorch's time over reel's; 0 if the row could not be timed
    fault: str = ""

    def __str__(self) -> str:
        name = f"{self.op}, {self.case}"
        times = f"{duration(self.reel_seconds)} {duration(self.libtorch_seconds)} {self.ratio:6.2f}x"
        fault = f"  FAULT: {self.fault}" if self.fault else ""
        return f"{name:46} {self.size:6} {self.dtype:3} {self.direction:8} {times}  {self.shapes}{fault}"


def duration(seconds: float) -> str:
    scale, unit = (1e9, "ns") if seconds < 1e-6 else (1e6, "us") if seconds < 1e-3 else (1e3, "ms")
    return f"{seconds * scale:6.1f} {unit}"


def summary(results: Sequence[Result]) -> str:
    timed = [result for result in results if not result.fault]
    groups: dict[str, list[float]] = {}
    for field in ("family", "size", "dtype", "direction"):
        for result in timed:
            groups.setdefault(getattr(result, field), []).append(result.ratio)
    if timed:
        groups["all"] = [result.ratio for result in timed]
    lines = ["", f"{'':12} {'rows':>5} {'geometric mean':>15} {'lowest':>7} {f'under {FLOOR}x':>11}"]
    for name, ratios in groups.items():
        mean, low = statistics.geometric_mean(ratios), sum(ratio < FLOOR for ratio in ratios)
        lines.append(f"{name:12} {len(ratios):5} {mean:14.2f}x {min(ratios):6.2f}x {low:11}")
    slow = sorted((result for result in timed if result.ratio < FLOOR), key=lambda result: result.ratio)
    for title, rows in ((f"Under {FLOOR}x:", slow), ("Faults:", [result for result in results if result.fault])):
        if rows:
            lines += ["", title, *map(str, rows)]
    return "\n".join(lines)
