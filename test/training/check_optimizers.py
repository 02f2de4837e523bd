"""Has PyTorch retrace the paths of optimizer_runs.cpp, each from the code in its key: check_optimizers.py PROGRAM"""

from __future__ import annotations

import math
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, optim

NAMES = {"math": math, **vars(optim), **vars(optim.lr_scheduler), **vars(optim.swa_utils), **vars(torch.nn.utils)}


def row(parameters: Any, extra: Any) -> Tensor:
    return torch.cat(
        [*(p.detach().flatten().double() for p in parameters), torch.tensor([float(extra)], dtype=torch.float64)]
    )


def descend(run: dict[str, Any], steps: int) -> Iterator[Tensor]:
    (a, b), optimizer = run["p"], run["optimizer"]
    for step in range(steps):
        optimizer.zero_grad()
        loss = (a**4).sum() / 4 + math.cos(step) * a.sum()
        (loss if step % 3 == 1 else loss + (b - 0.1 * step).square().sum()).backward()
        extra = run["clip"]() if "clip" in run else optimizer.param_groups[0]["lr"]
        optimizer.step()
        if "average" in run:
            run["average"].update_parameters(run["p"])
        yield row(run["average"].parameters() if "average" in run else run["p"], extra)
        if "schedule" in run:
            run["schedule"].step()
        if "plateau" in run:
            run["plateau"].step(2 + math.sin(step) - 0.02 * step)


def search(run: dict[str, Any], steps: int) -> Iterator[Tensor]:
    (a, b), calls = run["p"], 0

    def rosenbrock() -> Tensor:
        nonlocal calls
        calls += 1
        run["lbfgs"].zero_grad()
        x = b.flatten()
        loss = (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum() + a.square().mean()
        loss.backward()
        return loss.detach()

    for _ in range(steps):
        run["lbfgs"].step(rosenbrock)
        yield row(run["p"], calls)


def agrees(key: str, ours: Tensor) -> bool:
    name, code = key.split(" ", 1)
    dtype = {"f32": torch.float32, "f64": torch.float64}[name]
    a, b = torch.linspace(-1.5, 2, 67, dtype=torch.float64), torch.linspace(1, -0.4, 6, dtype=torch.float64)
    p = torch.nn.ParameterList([a.to(dtype), b.view(2, 3).to(dtype)])
    run = {**NAMES, "p": p, "groups": [{"params": [p[0]], "lr": 0.02}, {"params": [p[1]], "lr": 0.05}]}
    exec(code, run)
    theirs = torch.stack(list((search if "lbfgs" in run else descend)(run, len(ours))))
    # L-BFGS magnifies rounding from one iteration to the next.
    tolerance = 1e-7 if "lbfgs" in run else 64 * torch.finfo(dtype).eps
    error = ((ours - theirs).abs() / (1 + theirs.abs())).max().item()
    print("ok" if error <= tolerance else "FAILED", f"{error:.1e}", key)
    return error <= tolerance


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.argv[1], Path(folder, "paths")], check=True)
        results = [agrees(key, path) for key, path in load_file(Path(folder, "paths")).items()]
    sys.exit(not results or not all(results))
