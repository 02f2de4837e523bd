"""Compares decoding, encoding and resizing with Pillow and TensorFlow: check.py PROGRAM"""

from __future__ import annotations

import io
import itertools
import json
import os
import struct
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

import numpy as np
import tensorflow as tf
from PIL import Image, ImageDraw, ImageOps

MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
SKIPPED = 77
random = np.random.default_rng(0)


class Refused(Exception):
    pass


class Reel:
    def __init__(self, program: str, folder: Path) -> None:
        self.file, self.stderr = folder / "input", folder / "stderr"
        with self.stderr.open("w") as stderr:
            self.process = subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr)

    def ask(self, action: str, contents: bytes, *arguments: object) -> np.ndarray:
        self.file.unlink(missing_ok=True)  # some file systems flush a file that is overwritten
        self.file.write_bytes(contents)
        self.process.stdin.write(" ".join(map(str, [action, self.file, *arguments, "\n"])).encode())
        self.process.stdin.flush()
        line = self.process.stdout.readline().decode(errors="replace")
        assert line, self.stderr.read_text()
        kind, rest = line.split(" ", 1)
        if kind == "error":
            assert str(self.file) in rest, rest
            raise Refused(rest)
        result = np.empty(json.loads(rest), np.uint8 if kind == "u8" else np.float32)
        self.process.stdout.readinto(result)
        return result

    def decode(self, contents: bytes, channels: int = 3, size: tuple = (0, 0), **flags: bool) -> np.ndarray:
        given = [int(flags.get(name, False)) for name in ["upright", "exact", "allow_damage"]]
        return self.ask("decode", contents, channels, *size, *given)

    def resize(self, x: np.ndarray, size: tuple, mode: int, antialias: bool) -> np.ndarray:
        return self.ask("resize", x.tobytes(), x.dtype, *x.shape, *size, mode, int(antialias))

    def refusal(self, contents: bytes) -> str:
        try:
            self.decode(contents)
        except Refused as error:
            return str(error)
        raise AssertionError(f"{len(contents)} bad bytes were decoded")


