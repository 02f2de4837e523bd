"""From reel's weights and batches, PyTorch must see reel's losses over 20 steps of each workload of the benchmarks."""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors.torch import load_file

PEERS = Path(__file__).resolve().parents[2] / "benchmarks" / "peers"
sys.path.insert(0, str(PEERS))
from timing import POOL, Workload  # noqa: E402
from torch_peer import build  # noqa: E402

DTYPES = {"f32": torch.float32, "f64": torch.float64}


def pytorch_losses(model: torch.nn.Module, workload: Workload, run: dict[str, torch.Tensor]) -> torch.Tensor:
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    criterion = F.mse_loss if workload.get("loss") == "mse" else F.cross_entropy
    losses = []
    for step in range(len(run["losses"])):
        optimizer.zero_grad()
        loss = criterion(model(run[f"x{step % POOL}"]), run[f"y{step % POOL}"])
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return torch.tensor(losses, dtype=torch.float64)


def tolerances(model: torch.nn.Module, steps: int) -> torch.Tensor:
    if next(model.parameters()).dtype == torch.float64:
        return torch.full((steps,), 1e-11)
    # Rounding can switch a ReLU, and Adam turns the least gradient into a whole step. So such runs drift apart, as
    # PyTorch's own in f32 and f64 do: by 1e-3 in 20 steps of wide and resnet.
    drifts = any(isinstance(layer, torch.nn.ReLU) for layer in model.modules())
    return (2e-5 * (3 if drifts else 1) ** torch.arange(steps)).clamp_max(5e-3)


def agrees(name: str, workload: Workload, folder: Path, options: argparse.Namespace) -> bool:
    arguments = [json.dumps(workload), folder, "--device", options.device, "--dtype", options.dtype]
    if subprocess.run([options.program, *arguments], check=False).returncode != 0:
        print("FAILED", name)
        return False
    model, run = build(workload)[0].to(DTYPES[options.dtype]), load_file(folder / "run")
    # In reel a language model is the one layer of a Sequential.
    prefix = "" if isinstance(model, torch.nn.Sequential) else "0."
    model.load_state_dict({k.removeprefix(prefix): w for k, w in load_file(folder / "weights").items()}, strict=True)
    errors = (run["losses"] - pytorch_losses(model, workload, run)).abs()
    close = bool((errors <= tolerances(model, len(errors))).all())
    print(
        "ok" if close else "FAILED",
        f"{name}: the losses differ by {errors[0]:.0e} at first, {errors.max():.0e} at most",
    )
    return close


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="workload_steps")
    parser.add_argument("names", nargs="*", help="workloads (default: all)")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu", help="reel's; PyTorch runs on the CPU")
    parser.add_argument("--dtype", choices=DTYPES, default="f32", help="f64 is slower, and far stricter")
    given = parser.parse_args()
    table = json.loads((PEERS / "workloads.json").read_text())
    with tempfile.TemporaryDirectory() as temporary:
        results = [agrees(name, table[name], Path(temporary), given) for name in given.names or table]
    sys.exit(not all(results))
