"""Has reel read what NumPy writes, and NumPy read what reel writes back: check.py PROGRAM"""

from __future__ import annotations

import gzip
import io
import itertools
import os
import struct
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

SKIPPED = 77
WIDENED = {"i1": "i4", "i2": "i4", "u2": "i4", "u4": "i8", "u8": "i8", "f2": "f4"}
CODES = ["b1", "u1", "i4", "i8", "f4", "f8", *WIDENED]
IDX_TYPES = {8: "u1", 9: "i1", 11: "i2", 12: "i4", 13: "f4", 14: "f8"}
SHAPES = [(), (0,), (1,), (67,), (3, 0, 2), (131, 7), (2, 1, 3, 4), (2, *[1] * 10, 3)]
RANDOM = np.random.default_rng(0)

# The format, the file's bytes, and either the arrays in it or words of the refusal.
Case = tuple[str, bytes, Any]


def draw(code: str, shape: tuple[int, ...]) -> Any:
    """Any bits, so that NaNs, subnormals and extremes come up."""
    size = np.dtype(code).itemsize
    values = np.frombuffer(RANDOM.bytes(int(np.prod(shape)) * size), "u1" if code == "b1" else code)
    return (values > 127 if code == "b1" else values >> 1 if code == "u8" else values).reshape(shape)


def npy_of(array: Any, version: int = 1) -> bytes:
    file = io.BytesIO()
    np.lib.format.write_array(file, array, (version, 0))
    return file.getvalue()


def npy_cases() -> Iterator[Case]:
    for i, (code, shape, end, order) in enumerate(itertools.product(CODES, SHAPES, "<>", "CF")):
        if len(shape) > 1 or order == "C":
            array = draw(code, shape).astype(end + code, order=order)
            content = npy_of(array, 1 + i % 3)
            yield "npy", gzip.compress(content) if i % 5 == 0 else content, array
    large = [draw(code, (3, 200_003)).astype(">" + code) for code in ("b1", "i2", "u8")]
    for array in (*large, np.arange(1 << 16, dtype="u2").view("f2"), np.array([0, 1, 2, 255], "u1").view("b1")):
        yield "npy", npy_of(array), array
    yield "npy", npy_of(np.array([1, 1 << 63], "u8")), str(1 << 63)
    yield "npy", npy_of(np.zeros([1] * 13)), "12 axes"
    for dtype in ("<c8", ">c16", "|O", "|S3", "<U2", "<M8[D]", "<m8[s]", "|V2"):
        yield "npy", npy_of(np.zeros(2, dtype)), f"dtype {dtype} ("
    yield "npy", npy_of(np.zeros(2, [("é", "<i4"), ("ж", "<f4", (2,))]), 3), "('ж', '<f4', (2,))] (structured)"


def idx_cases() -> Iterator[Case]:
    for i, ((number, code), shape) in enumerate(itertools.product(IDX_TYPES.items(), SHAPES)):
        array = draw(code, shape).astype(">" + code)
        content = struct.pack(f">HBB{len(shape)}I", 0, number, len(shape), *shape) + array.tobytes()
        yield "idx", gzip.compress(content) if i % 3 == 0 else content, array


class Pipe(io.BytesIO):
    """Cannot seek, so that zipfile writes data descriptors."""

    def seek(self, *_: int) -> int:
        raise OSError


def saved(save: Any, file: io.BytesIO, arrays: dict[str, Any]) -> bytes:
    save(file, **arrays)
    return file.getvalue()