def picture(height: int, width: int, mode: str = "RGB", noise: int = 40) -> Image.Image:
    """Smooth, saturated in places, and with noise."""
    coarse = random.integers(-80, 336, (height // 9 + 2, width // 9 + 2, 4))
    pixels = tf.image.resize(coarse, (height, width)).numpy() + random.integers(-noise, noise + 1, (height, width, 4))
    pixels = pixels.clip(0, 255).astype(np.uint8)
    if mode == "CMYK":
        return Image.frombytes(mode, (width, height), pixels.tobytes())
    return Image.fromarray(pixels).convert(mode)


def photo(height: int, width: int) -> Image.Image:
    """As in nature, every octave has the same contrast, and brightness varies more than colour."""
    pixels = np.full((height, width, 3), 128.0)
    for cell in [1, 2, 4, 8, 16, 32, 64]:
        shape = height // cell + 1, width // cell + 1
        octave = random.normal(0, 20, (*shape, 1)) + random.normal(0, 8, (*shape, 3))
        pixels += tf.image.resize(octave, (height, width)).numpy()
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def drawing(height: int, width: int) -> Image.Image:
    """Boxes, thin lines and text in pure colours on white."""
    image = Image.new("RGB", (width, height), "white")
    pen = ImageDraw.Draw(image)
    for _ in range(12):
        points = [(int(x), int(y)) for x, y in random.integers(0, [width, height], (4, 2))]
        colours = [tuple(colour) for colour in (255 * random.integers(0, 2, (3, 3))).tolist()]
        pen.rectangle([points[0], (points[0][0] + width // 6, points[0][1] + height // 6)], colours[0])
        pen.line(points[1:3], colours[1])
        pen.text(points[3], "Sharp edges", colours[2])
    return image


def saved(image: Image.Image, kind: str, **options: object) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def opened(contents: bytes, channels: int = 3) -> Image.Image:
    image = Image.open(io.BytesIO(contents))
    return (image.convert("RGBA") if "transparency" in image.info else image).convert(MODES[channels])


def same(actual: np.ndarray, expected: object, case: object, tolerance: float = 0) -> None:
    wanted = np.atleast_3d(np.asarray(expected))
    assert actual.shape == wanted.shape, (case, actual.shape, wanted.shape)
    error = np.abs(actual.astype(np.float32) - wanted).max()
    assert error <= tolerance, (case, error)


def chunk(kind: bytes, contents: bytes) -> bytes:
    return struct.pack(">I", len(contents)) + kind + contents + struct.pack(">I", zlib.crc32(kind + contents))


def png(height: int, width: int, depth: int, colour: int, stream: bytes, interlaced: bool = False) -> bytes:
    header = struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, interlaced)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", stream) + chunk(b"IEND", b"")


def png_of(x: np.ndarray, interlaced: bool) -> bytes:
    """Pillow writes neither interlacing nor 16-bit colour."""
    adam7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]
    passes = [x[top::down, left::across] for top, left, down, across in adam7] if interlaced else [x]
    rows = [b"\0" + row.tobytes() for part in passes for row in part if row.size]
    return png(*x.shape[:2], 8 * x.itemsize, [0, 4, 2, 6][x.shape[2] - 1], zlib.compress(b"".join(rows)), interlaced)


def check_png(reel: Reel) -> None:
    files = {mode: saved(picture(19, 23, mode), "PNG") for mode in ["1", "L", "LA", "RGB", "RGBA", "P"]}
    files["4-bit palette"] = saved(picture(19, 23).quantize(13), "PNG", bits=4)
    files["2-bit grey"] = png(1, 4, 2, 0, zlib.compress(b"\0\x1b"))
    files["clear colour"] = saved(picture(19, 23).quantize(40), "PNG", transparency=3)
    files["clear grey"] = saved(picture(19, 23, "L"), "PNG", transparency=255)
    files["one pixel"] = saved(picture(1, 1), "PNG")
    plain = files["RGB"]
    files["gamma, bad profile"] = plain[:33] + chunk(b"gAMA", b"\0\1\0\0") + chunk(b"iCCP", b"x\0\0") + plain[33:]
    files["bytes after the end"] = plain + b"more"
    for stored, dtype, interlaced in itertools.product(MODES, ["u1", ">u2"], [False, True]):
        x = random.integers(0, np.iinfo(dtype).max, (11, 13, stored)).astype(dtype)
        high_bytes = x >> 8 * (x.itemsize - 1)
        same(reel.decode(png_of(x, interlaced), 0), high_bytes, (stored, dtype, interlaced))
        if (stored, dtype) != (1, ">u2"):  # which Pillow clips at 255
            files[f"{stored} {dtype} {interlaced}"] = png_of(x, interlaced)
    for (name, contents), channels in itertools.product(files.items(), MODES):
        expected = opened(plain if "profile" in name else contents, channels)
        same(reel.decode(contents, channels), expected, (name, channels))
    for channels, size in itertools.product(MODES, [(1, 1), (7, 5), (300, 260)]):
        x = random.integers(0, 256, (*size, channels), np.uint8)
        contents = reel.ask("encode", x.tobytes(), x.dtype, *x.shape).tobytes()
        same(x, Image.open(io.BytesIO(contents)), ("encoded", x.shape))
        same(x, tf.io.decode_png(contents), ("encoded", x.shape))


def check_jpeg(reel: Reel) -> None:
    sizes = [(1, 1), (3, 900), (700, 8), (401, 9), (64, 64), (97, 129), (114, 258), (50, 515), (255, 63)]
    variants = [{}, {"optimize": True}, {"progressive": True}, {"restart_marker_blocks": 5}, {"restart_marker_rows": 1}]
    for size, subsampling, variant in itertools.product(sizes, ["4:4:4", "4:2:2", "4:2:0", "grey"], variants):
        options = {"quality": int(random.choice([20, 75, 92, 100])), **variant}
        if subsampling != "grey":
            options["subsampling"] = subsampling
        image = picture(*size, "L" if subsampling == "grey" else "RGB", noise=int(random.choice([8, 40, 255])))
        contents = saved(image, "JPEG", **options)
        same(reel.decode(contents), opened(contents), (size, options))
    plain = saved(picture(90, 120), "JPEG", quality=90)
    same(reel.decode(plain), tf.io.decode_jpeg(plain, dct_method="INTEGER_ACCURATE"), "TensorFlow")
    files = {mode: saved(picture(90, 120, mode), "JPEG") for mode in ["L", "RGB", "CMYK"]}
    files["stored as RGB"] = saved(picture(90, 120), "JPEG", keep_rgb=True)
    files["bytes after the end"] = plain + b"more"
    files["padded scan"] = plain[:-2] + bytes(40) + plain[-2:]
    files["stray bytes in the header"] = plain[:20] + b"xyz" + plain[20:]
    for (name, contents), channels in itertools.product(files.items(), MODES):
        same(reel.decode(contents, channels), opened(contents, channels), (name, channels))
    for size in [(224, 224), (31, 20), (90, 17), (1, 41), (90, 120)]:
        same(reel.decode(plain, size=size), opened(plain).resize(size[::-1], Image.BILINEAR), size, 1)


def check_shrinking(reel: Reel) -> None:
    """The bounds are those of docs/images.md. Each factor is tried where it starts, which is where it errs most."""
    size = height, width = 48, 64
    kinds = [{"subsampling": "4:2:0"}, {"subsampling": "4:2:2"}, {"subsampling": "4:4:4", "progressive": True}]
    for factor, (below, beside), options in itertools.product([3, 6, 12], [(0, 0), (1, 3), (7, 5)], kinds):
        stored = factor * height + below, factor * width + beside
        for image, mean, most in [(photo(*stored), 2, 15), (drawing(*stored), 5, 70)]:
            contents = saved(image, "JPEG", quality=90, **options)
            expected = reel.resize(reel.decode(contents), size, 0, True)
            same(reel.decode(contents, size=size, exact=True), expected, (stored, options))
            error = np.abs(reel.decode(contents, size=size).astype(int) - expected)
            assert error.mean() <= mean and error.max() <= most, (stored, options, error.mean(), error.max())
            assert error.any() == (factor > 3 or options["subsampling"] != "4:2:2"), (stored, options)
    for mode, channels in itertools.product(["L", "RGB", "CMYK"], MODES):
        contents = saved(photo(150, 200).convert(mode), "JPEG")
        same(reel.decode(contents, channels, size), reel.decode(contents, channels, size, exact=True), mode, 15)
    # The size is that of the upright image, whose width here leaves no room for shrinking.
    exif = Image.Exif()
    exif[0x112] = 6
    turned = saved(picture(30, 200), "JPEG", exif=exif)
    same(reel.decode(turned, 3, (5, 30), upright=True), reel.decode(turned, 3, (5, 30), upright=True, exact=True), 6)


def check_orientation(reel: Reel) -> None:
    for kind, orientation, endian in itertools.product(["JPEG", "PNG"], range(10), "<>"):
        exif = Image.Exif()
        exif.endian, exif[0x10F], exif[0x112] = endian, "maker", orientation
        contents = saved(picture(20, 30), kind, exif=exif)
        upright = ImageOps.exif_transpose(Image.open(io.BytesIO(contents)))
        same(reel.decode(contents), opened(contents), (kind, orientation))
        same(reel.decode(contents, upright=True), upright, (kind, orientation))
        same(reel.decode(contents, 3, (9, 14), upright=True), upright.resize((14, 9), Image.BILINEAR), orientation, 1)


def check_damage(reel: Reel) -> None:
    image = picture(80, 100)
    lossless, baseline = saved(image, "PNG"), saved(image, "JPEG", quality=95)
    restarting = saved(image, "JPEG", quality=95, restart_marker_blocks=3)
    for contents in [lossless, baseline, restarting, saved(image, "JPEG", progressive=True)]:
        for length in [1, 5, 20, 150, *random.integers(1, len(contents), 20), len(contents) - 1]:
            assert "cut short" in reel.refusal(contents[:length]), length
        for _ in range(150):
            changed = bytearray(contents)
            changed[random.integers(len(contents) if random.random() < 0.6 else 700)] ^= 1 << random.integers(8)
            try:
                pixels = reel.decode(bytes(changed))
            except Refused:
                continue
            if contents is lossless:  # only PNG has checksums
                same(pixels, image, "changed")
    assert "allow_damage" in reel.refusal(baseline[:3000] + baseline[-2:])
    assert "allow_damage" in reel.refusal(baseline[:-2] + baseline[-90:])
    assert "allow_damage" in reel.refusal(restarting.replace(b"\xff\xd2", b"\xff\xd5", 1))
    same(reel.decode(baseline[:3000], allow_damage=True)[:8], np.asarray(opened(baseline))[:8], "before the cut")
    frame = baseline.index(b"\xff\xc0") + 5
    assert "claims 65000 x 65000" in reel.refusal(baseline[:frame] + b"\xfd\xe8" * 2 + baseline[frame + 4 :])
    assert "claims" in reel.refusal(png(2**31 - 1, 2**31 - 1, 8, 6, zlib.compress(bytes(999))))
    assert "max_pixels" in reel.refusal(png(20000, 20000, 1, 0, bytes(60000)))
    assert "corrupt" in reel.refusal(png(3, 1, 8, 0, zlib.compress(bytes(4))))
    for extra in [b"", b"more"]:
        assert "corrupt" in reel.refusal(png(1, 1, 8, 0, zlib.compress(b"\0\7" + extra)[:-4] + bytes(4)))
    assert "GIF" in reel.refusal(saved(image, "GIF"))
    assert "HEIC" in reel.refusal(b"\0\0\0\x18ftypheic" + bytes(12))
    assert "empty" in reel.refusal(b"")


def check_resize(reel: Reel) -> None:
    sizes = [((37, 53), (16, 24)), ((5, 3), (40, 71)), ((1, 1), (3, 2)), ((130, 70), (1, 1)), ((20, 200), (45, 67))]
    for (before, size), channels in itertools.product([*sizes, ((33, 64), (33, 32))], [1, 2, 3, 5]):
        x = random.integers(0, 256, (*before, channels), np.uint8)
        for pixels, tolerance in [(x, 1), (x.astype(np.float32), 1e-3)]:
            planes = [Image.fromarray(pixels[..., c]).resize(size[::-1], Image.BILINEAR) for c in range(channels)]
            same(reel.resize(pixels, size, 0, True), np.dstack(planes), (x.shape, size), tolerance)
            same(reel.resize(pixels, size, 0, False), tf.image.resize(x, size), (x.shape, size), tolerance / 2 + 0.01)
            legacy = tf.compat.v1.image.resize_nearest_neighbor([x], size)[0]
            same(reel.resize(pixels, size, 1, False), legacy, (x.shape, size))
            same(reel.resize(pixels, size, 2, False), tf.image.resize(x, size, "nearest"), (x.shape, size))


def check_records(reel: Reel, path: Path) -> None:
    records = list(tf.data.TFRecordDataset(str(path)).as_numpy_iterator())
    assert records
    for record in records:
        contents = tf.train.Example.FromString(record).features.feature["image"].bytes_list.value[0]
        same(reel.decode(contents), tf.io.decode_image(contents), path)


def main() -> int:
    records = Path(os.environ.get("REEL_TEST_DATA", ""), "tfrecord", "cifar10_test.tfrecord")
    with tempfile.TemporaryDirectory() as folder:
        reel = Reel(sys.argv[1], Path(folder))
        for check in [check_png, check_jpeg, check_shrinking, check_orientation, check_damage, check_resize]:
            check(reel)
        if records.exists():
            check_records(reel, records)
        reel.process.communicate()
        assert reel.process.returncode == 0 and not reel.stderr.read_text(), reel.stderr.read_text()
    if not records.exists():
        print("the generated images agree, but the real ones need tfrecord/cifar10_test.tfrecord in REEL_TEST_DATA")
        return 1 if os.environ.get("REEL_REQUIRE_DATA") == "1" else SKIPPED
    return 0


if __name__ == "__main__":
    sys.exit(main())
