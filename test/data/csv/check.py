"""Compares the CSV and text readers with pandas, NumPy and TensorFlow: check.py DUMP_PROGRAM"""

from __future__ import annotations

import csv
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf

SKIPPED = 77


def dump(*arguments: object) -> list[Any]:
    output = subprocess.run([sys.argv[1], *map(str, arguments)], check=True, stdout=subprocess.PIPE).stdout
    return [json.loads(line) for line in output.splitlines()]


def compare_with_pandas(path: Path, expected: pd.DataFrame) -> None:
    """Once with each column's type given, and once with the types that reel finds."""
    numeric = {name: expected[name].dtype.kind in "if" for name in expected}
    kinds = [("i64" if expected[n].dtype.kind == "i" else "f64") if numeric[n] else "label" for n in expected]
    keys = [name if isinstance(name, str) else f"#{name}" for name in expected]
    typed = pd.DataFrame(dump("csv", path, *(f"{kind}:{key}" for kind, key in zip(kinds, keys))))
    found = pd.DataFrame(dump("csv", path))
    assert list(typed) == list(found) == [str(name) for name in expected], path
    for name in expected:
        column, message = expected[name], f"{path}: {name}"
        if numeric[name]:
            np.testing.assert_array_equal(typed[str(name)], column.fillna(-1), message)
            rounded = column.astype(np.float32) if column.dtype.kind == "f" else column
            np.testing.assert_array_equal(found[str(name)], rounded, message)
            assert found[str(name)].dtype.kind == column.dtype.kind, message
        else:
            np.testing.assert_array_equal(typed[str(name)], pd.Categorical(column).codes, message)
            words = column.dropna() == "Yes" if set(column) == {"Yes", "No"} else column.dropna()
            np.testing.assert_array_equal(found[str(name)][column.notna()], words, message)


def check_written_by_pandas(folder: Path) -> None:
    random, rows = np.random.default_rng(0), 500
    table = pd.DataFrame({"count": random.integers(-(2**62), 2**62, rows), "size": random.lognormal(0, 9, rows)})
    table["price"] = np.where(random.random(rows) < 0.1, np.nan, random.normal(0, 50, rows).round(3))
    table["note, long"] = random.choice(["a,b", "c;d", 'say "e"', "f\ng", "h\ti|j", "é"], rows)
    forms: dict[str, dict[str, Any]] = {
        "plain.csv": {},
        "excel.csv": {"sep": ";", "decimal": ",", "encoding": "utf-8-sig", "lineterminator": "\r\n"},
        "quoted.tsv.gz": {"sep": "\t", "quoting": csv.QUOTE_ALL, "na_rep": "NA"},
        "piped.txt": {"sep": "|", "na_rep": "null"},
    }
    for name, options in forms.items():
        table.to_csv(folder / name, index=False, **options)
        compare_with_pandas(folder / name, table)
    np.savetxt(folder / "numpy.csv", table[["size", "price"]], delimiter=",", header="size,price")
    compare_with_pandas(folder / "numpy.csv", table[["size", "price"]])


def check_real_files(data: Path) -> None:
    iris, wine, penguins = (data / "csv" / f"{name}.csv" for name in ("iris", "winequality-red", "penguins_raw"))
    compare_with_pandas(iris, pd.read_csv(iris, header=None, float_precision="round_trip"))
    compare_with_pandas(wine, pd.read_csv(wine, sep=";", float_precision="round_trip"))
    compare_with_pandas(penguins, pd.read_csv(penguins, float_precision="round_trip"))

    ours = pd.DataFrame(dump("csv", wine)).to_numpy()
    np.testing.assert_array_equal(ours, np.loadtxt(wine, np.float32, delimiter=";", skiprows=1))
    rows = tf.data.experimental.CsvDataset(str(wine), [tf.float32] * 12, header=True, field_delim=";")
    np.testing.assert_array_equal(ours, np.stack(next(iter(rows.batch(2000))), 1))

    for path in (data / "text" / "tinyshakespeare.txt", iris):
        lines = next(iter(tf.data.TextLineDataset(str(path)).batch(100_000))).numpy()
        assert dump("lines", path) == [line.decode() for line in lines], path


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        check_written_by_pandas(Path(folder))
    data = os.environ.get("REEL_TEST_DATA")
    if not data or not all((Path(data) / name).is_dir() for name in ("csv", "text")):
        print("needs the folders csv and text in REEL_TEST_DATA")
        return 1 if os.environ.get("REEL_REQUIRE_DATA") == "1" else SKIPPED
    check_real_files(Path(data))
    return 0


if __name__ == "__main__":
    sys.exit(main())
