"""Runs an exported model in ONNX Runtime, and compares it with `reel evaluate`."""

from __future__ import annotations

import numpy as np
import onnxruntime
from command import CROSS_ENTROPY, Case, main


class Export(Case):
    def test_the_exported_model_gives_the_same_outputs(self) -> None:
        data = self.digits("all", 13)
        model = [
            {"input": "images"},
            {"output": "x"},
            {"convolution": {"kernels": 3, "size": [3, 3], "strides": 2}},
            "batch_normalization",
            {"pool": {"size": [2, 2], "strides": 2}},
            {"parallel": {"apply": ["flatten", {"dense": 5}, {"dropout": 0.5}]}},
            {"recurrent": {"size": 4, "bidirectional": True, "sequence": False}},
            {"dense": 10},
            {"activation": "softmax", "name": "labels"},
        ]
        train, evaluate = {"data": data, "epochs": 2, "weights": "w"}, {"data": data, "destination": "out.npz"}
        self.write({"model": model, "loss": CROSS_ENTROPY, "train": train, "evaluate": evaluate})
        self.refused("export", "no weights at w")
        for command in ("train", "evaluate", "export"):
            self.reel(command)
        with np.load("out.npz") as expected:
            (labels,) = onnxruntime.InferenceSession("spec.onnx").run(["labels"], {"images": expected["x"]})
            np.testing.assert_allclose(labels, expected["labels"], atol=1e-5)


if __name__ == "__main__":
    main()
