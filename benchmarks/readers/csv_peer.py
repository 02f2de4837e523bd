"""tf.data on a narrow and a wide CSV file; prints the samples per second of its fastest form."""

from __future__ import annotations

import argparse
import json
import statistics
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

BATCH = 256
# The rows and the feature columns of each file. A last column holds the label.
SIZES = {"csv": (100_000, 11), "csv_wide": (4_000, 784)}


def make_file(path: Path, rows: int, columns: int) -> None:
    """Measurements with a few decimals, or pixels if the file is wide."""
    random = np.random.default_rng(0)
    if columns > 100:
        features = random.integers(256, size=(rows, columns)) * (random.random((rows, columns)) < 0.3)
    else:
        features = random.lognormal(1, 1.5, (rows, columns)).round(3)
    header = ",".join([*(f"x{i}" for i in range(columns)), "label"])
    table = np.column_stack([features, random.integers(10, size=rows)])
    partial = path.with_suffix(".partial")
    np.savetxt(partial, table, "%.10g", ",", header=header, comments="")
    partial.replace(path)


def forms(path: str, columns: int) -> dict[str, Iterable[Any]]:
    """Each gives f32 [batch, columns] and i64 [batch]."""
    auto = tf.data.AUTOTUNE
    types = [tf.constant([], tf.float32)] * columns + [tf.constant([], tf.int64)]

    def gather(*cells: Any) -> tuple[Any, Any]:
        return tf.stack(cells[:-1], 1), cells[-1]

    def split(lines: Any) -> tuple[Any, Any]:
        numbers = tf.strings.to_number(tf.compat.v1.string_split(lines, ",", skip_empty=False).values)
        table = tf.reshape(numbers, [-1, columns + 1])
        return table[:, :-1], tf.cast(table[:, -1], tf.int64)

    lines = tf.data.TextLineDataset(path).skip(1).batch(BATCH)
    made = tf.data.experimental.make_csv_dataset(
        path, BATCH, column_defaults=types, label_name="label", num_epochs=1, shuffle=False
    )
    datasets = {
        "CsvDataset": tf.data.experimental.CsvDataset(path, types, header=True).batch(BATCH).map(gather, auto),
        "decode_csv": lines.map(lambda text: gather(*tf.io.decode_csv(text, types)), auto),
        "string_split": lines.map(split, auto),
        "make_csv_dataset": made.map(lambda named, label: gather(*named.values(), label), auto),
    }
    return {name: dataset.prefetch(auto) for name, dataset in datasets.items()}


def median_rate(batches: Iterable[Any]) -> float:
    rates = []
    for _ in range(6):
        start = time.perf_counter()
        rates.append(sum(len(labels) for _, labels in batches) / (time.perf_counter() - start))
    return statistics.median(rates[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="not used: the files are generated")
    parser.add_argument("--scratch", type=Path, required=True, help="where the files are kept")
    scratch = parser.parse_args().scratch
    scratch.mkdir(parents=True, exist_ok=True)
    for pipeline, (rows, columns) in SIZES.items():
        path = scratch / f"{pipeline}.csv"
        if not path.exists():
            make_file(path, rows, columns)
        rates = {name: round(median_rate(batches)) for name, batches in forms(str(path), columns).items()}
        print(pipeline, rates, file=sys.stderr)
        print(json.dumps({"peer": "tf.data", "pipeline": pipeline, "samples_per_s": max(rates.values())}), flush=True)


if __name__ == "__main__":
    main()
