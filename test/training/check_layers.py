"""PyTorch and layer_runs.cpp load each other's weights, and give equal outputs: check_layers.py PROGRAM"""

from __future__ import annotations

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_model
from torch import Tensor, nn


class TiedModel(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(7, 4)
        self.body = nn.ModuleList([nn.Linear(4, 4), nn.Linear(4, 4)])
        self.head = nn.Linear(4, 7, bias=False)
        self.head.weight = self.embed.weight

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.body[1](self.body[0](self.embed(x))))


class Peer:
    def __init__(self, code: str) -> None:
        self.code = code
        self.layer, *self.call = eval(f"[{code}]", {**vars(nn), "TiedModel": TiedModel})

    def __call__(self, x: Tensor) -> Tensor:
        y: Any = self.call[0](self.layer, x) if self.call else self.layer(x)
        return y[0] if isinstance(y, tuple) else y

    def check(self, x: Tensor, ours: Tensor, direction: str) -> None:
        print(direction, self.code)
        self.layer.eval()
        torch.testing.assert_close(ours, self(x), rtol=1e-5, atol=1e-5)

    def save_other_weights(self, x: Tensor, path: Path) -> None:
        """In the dtype of the file that it replaces. A tied weight is saved under one name."""
        dtype = next((t.dtype for t in load_file(path).values() if t.is_floating_point()), torch.float32)
        for weight in self.layer.parameters():
            weight += 0.1 * torch.randn_like(weight)
        self.layer.train()
        self(x)
        save_model(self.layer.to(dtype), str(path))
        self.layer.float()


def results(folder: Path, action: str) -> Iterator[tuple[str, str, Tensor, Tensor]]:
    subprocess.run([sys.argv[1], folder, action], check=True)
    tensors = {key: value.clone() for key, value in load_file(folder / "results").items()}
    for key, output in tensors.items():
        number, code = key.split(" ", 1)
        if number != "input":
            yield number, code, tensors[f"input {number}"], output


if __name__ == "__main__":
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as temporary, torch.no_grad():
        folder, peers = Path(temporary), {}
        for number, code, x, ours in results(folder, "save"):
            peer = peers[number] = Peer(code)
            peer.layer.load_state_dict(load_file(folder / number), strict=True)
            peer.check(x, ours, "to PyTorch:")
            peer.save_other_weights(x, folder / number)
        for number, _, x, ours in results(folder, "load"):
            peers.pop(number).check(x, ours, "from PyTorch:")
    assert not peers
