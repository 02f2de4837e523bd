"""Compares samples/pretrained with the same model in plain PyTorch.

Usage: check_pretrained.py MODEL PROGRAM [OPTION...]
The weights are kept in REEL_PRETRAINED, or else in .cache/pretrained.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from check_samples import times_logged
from fetch_pretrained import Unavailable, fetch
from safetensors.torch import load_file
from torch import Tensor

SKIPPED = 77
TOLERANCE = 1e-3
RATE = 1e-4  # of the sample's step

Weights = dict[str, Tensor]


def resnet18(w: Weights, x: Tensor, training: bool) -> Tensor:
    def unit(x: Tensor, conv: str, norm: str, stride: int = 1) -> Tensor:
        kernel = w[f"{conv}.weight"]
        state = (w[f"{norm}.{part}"] for part in ("running_mean", "running_var", "weight", "bias"))
        return F.batch_norm(F.conv2d(x, kernel, None, stride, kernel.shape[-1] // 2), *state, training)

    x = F.max_pool2d(unit(x, "conv1", "bn1", 2).relu(), 3, 2, 1)
    for block in (f"layer{stage}.{i}." for stage in range(1, 5) for i in range(2)):
        stride = 2 if block + "downsample.0.weight" in w else 1
        skip = unit(x, block + "downsample.0", block + "downsample.1", 2) if stride == 2 else x
        x = unit(x, block + "conv1", block + "bn1", stride).relu()
        x = (unit(x, block + "conv2", block + "bn2") + skip).relu()
    return F.linear(x.mean((2, 3)), w["fc.weight"], w["fc.bias"])


def distilgpt2(w: Weights, tokens: Tensor, training: bool) -> Tensor:
    def norm(x: Tensor, name: str) -> Tensor:
        return F.layer_norm(x, x.shape[-1:], w[f"{name}.weight"], w[f"{name}.bias"])

    def dense(x: Tensor, name: str) -> Tensor:
        return x @ w[f"{name}.weight"] + w[f"{name}.bias"]

    x = w["transformer.wte.weight"][tokens] + w["transformer.wpe.weight"][: tokens.shape[1]]
    for block in (f"transformer.h.{i}." for i in range(6)):
        q, k, v = dense(norm(x, block + "ln_1"), block + "attn.c_attn").unflatten(2, (3, 12, -1)).permute(2, 0, 3, 1, 4)
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2)
        x = x + dense(mixed, block + "attn.c_proj")
        hidden = F.gelu(dense(norm(x, block + "ln_2"), block + "mlp.c_fc"), approximate="tanh")
        x = x + dense(hidden, block + "mlp.c_proj")
    return F.linear(norm(x, "transformer.ln_f"), w["transformer.wte.weight"])


def reference(model: str, w: Weights, x: Tensor) -> Weights:
    forward = resnet18 if model == "resnet18" else distilgpt2
    logits = forward(w, x, False)
    parameters = [value.requires_grad_() for name, value in w.items() if name.endswith(("weight", "bias"))]
    trained = forward(w, x, True)
    if model == "resnet18":
        loss = F.cross_entropy(trained, torch.arange(len(x)))
    else:
        loss = F.cross_entropy(trained[:, :-1].flatten(0, 1), x[:, 1:].flatten())
    loss.backward()
    torch.optim.SGD(parameters, RATE).step()
    with torch.no_grad():
        return {"logits": logits, "loss": loss.detach(), "tuned_logits": forward(w, x, False)}


def main(model: str, *command: str) -> int:
    folder = Path(os.environ.get("REEL_PRETRAINED") or Path(__file__).resolve().parent.parent / ".cache" / "pretrained")
    try:
        weights = fetch(model, folder)
    except Unavailable as reason:
        print(reason)
        return SKIPPED
    torch.manual_seed(0)
    x = torch.randn(3, 3, 224, 200) if model == "resnet18" else torch.randint(50257, (2, 70))
    with tempfile.TemporaryDirectory() as scratch:
        given, result = Path(scratch, "input.npy"), Path(scratch, "result.safetensors")
        np.save(given, x.numpy())
        files = ["--weights", folder, "--input", given, "--output", result, "--logdir", scratch]
        subprocess.run([*command, model, *map(str, files)], check=True)
        assert times_logged(Path(scratch), "train/loss") == 2
        ours = load_file(result)
    theirs = reference(model, load_file(weights), x)
    assert (theirs["tuned_logits"] - theirs["logits"]).abs().max() > 100 * TOLERANCE, "the step is too small to show"
    for name, expected in theirs.items():
        error = float((ours[name] - expected).abs().max())
        print(f"{name}: off by {error:.1e} at most")
        assert ours[name].shape == expected.shape
        assert error < TOLERANCE
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