def zipped(members: dict[str, bytes], method: int = zipfile.ZIP_DEFLATED) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        archive.comment = b"made by hand"
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def npz_cases() -> Iterator[Case]:
    arrays = {code: draw(code, (4, 3)).T for code in CODES}
    arrays |= {"a/é b": draw("f4", ()), "x.npy": draw("i8", (0, 2)), "zeros": np.zeros((1100, 500))}
    for save in (np.savez, np.savez_compressed):
        yield "npz", saved(save, io.BytesIO(), arrays), arrays
        yield "npz", saved(save, Pipe(), arrays), arrays
        yield "npz", gzip.compress(saved(save, io.BytesIO(), arrays)), arrays
        yield "npz", saved(save, io.BytesIO(), {}), {}
        yield "npz", saved(save, io.BytesIO(), {"x": np.ones(2), "z": np.ones(2, "c8")}), '"z": has the dtype <c8'
        limit, zipfile.ZIP64_LIMIT = zipfile.ZIP64_LIMIT, 100  # zip64's records without its sizes
        yield "npz", saved(save, io.BytesIO(), arrays), arrays
        zipfile.ZIP64_LIMIT = limit
    one = {"x.npy": npy_of(arrays["f4"])}
    yield "npz", zipped(one | {"folder/": b"", "__MACOSX/._x.npy": b"?"}), {"x": arrays["f4"]}
    yield "npz", zipped(one | {"notes.txt": b"?"}), '"notes.txt": is not an array'
    yield "npz", zipped(one, zipfile.ZIP_BZIP2), "method 12"


def real_cases(root: Path) -> Iterator[Case]:
    for path in sorted((root / "npy").iterdir()):
        loaded = np.load(path)
        if path.suffix == ".npz":
            yield "npz", path.read_bytes(), dict(loaded)
        else:
            yield "npy", path.read_bytes(), loaded if loaded.dtype.kind in "biuf" else "which reel lacks"
    for path in sorted((root / "mnist").iterdir()):
        images = "images" in path.name
        values = np.frombuffer(gzip.decompress(path.read_bytes()), "u1", offset=16 if images else 8)
        yield "idx", path.read_bytes(), values.reshape(-1, 28, 28) if images else values


def check_equal(actual: Any, stored: Any) -> None:
    code = stored.dtype.str[1:]
    with np.errstate(invalid="ignore"):
        expected = stored.view("u1") != 0 if code == "b1" else stored.astype(WIDENED.get(code, code))
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), (actual.dtype, actual.shape)
    if code == "f2":  # whether a signalling NaN stays one depends on the processor
        actual, expected = (np.where(np.isnan(array), np.float32("nan"), array) for array in (actual, expected))
    assert actual.tobytes() == expected.tobytes(), (actual, expected)


def check(out: Path, answer: str, expected: Any) -> None:
    if isinstance(expected, str):
        assert expected in answer, answer
        return
    assert answer == "ok", answer
    arrays = expected if isinstance(expected, dict) else {"whole": expected, "rows": expected}
    with np.load(out.with_suffix(".npz")) as written:
        assert sorted(written) == sorted(arrays)
        for name, array in arrays.items():
            check_equal(written[name], array)
    if arrays is not expected:
        plain = out.with_suffix(".npy")
        content = plain.read_bytes() if plain.exists() else gzip.decompress(out.with_suffix(".npy.gz").read_bytes())
        check_equal(np.load(io.BytesIO(content)), expected)


def main(program: str) -> int:
    root = Path(os.environ.get("REEL_TEST_DATA", ""))
    has_data = (root / "npy").is_dir() and (root / "mnist").is_dir()
    cases = [*npy_cases(), *idx_cases(), *npz_cases(), *(real_cases(root) if has_data else [])]
    with tempfile.TemporaryDirectory() as folder:
        lines = ""
        for i, (kind, content, _) in enumerate(cases):
            Path(folder, f"in{i}").write_bytes(content)
            lines += f"{kind} {folder}/in{i}\n"
        answers = subprocess.run([program, folder], input=lines, stdout=subprocess.PIPE, encoding="utf-8", check=True)
        for i, ((kind, content, expected), answer) in enumerate(zip(cases, answers.stdout.splitlines(), strict=True)):
            try:
                check(Path(folder, str(i)), answer, expected)
            except AssertionError:
                print(f"case {i}, {kind}: {content[:100]!r}")
                raise
    print(f"{len(cases)} files agree with NumPy")
    if has_data:
        return 0
    print("needs the folders npy and mnist in REEL_TEST_DATA for the real files")
    return 1 if os.environ.get("REEL_REQUIRE_DATA") == "1" else SKIPPED


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
