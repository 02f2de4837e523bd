"""Kur's own examples, and the sample specs, on real data."""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path

from command import Case, main

DATA = Path(os.environ.get("REEL_TEST_DATA", "missing")).resolve()
SAMPLES = Path(__file__).resolve().parents[2] / "samples" / "specs"
SKIPPED = 77


def accuracy_in(output: str) -> float:
    return float(re.findall(r"accuracy ([\d.]+)%", output)[-1])


class Examples(Case):
    def test_kurs_mnist(self) -> None:
        files = {"path": str(DATA / "mnist"), "checksum": None}
        here = {"data": [{"mnist": {"images": files, "labels": files}}]}
        sections = dict.fromkeys(("train", "validate", "test", "evaluate"), here)
        self.write({"include": str(DATA / "kur" / "mnist.yml"), **sections})
        shown = self.reel("data").stdout
        for part in ("15 batches, 480 samples", "(32, 28, 28, 1)", "(32, 10)", "-0.13066"):
            assert part in shown
        assert len(shown.splitlines()) < 60
        assert len(self.reel("train").stdout.splitlines()) == 10
        assert accuracy_in(self.reel("evaluate").stdout) >= 88

    def test_kurs_cifar(self) -> None:
        self.write({"include": str(DATA / "kur" / "cifar.yml")})
        here = ("--set", f"settings.cifar.path={DATA / 'cifar10'}", "--set", "settings.cifar.checksum=null")
        self.reel("train", *here)
        assert "on 320 samples" in self.reel("evaluate", *here).stdout
        for name in ("best.train.w", "best.valid.w", "last.w", "results.npz"):
            assert Path(f"cifar.{name}").is_file()

    def test_files_and_folders(self) -> None:
        for name, part in {"mnist": "1: 6742", "cifar10": "frog: ", "cifar10/test_batch.bin": "32, 32, 3)"}.items():
            shown = self.reel("data", spec=str(DATA / name)).stdout
            assert part in shown
            assert len(shown.splitlines()) < 60

    def test_the_samples(self) -> None:
        for name, least in {"mnist": 85, "cifar10": 20}.items():
            short = {"provider": {"num_batches": 2}}
            train = {"epochs": 1, "provider": {"num_batches": 60}}
            settings = {"data": str(DATA / name)}
            self.write({"include": str(SAMPLES / f"{name}.yml"), "settings": settings, "train": train, "test": short})
            self.reel("train")
            assert accuracy_in(self.reel("test").stdout) >= least


if __name__ == "__main__":
    if not all((DATA / name).is_dir() for name in ("kur", "mnist", "cifar10")):
        print("needs the folders kur/, mnist/ and cifar10/ in REEL_TEST_DATA")
        sys.exit(1 if os.environ.get("REEL_REQUIRE_DATA") == "1" else SKIPPED)
    main()
