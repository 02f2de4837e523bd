"""tf.data on folders of PNG and JPEG images, which it first makes from CIFAR-10; prints samples per second."""

from __future__ import annotations

import argparse
import json
import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from PIL import Image

# Each folder's number of images, and the width and height of those that are photos.
FOLDERS = {"png-folder": (8000, None), "jpeg-folder": (1000, (500, 375)), "large-jpeg-folder": (160, (2000, 1500))}
RESIZED = 224
BATCH = 32


def photo(small: Any, size: tuple[int, int], others: Any, random: Any) -> Any:
    """An enlarged image with a mosaic of others as its detail, which compresses about as a photograph does."""
    width, height = size
    rows, cols = height // 32 + 1, width // 32 + 1
    tiles = others[random.integers(len(others), size=(rows, cols))].astype(np.float32)
    tiles -= tiles.mean(axis=(2, 3), keepdims=True)
    detail = tiles.transpose(0, 2, 1, 3, 4).reshape(32 * rows, 32 * cols, 3)[-height:, -width:]
    enlarged = np.asarray(Image.fromarray(small).resize(size, Image.Resampling.BICUBIC))
    return Image.fromarray((enlarged + 0.4 * detail).clip(0, 255).astype(np.uint8))


def make_folder(folder: Path, cifar: Path) -> None:
    count, size = FOLDERS[folder.name]
    records = np.concatenate([np.fromfile(file, np.uint8) for file in sorted(cifar.glob("data_batch_*.bin"))])
    records = records.reshape(-1, 1 + 3 * 32 * 32)
    images = records[:, 1:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
    random = np.random.default_rng(0)
    unfinished = folder.with_suffix(".tmp")
    for i, small in enumerate(images[:count]):
        path = unfinished / str(records[i, 0]) / f"{i:05}"
        path.parent.mkdir(parents=True, exist_ok=True)
        if size:
            photo(small, size, images, random).save(path.with_suffix(".jpg"), quality=90)
        else:
            Image.fromarray(small).save(path.with_suffix(".png"))
    unfinished.rename(folder)


def pipeline(folder: Path) -> Any:
    def load(path: Any, label: Any) -> tuple[Any, Any]:
        contents = tf.io.read_file(path)
        if not FOLDERS[folder.name][1]:
            return tf.io.decode_png(contents, channels=3), label
        # Its fastest resize: without antialiasing, and left in f32.
        return tf.image.resize(tf.io.decode_jpeg(contents, channels=3), [RESIZED, RESIZED]), label

    paths = sorted(folder.glob("*/*"))
    listed = tf.data.Dataset.from_tensor_slices(([str(p) for p in paths], [int(p.parent.name) for p in paths]))
    return listed.shuffle(len(paths)).map(load, tf.data.AUTOTUNE).batch(BATCH).prefetch(tf.data.AUTOTUNE)


def rates(batches: Any) -> Iterator[float]:
    for _ in range(6):
        start = time.perf_counter()
        yield sum(len(labels) for _, labels in batches) / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds cifar10/")
    parser.add_argument("--scratch", type=Path, required=True, help="where the image folders are, or are made")
    args = parser.parse_args()
    for name in FOLDERS:
        if not (args.scratch / name).is_dir():
            make_folder(args.scratch / name, args.data / "cifar10")
        rate = statistics.median(list(rates(pipeline(args.scratch / name)))[1:])
        print(json.dumps({"peer": "tf.data", "pipeline": name, "samples_per_s": round(rate)}), flush=True)


if __name__ == "__main__":
    main()
