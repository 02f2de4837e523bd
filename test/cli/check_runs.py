"""Training, testing and evaluating from a spec, on data that is made here."""

from __future__ import annotations

import csv
import re
import signal
import subprocess
import zipfile
from pathlib import Path
from typing import Any

from command import CROSS_ENTROPY, PROGRAM, Case, main


class Runs(Case):
    def setUp(self) -> None:
        super().setUp()
        held_out = self.digits("test", 30)
        hidden = [{"dense": 16}, "batch_normalization", {"activation": "relu"}, {"dropout": 0.1}]
        self.spec: dict[str, Any] = {
            "model": [
                {"input": "images"},
                "flatten",
                *hidden,
                {"dense": 10},
                {"activation": "softmax"},
                {"output": "labels"},
            ],
            "loss": CROSS_ENTROPY,
            "train": {
                "data": self.digits("train", 100),
                "provider": {"batch_size": 16},
                "epochs": 8,
                "weights": {"last": "last.w"},
                "optimizer": {"learning_rate": 0.01},
            },
            "validate": {"data": held_out, "weights": "out/best.w"},
            "test": {"data": held_out, "weights": "out/best.w"},
            "evaluate": {"data": held_out, "destination": "results.pkl", "hooks": ["mnist"]},
        }
        self.write(self.spec)

    def train(self, *changes: str) -> str:
        return self.reel("train", *(word for change in changes for word in ("--set", change))).stdout

    def test_from_training_to_results(self) -> None:
        self.refused("test", "spec.yml:", "no weights at out/best.w")
        best = min(re.findall(r"validate: loss ([\d.]+)", self.train()), key=float)
        assert self.reel("test").stdout == f"test: loss {best}, accuracy 100.00% on 30 samples\n"
        assert not Path("spec.checkpoint").exists()

        result = self.reel("evaluate")
        assert re.search(r"^7 +3 +3 +100.0%$", result.stdout, re.MULTILINE)
        assert "no pickles" in result.stderr
        assert not Path("results.pkl").exists()
        with zipfile.ZipFile("results.npz") as arrays:
            assert sorted(arrays.namelist()) == ["labels.npy", "labels_truth.npy"]

        self.reel("evaluate", "--set", "evaluate.destination=results.csv")
        rows = list(csv.DictReader(Path("results.csv").read_text().splitlines()))
        assert [(row["labels_predicted"], row["labels_truth"]) for row in rows] == [
            (str(i % 10),) * 2 for i in range(30)
        ]
        assert float(rows[4]["labels[4]"]) > 0.5
        self.refused("test", "out/best.w", "dense_0", options=("--set", "model.2.dense=17"))

    def test_text_stays_text_in_a_spreadsheet(self) -> None:
        self.spec["model"].append({"dense": 1, "name": '=SUM(1,"é")', "inputs": "flatten_0"})
        self.write(self.spec)
        self.train("train.epochs=1")
        self.reel("evaluate", "--set", "evaluate.destination=results.csv")
        header = next(csv.reader(Path("results.csv").read_text(encoding="utf-8-sig").splitlines()))
        assert header[-1] == '\'=SUM(1,"é")'

    def test_an_interrupted_run_ends_with_the_same_bits(self) -> None:
        self.spec["train"].update(epochs=150, optimizer={"name": "adam", "decay": 0.01})
        self.write(self.spec)
        self.train()
        whole = Path("last.w").read_bytes()
        for number in (signal.SIGINT, signal.SIGTERM):
            with subprocess.Popen([PROGRAM, "train", "spec.yml"], stdout=subprocess.PIPE, text=True) as process:
                assert process.stdout is not None
                next(line for line in process.stdout if line.startswith("Epoch"))
                process.send_signal(number)
                assert "goes on from spec.checkpoint" in process.stdout.read()
                assert process.wait() == 130
        self.refused("train", "another model", "--restart", options=("--set", "model.4.activation=tanh"))
        checkpoint = Path("spec.checkpoint").read_bytes()
        assert self.train().startswith("Going on from spec.checkpoint")
        assert Path("last.w").read_bytes() == whole
        Path("spec.checkpoint").write_bytes(checkpoint)
        self.train("train.optimizer.beta_1=0.5")
        assert Path("last.w").read_bytes() != whole

    def test_the_log_counts_across_runs(self) -> None:
        self.spec["train"].update(log="log", weights={"initial": "last.w", "last": "last.w"}, epochs=2)
        self.write(self.spec)
        self.train()
        best = Path("out/best.w").read_bytes()
        worse = self.train("train.weights.initial=null", "train.optimizer.learning_rate=0")
        assert re.findall(r"Epoch (\S+):", worse) == ["3/4", "4/4"]
        assert Path("out/best.w").read_bytes() == best
        assert "out/best.w is unchanged" in worse
        total = ("train.epochs=null", "train.stop_when={epochs: 5, mode: total}")
        assert re.findall(r"Epoch (\S+):", self.train(*total)) == ["5/5"]
        assert "Nothing to do" in self.train(*total)
        events = b"".join(file.read_bytes() for file in Path("log").glob("*tfevents*"))
        assert [events.count(tag) for tag in (b"batch/loss", b"train/loss", b"validate/accuracy")] == [35, 5, 5]

    def test_checkpoints_and_time(self) -> None:
        output = self.train("train.epochs=2", "train.checkpoint={path: run.ckpt, batches: 5, validation: 1}")
        assert re.findall(r"Batch (\d+)", output) == ["5", "10"]
        assert (
            self.reel("test", "--set", "test.weights=run.ckpt").stdout
            == self.reel("test", "--set", "test.weights=last.w").stdout
        )
        assert self.train("train.epochs=1", "train.checkpoint=run.ckpt").startswith("Epoch 1/1")
        assert "Epoch 1:" in self.train("train.epochs=null", "train.stop_when.elapsed=0.001")

    def test_a_last_batch_of_one_sample(self) -> None:
        assert "left out" in self.reel("train", "--set", "train.provider.batch_size=33").stderr

    def test_divergence_spares_the_weights(self) -> None:
        self.train("train.epochs=1")
        before = Path("last.w").read_bytes(), Path("out/best.w").read_bytes()
        self.refused("train", "the loss is", options=("--set", "train.optimizer={name: sgd, learning_rate: 1e38}"))
        assert before == (Path("last.w").read_bytes(), Path("out/best.w").read_bytes())

    def test_labels_that_are_no_probabilities(self) -> None:
        painter = [{"input": "labels"}, {"repeat": 28}, {"repeat": 28}, {"dense": 1}]
        self.spec["model"] = [*painter, {"activation": "sigmoid", "name": "images"}]
        self.spec["loss"] = [{"target": "images", "name": "binary_crossentropy"}]
        self.write(self.spec)
        self.refused("train", 'needs labels from 0 to 1, but "images" holds -0.')

    def test_mistakes(self) -> None:
        for change, cause in {
            "model.6.dense=9": "gives [batch, 9], but the data of that name is [batch, 10]",
            "model.6.dense=1": "softmax over one value",
            "model.7.activation=relu": "activation: softmax",
            "model.0.input=image": 'did you mean "images"',
            "model.0={input: {shape: [28, 28]}, name: images}": "in the data is [28, 28, 1]",
            "loss.0.name=ctc": "Kur's that reel lacks",
            "train.hooks=[plot]": "Kur's that reel lacks",
            "train.optimizer.momentum=0.9": "unknown key",
            "train.optimizer.clip.norm=0": "above 0",
            "train.weights={initial: none.w, must_exist: yes}": "no weights at none.w",
            "train.weights.last=spec.yml/w": "cannot make the folder",
            "train.checkpoint=last.w": "also the path of the checkpoint",
            "train.weights.last=./out/best.w": "also the path of the weights that validate best",
            "train.weights.best=last.w": "also the path of the weights that train best",
            "train.checkpoint=no": "must be a path",
            "loss.0.weight=-1": "must not be negative",
            "loss.0={target: images, name: mean_squared_error}": "is an input of the model",
            "train.stop_when.mode=total": "no train.log",
            "settings.backend.device=tpu": "must be cpu, cuda",
        }.items():
            self.refused("train", cause, options=("--set", change))


if __name__ == "__main__":
    main()
