"""Times torch.utils.tensorboard, as ../summaries.cpp does: summaries_peer.py FOLDER"""

import functools
import itertools
import json
import statistics
import sys
import time
from collections.abc import Callable

import torch
from torch.utils.tensorboard import SummaryWriter

writer = SummaryWriter(sys.argv[1], max_queue=10_000)  # faster than the default of 10
steps = itertools.count()


def seconds_for(call: Callable[[int], object]) -> float:
    def block(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            call(next(steps))
        writer.flush()
        return (time.perf_counter() - start) / count

    block(2)
    count = max(2, int(0.03 / block(2)))
    return statistics.median(block(count) for _ in range(5))


def report(name: str, *forms: Callable[[int], object]) -> None:
    print(json.dumps({"summary": name, "us": 1e6 * min(map(seconds_for, forms))}))


def report_histogram(name: str, values: torch.Tensor) -> None:
    report(name, *(functools.partial(writer.add_histogram, name, values, bins=bins) for bins in ("tensorflow", 30)))


million = torch.randn(1_000_000)
report("scalar", functools.partial(writer.add_scalar, "train/loss", torch.tensor(0.5)))
report_histogram("histogram of 1,000,000", million)
report_histogram("histogram of 1,000,000, half zeros", million.relu())
report_histogram("histogram of 1,000", torch.randn(1000))
report("grid of 64 images", functools.partial(writer.add_images, "grid", torch.rand(64, 3, 32, 32)))
