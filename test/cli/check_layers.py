"""Compares the layers, losses and optimizers of specs with PyTorch."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from command import CROSS_ENTROPY, Case, main


def read_weights(path: str) -> dict[str, torch.Tensor]:
    content = Path(path).read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    return {
        name: torch.frombuffer(bytearray(content[start:][slice(*entry["data_offsets"])]), dtype=torch.float32).reshape(
            entry["shape"]
        )
        for name, entry in json.loads(content[8:start]).items()
        if entry.get("dtype") == "F32"
    }


class Layers(Case):
    def run_model(
        self, layers: list[Any], train: dict[str, Any], loss: Any = CROSS_ENTROPY, last: str = "softmax"
    ) -> dict[str, torch.Tensor]:
        """Trains a classifier that comes before `layers`, and gives the outputs. `x` is the input."""
        data = self.digits("all", 12)
        classifier = [{"input": "images"}, {"output": "x"}, "flatten", {"dense": 10, "name": "fc"}]
        sections = {
            "train": {"data": data, "epochs": 1, "weights": {"last": "w"}, **train},
            "evaluate": {"data": data, "destination": "out.npz"},
        }
        self.write({"model": [*classifier, {"activation": last, "name": "labels"}, *layers], "loss": loss, **sections})
        self.reel("train")
        self.reel("evaluate")
        with np.load("out.npz") as arrays:
            return {name: torch.from_numpy(array) for name, array in arrays.items()}

    def test_layers(self) -> None:
        layers = {
            "rows": {"squeeze": -1, "inputs": "x"},
            "conv": {"convolution": {"kernels": 3, "size": [4, 3], "strides": [1, 2]}, "inputs": "x"},
            "norm": {"batch_normalization": None},
            "max": {"pool": {"size": [3, 2], "strides": 2, "border": "same"}},
            "mean": {"pool": {"size": [2, 3], "type": "average", "border": "same"}, "inputs": "conv"},
            "flat": {"flatten": None},
            "line": {"convolution": {"kernels": 5, "size": 3, "strides": 2, "border": "valid"}, "inputs": "rows"},
            "slid": {"pool": 2},
            "turned": {"transpose": [1, 0]},
            "each": {"parallel": {"apply": [{"dense": 4, "name": "inner"}, {"activation": "tanh"}]}, "inputs": "rows"},
            "shared": {"reuse": "inner", "inputs": "rows"},
            "both": {"merge": "multiply", "inputs": ["each", "shared"]},
            "gru": {"recurrent": {"size": 6, "bidirectional": True}},
            "lstm": {
                "recurrent": {"size": 3, "type": "lstm", "sequence": False, "bidirectional": True, "merge": "concat"}
            },
            "copies": {"repeat": 2},
            "wide": {"expand": 0},
            "words": {"embedding": {"vocab_size": 3, "size": 2}, "inputs": "rows"},
        }
        got = self.run_model([{**layer, "name": name, "sink": True} for name, layer in layers.items()], {})
        weights = read_weights("w")

        def of(layer: str) -> tuple[torch.Tensor, torch.Tensor]:
            return weights[f"{layer}.weight"], weights[f"{layer}.bias"]

        def recurrent(name: str, layer: torch.nn.Module, x: torch.Tensor) -> Any:
            layer.load_state_dict({key: weights[f"{name}.{key}"] for key in layer.state_dict()})
            return layer(x)

        rows, conv = got["x"][..., 0], got["conv"].movedim(-1, 1)
        steps = recurrent("gru", torch.nn.GRU(4, 6, batch_first=True, bidirectional=True), got["both"])[0]
        last = recurrent("lstm", torch.nn.LSTM(6, 3, batch_first=True, bidirectional=True), got["gru"])[1][0]
        padded = F.pad(got["norm"].movedim(-1, 1), (0, 0, 0, 1), value=-torch.inf)
        expected = {
            "rows": rows,
            "conv": F.conv2d(F.pad(rows[:, None], (0, 1, 1, 2)), *of("conv"), stride=(1, 2)).movedim(1, -1),
            "norm": F.batch_norm(conv, weights["norm.running_mean"], weights["norm.running_var"], *of("norm")).movedim(
                1, -1
            ),
            "max": F.max_pool2d(padded, (3, 2), 2).movedim(1, -1),
            "mean": F.avg_pool2d(conv, (2, 3), 1, (1, 1), count_include_pad=False)[:, :, 1:].movedim(1, -1),
            "flat": got["mean"].flatten(1),
            "line": F.conv1d(rows.mT, *of("line"), stride=2).mT,
            "slid": F.max_pool1d(got["line"].mT, 2, 1).mT,
            "turned": got["slid"].mT,
            "each": F.linear(rows, *of("inner")).tanh(),
            "shared": F.linear(rows, *of("inner")),
            "both": got["each"] * got["shared"],
            "gru": (steps[..., :6] + steps[..., 6:]) / 2,
            "lstm": torch.cat(tuple(last), -1),
            "copies": torch.stack([got["lstm"]] * 2, 1),
            "wide": got["copies"][:, None],
            "words": weights["words.weight"][rows.long()],
        }
        torch.testing.assert_close({name: got[name] for name in layers}, expected)

    def test_losses_and_optimizers(self) -> None:
        got = self.run_model([], {"optimizer": {"learning_rate": 0}})
        first, x, truth = read_weights("w"), got["x"].flatten(1), got["labels_truth"]
        losses = {
            "categorical_crossentropy": F.cross_entropy,
            "mean_squared_error": lambda y, t: F.mse_loss(y.softmax(-1), t),
            "mean_absolute_error": lambda y, t: F.l1_loss(y.softmax(-1), t),
            "binary_crossentropy": F.binary_cross_entropy_with_logits,
        }
        cases: list[tuple[str, dict[str, Any], Any]] = [
            ("categorical_crossentropy", {}, torch.optim.Adam),
            ("mean_squared_error", {"name": "sgd", "clip": {"abs": 1e-3}}, lambda p: torch.optim.SGD(p, 0.01)),
            (
                "categorical_crossentropy",
                {"name": "sgd", "momentum": 0.9, "nesterov": True, "decay": 0.5, "clip": {"norm": 0.1}},
                lambda p: torch.optim.SGD(p, 0.01, 0.9, nesterov=True),
            ),
            ("categorical_crossentropy", {"name": "rmsprop"}, lambda p: torch.optim.RMSprop(p, 0.001, 0.9)),
            ("categorical_crossentropy", {"name": "adadelta"}, lambda p: torch.optim.Adadelta(p, 1, 0.95, 1e-8)),
            ("mean_absolute_error", {"name": "adagrad"}, torch.optim.Adagrad),
            (
                "binary_crossentropy",
                {"name": "adamw", "beta_1": 0.5, "beta_2": 0.6, "epsilon": 0.01, "weight_decay": 2},
                lambda p: torch.optim.AdamW(p, 0.001, (0.5, 0.6), 0.01, 2),
            ),
        ]
        for loss, options, make in cases:
            last = "sigmoid" if loss == "binary_crossentropy" else "softmax"
            self.run_model([], {"optimizer": options, "epochs": 3}, [{"target": "labels", "name": loss}], last)
            parameters = {name: value.clone().requires_grad_() for name, value in first.items()}
            optimizer, clip = make(parameters.values()), options.get("clip", {})
            for step in range(3):
                optimizer.param_groups[0]["lr"] = optimizer.defaults["lr"] / (1 + options.get("decay", 0) * step)
                optimizer.zero_grad()
                losses[loss](F.linear(x, parameters["fc.weight"], parameters["fc.bias"]), truth).backward()
                torch.nn.utils.clip_grad_norm_(parameters.values(), clip.get("norm", 1e9))
                torch.nn.utils.clip_grad_value_(parameters.values(), clip.get("abs", 1e9))
                optimizer.step()
            for name, value in read_weights("w").items():
                # Not element by element: adaptive steps magnify the rounding of gradients that are near zero.
                assert (value - parameters[name]).norm() < 0.01 * (value - first[name]).norm(), options


if __name__ == "__main__":
    main()
