"""Runs benchmarks/gpu_ops, then times PyTorch on each of its cases, and prints both."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

SECONDS = 0.02
VIEW_SECONDS = 2e-6  # a gradient that is quicker is a view, and would only time the interpreter


def per_call(call: Callable[[], object]) -> float:
    def block(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            call()
        torch.cuda.synchronize()
        return (time.perf_counter() - start) / count

    block(5)
    count = max(2, int(SECONDS / 9 / block(5)))
    return statistics.median(block(count) for _ in range(9))


def make(shape: list[int], bound: int, channels_last: int) -> Tensor:
    if bound:
        return torch.randint(bound, shape, device="cuda")
    x = torch.randn(shape, device="cuda")
    return (x.contiguous(memory_format=torch.channels_last) if channels_last else x).requires_grad_()


def compare(case: dict[str, Any]) -> list[float]:
    x = [make(*description) for description in case["inputs"]]
    call = eval(f"lambda: {case['pytorch']}", {"torch": torch, "F": F, "x": x})
    times = {"forward": per_call(call)}
    if case.get("backward", 0) > VIEW_SECONDS:
        y, tracked = call(), [tensor for tensor in x if tensor.requires_grad]
        times["backward"] = per_call(lambda: torch.autograd.grad(y, tracked, y.detach(), retain_graph=True))
    cells = [f"{case[way] * 1e6:8.0f} us {theirs / case[way]:5.2f}x" for way, theirs in times.items()]
    print(f"{case['pytorch'][:36]:36} {case['inputs'][0][0]!s:18}", *cells, flush=True)
    return [theirs / case[way] for way, theirs in times.items()]


def main() -> int:
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    ours = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE, text=True, check=False)
    print("Our time, and PyTorch's over ours: forward, then backward")
    ratios = [ratio for line in ours.stdout.splitlines() if line.endswith("}") for ratio in compare(json.loads(line))]
    print(f"geometric mean {statistics.geometric_mean(ratios):.2f}x, lowest {min(ratios):.2f}x")
    return ours.returncode


if __name__ == "__main__":
    sys.exit(main())
