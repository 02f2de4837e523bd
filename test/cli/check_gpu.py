"""`--device cuda` gives what the CPU gives. Meson runs this on the emulator."""

from __future__ import annotations

import math
import re
from pathlib import Path

from command import CROSS_ENTROPY, Case, main


class OnGpu(Case):
    def losses_on(self, device: str) -> list[float]:
        held_out = self.digits("test", 10)
        layers = ["flatten", {"dense": 8}, {"activation": "relu"}, {"dense": 10}, {"activation": "softmax"}]
        weights = f"{device}.w"
        self.write(
            {
                "model": [{"input": "images"}, *layers, {"output": "labels"}],
                "loss": CROSS_ENTROPY,
                "train": {"data": self.digits("train", 30), "provider": {"batch_size": 4}, "epochs": 2},
                "validate": {"data": held_out, "weights": weights},
                "evaluate": {"data": held_out, "weights": weights, "destination": f"{device}.csv"},
            }
        )
        output = "".join(self.reel(command, "--device", device).stdout for command in ("train", "evaluate"))
        assert len(Path(f"{device}.csv").read_text().splitlines()) == 11
        return [float(loss) for loss in re.findall(r"loss ([\d.]+)", output)]

    def test_training_and_evaluating(self) -> None:
        expected, found = self.losses_on("cpu"), self.losses_on("cuda")
        assert len(expected) == len(found) >= 5, (expected, found)
        assert all(math.isclose(a, b, abs_tol=1e-3) for a, b in zip(expected, found)), (expected, found)
        self.refused("train", "--device", "cuda:63 is not available", options=("--device", "cuda:63"))


if __name__ == "__main__":
    main()
