"""The timing rule and command line that every peer shares."""

import argparse
import functools
import json
import resource
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

POOL = 8  # distinct random batches that a run rotates through

Workload = dict[str, Any]  # an entry of workloads.json


def peak_kilobytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


@functools.cache
def idle_kilobytes() -> int:
    """As it was at the first call, which comes after the imports."""
    return peak_kilobytes()


def arguments(modes: list[str]) -> tuple[argparse.Namespace, dict[str, Workload]]:
    idle_kilobytes()
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", help="workloads to run (default: all)")
    parser.add_argument("--mode", choices=modes, default=modes[0])
    parser.add_argument("--seconds", type=float, default=2.0)
    parser.add_argument("--workloads", type=Path, default=Path(__file__).with_name("workloads.json"))
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--precision", choices=["f32", "tf32"], default="f32", help="of products on a GPU")
    args = parser.parse_args()
    table = json.loads(args.workloads.read_text())
    return args, {name: table[name] for name in args.names or table}


def report(
    peer: str,
    name: str,
    step: Callable[[int], object],
    wait: Callable[[Any], float],
    seconds: float,
    agree: Callable[[int], int] = int,
) -> None:
    """Prints the median, over nine blocks, of the time of a whole step. `agree` gives all ranks one number of steps."""

    def block(count: int) -> tuple[float, float]:
        start = time.perf_counter()
        for i in range(count):
            result = step(i % POOL)
        loss = wait(result)
        return (time.perf_counter() - start) / count, loss

    first, _ = block(1)
    block(5)
    count = agree(max(2, int(seconds / 9 / block(5)[0])))
    runs = [block(count) for _ in range(9)]
    micros = statistics.median(t for t, _ in runs) * 1e6
    print(
        json.dumps(
            {
                "peer": peer,
                "workload": name,
                "step_us": round(micros, 1),
                "first_step_s": round(first, 3),
                "peak_mb": (peak_kilobytes() - idle_kilobytes()) // 1024,
                "loss": round(runs[-1][1], 4),
            }
        ),
        flush=True,
    )
