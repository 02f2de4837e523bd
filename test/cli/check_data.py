"""The suppliers and providers, and what `reel data` shows of them and of files."""

from __future__ import annotations

import gzip
import json
import re
import shutil
import struct
import tarfile
import zipfile
import zlib
from pathlib import Path
from typing import Any

from command import Case, main

SAMPLES = Path(__file__).resolve().parents[2] / "samples" / "specs"


def npy(code: str, shape: tuple[int, ...], values: list[int]) -> bytes:
    header = str({"descr": {"d": "<f8", "i": "<i4"}[code], "fortran_order": False, "shape": shape}).encode() + b"\n"
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + struct.pack(f"<{len(values)}{code}", *values)


def png(path: str, side: int, grey: int) -> None:
    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">2I5B", side, side, 8, 0, 0, 0, 0)
    pixels = b"IDAT" + zlib.compress((b"\0" + bytes([grey]) * side) * side)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(pixels) + chunk(b"IEND"))


class Data(Case):
    def supply(self, supplier: str, train: Any, test: Any = None) -> None:
        sections = {"train": train, "test": test or train}
        self.write({"model": [], **{name: {"data": [{supplier: given}]} for name, given in sections.items()}})

    def shows(self, *parts: str, options: tuple[str, ...] = (), spec: str = "spec.yml") -> str:
        output = re.sub(" +", " ", self.reel("data", *options, spec=spec).stdout)
        assert all(part in output for part in parts), (parts, output)
        assert options or len(output.splitlines()) < 60
        return output

    def test_providers(self) -> None:
        self.write({"model": [], "train": {"data": self.digits("a", 70) + self.digits("b", 30)}})
        self.shows("4 batches, 100 samples", "(32, 28, 28, 1)", "(32, 10)", "0: 10, 1: 10", "@@")
        for provider, part in {
            "force_batch_size: yes": "3 batches, 96 samples",
            "batch_size: 7, num_batches: 2": "2 batches, 14 samples",
            "randomize: no": "[1, 0, 0, 0, 0, 0, 0, 0, 0, 0], class 0",
        }.items():
            self.shows(part, options=("--set", f"train.provider={{{provider}}}"))
        self.refused("data", "Kur", options=("--set", "train.provider.sort_by=labels"))
        self.refused("data", 'did you mean "validate"', options=("-t", "validat"))
        self.refused("data", "70 samples", "has 30", options=("--set", "train.data.0.mnist.labels.path=b-labels"))
        self.shows("sample 99", "sample 100", options=("-n", "-2", "--png", "two.png"))
        assert struct.unpack(">2I", Path("two.png").read_bytes()[16:24]) == (56, 28)
        self.shows("IDX, 70 samples", "(70, 28, 28)", spec="a-images")

    def test_cifar_as_folder_and_archive(self) -> None:
        records = b"\3" + bytes([0] * 1024 + [51] * 2048) + b"\5" + bytes([102] * 3072)
        self.write("", "bin/readme.html")
        Path("bin/data_batch_2.bin").write_bytes(records)
        with tarfile.open("cifar.tar.gz", "w:gz") as archive:
            archive.add("bin", "cifar-10-batches-bin")
        for path in ("bin", "cifar.tar.gz"):
            self.supply("cifar", {"path": path, "parts": 2})
            self.shows("(2, 32, 32, 3) -0.2", "cat: 1", "dog: 1")
            self.shows(" -0.2, -0.1, -0.1, -0.2,", options=("-t", "test", "--full"))
            self.refused("data", "no data_batch_1.bin", options=("--set", "train.data.0.cifar.parts=1"))
        Path("bin/data_batch_2.bin").write_bytes(records[:-1])
        self.supply("cifar", {"path": "bin", "parts": 2})
        self.refused("data", "data_batch_2.bin", "cut short")

    def test_image_folders_keep_the_training_classes_and_mean(self) -> None:
        png("train/cat/1.png", 8, 0)
        png("train/dog/1.png", 12, 102)
        png("test/dog/1.png", 16, 255)
        self.supply("images", "train", "test")
        self.refused("data", "differs in size", "`size")
        self.supply("images", {"path": "train", "size": 8, "channels": 1}, "test")
        self.shows("(1, 8, 8, 1) 0.8 0.8 0.8", "cat: 0, dog: 1", options=("-t", "test"))
        self.shows("2 samples", "(?, ?, 3)", "cat: 1, dog: 1", spec="train")
        shutil.move("test/dog", "test/doge")
        self.refused("data", 'no class "doge"', options=("-t", "test"))

    def test_tables_keep_the_training_columns_and_statistics(self) -> None:
        self.write("id,a,b,kind\n1,1000000001,7,x\n2,1000000003,7,y\n", "train.csv")
        Path("test.csv").write_bytes("\ufeffkind;b;a\r\ny;NA;1000000005\r\n".encode())
        train = {"path": "train.csv", "label": "kind", "ignore": "id"}
        self.supply("csv", train, {"path": "test.csv", "label": "kind"})
        self.refused("data", "test.csv", "line 2", "`missing`", options=("-t", "test"))
        self.supply("csv", {**train, "missing": "mean"}, {"path": "test.csv", "label": "kind"})
        self.shows("features are a, b", "features: [3, 0]", "labels: 1, class y", options=("-t", "test"))
        self.supply("csv", {**train, "missing": "mean"}, "test.csv")
        self.shows("features: [3, 0]", options=("-t", "test"))
        self.supply("csv", {"path": "train.csv", "ignore": "kind"})
        self.shows("b f32 (2, 1) 7 7 7")
        self.supply("csv", {"path": "train.csv", "target": "b"})
        self.refused("data", "kind", "`categories`")
        self.shows("CSV, 2 samples", "x: 1, y: 1", spec="train.csv")
        self.write("a,kind\ninf,x\n1,y\n", "train.csv")
        self.supply("csv", {"path": "train.csv", "label": "kind"})
        self.refused("data", "infinite")

    def test_splits_share_no_samples(self) -> None:
        Path("x.npy").write_bytes(npy("i", (10,), list(range(10))))
        self.supply("npy", {"x": "x.npy", "split": [0, 0.7]}, {"x": "x.npy", "split": [0.7, 1]})
        parts = [re.findall(r" x: (\d)", self.shows(options=("-t", name, "-n", "10"))) for name in ("train", "test")]
        assert len(parts[0]) == 7
        assert sorted(parts[0] + parts[1]) == list("0123456789")

    def test_arrays(self) -> None:
        x, y = npy("d", (2, 2), [1, 10, 3, 30]), npy("i", (2,), [1, 0])
        Path("x.npy").write_bytes(gzip.compress(x))
        Path("y.npy").write_bytes(y)
        with zipfile.ZipFile("both.npz", "w") as archive:
            archive.writestr("a.npy", x)
            archive.writestr("b.npy", y)
        files = {"x": {"path": "x.npy", "normalize": True}, "y": {"path": "y.npy", "classes": ["no", "yes"]}}
        self.supply("npy", files, {"path": "both.npz", "sources": {"x": "a"}, "normalize": "x"})
        self.shows("no: 1, yes: 1")
        self.shows("x: [-1, -1]", options=("-t", "test"))
        self.supply("npy", files, {"x": "x.npy"})
        self.refused("data", "not normalised as in the training data", options=("-t", "test"))
        self.shows("npz, 2 samples", "a f64 (2, 2) 1 11 30", spec="both.npz")

    def test_text(self) -> None:
        self.write("abcé\nabc\n", "plain.txt")
        self.supply("text", {"path": "plain.txt", "seq_len": 4})
        self.shows("2 samples", "text: (4) abcé", "labels: (4) bcé\\n", options=("-t", "test"))
        self.write('{"in": ["b", "a"]}\n{"in": "abb"}\n', "lines.jsonl")
        self.supply("text", {"path": "lines.jsonl", "seq_len": 3, "vocabs": {"in": ["a", "b"]}, "padding": "left"})
        self.shows("(2, 3, 2)", "a: 2, b: 3", "_ba", options=("-t", "test"))
        self.refused("data", "line 2", options=("--set", "train.data.0.text.seq_len=2"))

    def test_wide_and_wrong_files(self) -> None:
        self.write(",".join(f"c{i}\033" for i in range(200)) + "\n" + "1," * 199 + "1\n", "wide.csv")
        self.shows("--full", spec="wide.csv")
        header = json.dumps({"w": {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}}).encode()
        Path("weights").write_bytes(struct.pack("<Q", len(header)) + header + struct.pack("<2f", 2, float("nan")))
        self.shows("safetensors", "w f32 (2) 2 2 2 1 NaN", spec="weights")
        Path("empty").mkdir()
        Path("page-idx3-ubyte.gz").write_text("<html></html>")
        Path("noise").write_bytes(b"\7\0\7" * 9)
        for name in ("empty", "page-idx3-ubyte.gz", "noise", "missing.csv"):
            assert name in self.reel("data", spec=name, status=1).stderr

    def test_the_sample_table(self) -> None:
        spec = str(SAMPLES / "beans.yml")
        self.reel("train", spec=spec)
        assert float(re.findall(r"accuracy ([\d.]+)%", self.reel("evaluate", spec=spec).stdout)[-1]) >= 90
        mistaken = (
            "--set",
            "loss.0.name=mean_squared_error",
            "--set",
            "model.5.dense=1",
            "--set",
            "model.6.activation=none",
        )
        assert "`target`" in self.reel("build", *mistaken, spec=spec, status=1).stderr


if __name__ == "__main__":
    main()
