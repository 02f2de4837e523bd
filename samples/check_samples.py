"""Runs a sample and checks what it prints. Usage: check_samples.py CHECK PROGRAM [MPIRUN]"""

from __future__ import annotations

import gzip
import json
import math
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

SKIPPED = 77


def data_folder(name: str) -> Path:
    data = os.environ.get("REEL_TEST_DATA")
    if data and Path(data, name).is_dir():
        return Path(data, name).resolve()
    print(f"needs the folder {name}/ in REEL_TEST_DATA")
    sys.exit(1 if os.environ.get("REEL_REQUIRE_DATA") == "1" else SKIPPED)


def output_of(*command: str | Path, folder: Path | None = None) -> str:
    output = subprocess.check_output(command, cwd=folder, text=True)
    print(output)
    return output


def times_logged(run: Path, tag: str) -> int:
    """How often the run's events hold the tag. test/summary reads such files through TensorBoard."""
    field = bytes([0x0A, len(tag)]) + tag.encode()
    return sum(file.read_bytes().count(field) for file in run.glob("*tfevents*"))


def check_curve_fit(program: Path, scratch: Path) -> None:
    results = dict(line.split(": ") for line in output_of(program, "--logdir", scratch).splitlines())
    assert all(0.8 < float(results[f"{part} cost"]) / (0.1**2 / 3) < 1.5 for part in ("training", "validation"))
    assert times_logged(scratch / "train", "cost") >= 20_000
    assert times_logged(scratch / "validation", "cost") == 200
    for tag in ("targets", "layer2/weights", "layer3/biases", "layer4/weights"):
        assert times_logged(scratch / "train", tag) >= 200


def check_curve_fit_on_gpu(program: Path, scratch: Path) -> None:
    """A few steps, since Meson runs this on the emulator, print the CPU's numbers."""
    outputs = (output_of(program, "--steps", "5", "--device", device, folder=scratch) for device in ("cpu", "cuda"))
    expected, found = ([float(number) for number in re.findall(r"\d\.\d+", output)] for output in outputs)
    assert len(found) == len(expected) == 3
    assert all(math.isclose(a, b, rel_tol=1e-4) for a, b in zip(expected, found))


def check_mlp(program: Path, scratch: Path) -> None:
    output = output_of(program, "--logdir", scratch)
    assert times_logged(scratch, "train/loss") == 100
    losses = {int(step): float(loss) for step, loss in re.findall(r"step (\d+): loss (\S+)", output)}
    variance = float(output.rpartition("variance of the targets:")[2])
    assert max(losses) == 100
    assert losses[1] > 1.5 * variance
    assert 0.8 * variance < losses[100] < 1.1 * variance


def check_pinn(program: Path, scratch: Path) -> None:
    output = output_of(program, "--logdir", scratch)
    assert times_logged(scratch, "train/loss") == 4000
    rows = re.findall(r"(?m)^u\((\S+), (\S+)\) = +(\S+)", output)
    assert len(rows) >= 6
    for x, t, u in ([float(number) for number in row] for row in rows):
        modes = (math.exp(-0.1 * (k * math.pi) ** 2 * t) * math.sin(k * math.pi * x) / k for k in (1, 2))
        assert abs(u - sum(modes)) < 5e-3
    assert float(output.rpartition("largest error:")[2]) < 5e-3


def check_mnist(program: Path, scratch: Path) -> None:
    first, *progress, last = output_of(program, "--data", data_folder("mnist"), "--logdir", scratch).splitlines()
    assert (times_logged(scratch, "train/loss"), times_logged(scratch, "test/accuracy")) == (5 * 938, 5)
    assert first.startswith("reel, header-only")
    assert progress[-1].startswith("epoch 5/5  100%")
    assert all(re.fullmatch(r"epoch \d/5 +\d+%  loss \S+  \d+ samples/s  \S+ s left", line) for line in progress)
    assert re.fullmatch(r"test accuracy: 0\.\d{4}", last)
    assert float(last.split()[-1]) >= 0.973


def resumed_accuracy(scratch: Path, *command: str | Path) -> float:
    """After two epochs, which must end alike in one run and in two, and with a log and without."""
    whole, parts = scratch / "whole", scratch / "parts"
    last = output_of(*command, "--checkpoint", whole, "--epochs", "2").splitlines()[-1]
    command = (*command, "--logdir", scratch / "log")
    output_of(*command, "--checkpoint", parts, "--epochs", "1")
    lines = output_of(*command, "--checkpoint", parts, "--epochs", "2").splitlines()
    assert lines[1] == "resumed after epoch 1" and lines[-1] == last
    assert parts.read_bytes() == whole.read_bytes()
    return float(last.split()[-1])


def check_mnist_cnn(program: Path, scratch: Path) -> None:
    assert resumed_accuracy(scratch, program, "--data", data_folder("mnist"), "--model", "cnn") >= 0.97


def check_cifar10(program: Path, scratch: Path) -> None:
    """On the first 400 records of each file. One file is compressed, so the length of an epoch is not known."""
    for file in data_folder("cifar10").glob("*.bin"):
        records = file.read_bytes()[: 400 * 3073]
        if file.name == "data_batch_5.bin":
            (scratch / f"{file.name}.gz").write_bytes(gzip.compress(records, 1))
        else:
            (scratch / file.name).write_bytes(records)
    assert resumed_accuracy(scratch, program, "--data", scratch, "--augment") >= 0.22


def on_ranks(count: int) -> list[str]:
    options = ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--mca", "pml", "ob1"]
    return [sys.argv[3], *options, "--mca", "btl", "self,sm", "-n", str(count)]


def check_mnist_ranks(program: Path, scratch: Path) -> None:
    output = output_of(*on_ranks(2), program, "--data", data_folder("mnist"), "--logdir", scratch)
    assert (times_logged(scratch, "train/loss"), times_logged(scratch, "test/accuracy")) == (5 * 938, 5)
    assert output.count("epoch 5/5  100%") == output.count("test accuracy") == 1
    assert float(output.split()[-1]) >= 0.97


def check_cifar10_ranks(program: Path, scratch: Path) -> None:
    """The last batch has one image, so the second rank has none."""
    for file in data_folder("cifar10").glob("*.bin"):
        (scratch / file.name).write_bytes(file.read_bytes()[: 205 * 3073])
    assert resumed_accuracy(scratch, *on_ranks(2), program, "--data", scratch, "--augment") >= 0.15


def check_mnist_errors(program: Path, scratch: Path) -> None:
    result = subprocess.run([program, "--data", scratch], capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert str(scratch / "train-images-idx3-ubyte.gz") in result.stderr
    result = subprocess.run([program, "--epochs", "-1"], capture_output=True, text=True, check=False)
    assert result.returncode > 0
    assert "--epochs" in result.stderr


def check_char_lm(program: Path, scratch: Path) -> None:
    text = data_folder("text") / "tinyshakespeare.txt"
    for model, steps, most in (("lstm", 150, 2.6), ("gpt", 40, 2.85)):
        common: list[str | Path] = [program, "--data", text, "--model", model, "--length", "80", "--checkpoint"]
        whole, parts = scratch / f"{model}-whole", scratch / f"{model}-parts"
        ending = output_of(*common, whole, "--steps", str(steps)).partition("held-out loss: ")[2]
        loss, _, passage = ending.partition("\n\n")
        assert float(loss) < most
        assert len(passage) == 81 and " " in passage
        output_of(*common, parts, "--steps", "15")
        resumed = output_of(*common, parts, "--steps", str(steps), "--logdir", scratch / model)
        assert times_logged(scratch / model, "train/loss") == steps - 15
        assert "\nresumed after step 15\n" in resumed and resumed.endswith(ending)
        assert parts.read_bytes() == whole.read_bytes()


def check_datasets(program: Path, scratch: Path) -> None:
    lines = dict(line.strip().split(": ", 1) for line in output_of(program).splitlines())
    assert lines["one pass"] == "0 1 2 3 4"
    assert lines["restart with new data"] == "1 2 3 10 20"
    assert lines["bound in turn"] == " ".join(2 * ["[0 1] [2 3] [100 101 102]"])
    assert "(i64 [-1])" in lines["restart"]
    assert lines["switching"] == "0 1 100 2 3 101 0 1 102"
    batches = [batch.split() for batch in re.findall(r"\[(.*?)\]", lines["shuffle(4).batch(4).repeat(2)"])]
    assert list(map(len, batches)) == [4, 4, 3, 4, 4, 3]
    passes = [[int(row) for batch in part for row in batch] for part in (batches[:3], batches[3:])]
    assert sorted(passes[0]) == sorted(passes[1]) == list(range(11))
    assert passes[0] != passes[1]
    assert lines["restored"] == lines["after saving"]
    assert sorted(f"{lines['before saving']} {lines['restored']}".split()) == list("01234567")


def check_cifar_records(program: Path, scratch: Path) -> None:
    assert output_of(program, "--data", data_folder("cifar10")).splitlines()[:5] == [
        "labels: [100, 1] u8",
        "images: [100, 32, 32, 3] f32",
        "first labels: 6 9 9 4 1 1 2 7 8 3",
        "first pixel: 59 62 63",
        "sum of the images: 35317368",
    ]


def check_first_program(program: Path, scratch: Path) -> None:
    (scratch / "data").mkdir()
    (scratch / "data" / "mnist").symlink_to(data_folder("mnist"))
    output_of(program, folder=scratch)
    saved = (scratch / "model.safetensors").read_bytes()
    header = json.loads(saved[8 : 8 + int.from_bytes(saved[:8], "little")])
    assert [header[f"{layer}.weight"]["shape"] for layer in (0, 2, 4)] == [[256, 784], [128, 256], [10, 128]]


def check_while_function(program: Path, scratch: Path) -> None:
    output = output_of(program)
    assert output.splitlines()[-1] == "14"
    assert output.startswith("graph climb(a: i32[], b: i32[], c: i32[]) -> (sum: i32[]) {\n  while_loop")
    assert "graph host(x: i32[]) -> (result: i32[]) {\n  climb = call climb(i32[]{2}, i32[]{10}, x)" in output
    runs = [map(int, run) for run in re.findall(r"(?m)^climb\((\S+), (\S+), (\S+)\) = (\S+)$", output)]
    passes = set()
    for a, b, c, result in runs:
        count = len(range(a, b, 3))
        assert result == a + 3 * count + c
        passes.add(count)
    assert passes == {0, 3, 4, 1003}


check_while_function_c = check_while_function


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        globals()[f"check_{sys.argv[1]}"](Path(sys.argv[2]).resolve(), Path(temporary))
