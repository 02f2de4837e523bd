"""tf.data on TFRecord files of small tabular records and of 3 KB images; prints samples per second."""

import argparse
import json
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

BATCH = 256
MEASURES = [f"measure_{i}" for i in range(11)]
Tensors = dict[str, Any]


def integer(value: int) -> Any:
    return tf.train.Feature(int64_list=tf.train.Int64List(value=[value]))


def wines(data: Path) -> Iterator[Tensors]:
    for *measures, quality in np.loadtxt(next((data / "csv").glob("*wine*")), delimiter=";", skiprows=1):
        floats = [tf.train.Feature(float_list=tf.train.FloatList(value=[value])) for value in measures]
        yield {"quality": integer(int(quality)), **dict(zip(MEASURES, floats))}


def images(data: Path) -> Iterator[Tensors]:
    for path in sorted((data / "cifar10").glob("data_batch_*.bin")):
        for record in np.fromfile(path, np.uint8).reshape(-1, 3073):
            image = tf.train.Feature(bytes_list=tf.train.BytesList(value=[record[1:].tobytes()]))
            yield {"image": image, "label": integer(int(record[0]))}


def make_file(path: Path, rows: Iterator[Tensors], count: int) -> str:
    """The rows over and over, up to `count` records."""
    if not path.exists():
        records = [tf.train.Example(features=tf.train.Features(feature=row)).SerializeToString() for row in rows]
        partial = path.with_suffix(".partial")
        with tf.io.TFRecordWriter(str(partial)) as writer:
            for i in range(count):
                writer.write(records[i % len(records)])
        partial.rename(path)
    return str(path)


def parse_wines(records: Any) -> Any:
    measures = {name: tf.io.FixedLenFeature([], tf.float32) for name in MEASURES}
    parsed = tf.io.parse_example(records, {"quality": tf.io.FixedLenFeature([], tf.int64), **measures})
    return parsed["quality"], *(parsed[name] for name in MEASURES)


def parse_images(records: Any) -> Any:
    features = {"image": tf.io.FixedLenFeature([], tf.string), "label": tf.io.FixedLenFeature([], tf.int64)}
    parsed = tf.io.parse_example(records, features)
    return parsed["label"], tf.reshape(tf.io.decode_raw(parsed["image"], tf.uint8), [-1, 3, 32, 32])


def rate(batches: Any) -> float:
    rates = []
    for _ in range(6):
        start = time.perf_counter()
        rates.append(sum(len(batch[0]) for batch in batches) / (time.perf_counter() - start))
    return statistics.median(rates[1:])


def report(name: str, path: str, parse: Callable[[Any], Any]) -> None:
    batches, auto = tf.data.TFRecordDataset(path).batch(BATCH), tf.data.AUTOTUNE
    forms = [batches.map(parse), batches.map(parse).prefetch(auto), batches.map(parse, auto).prefetch(auto)]
    print(json.dumps({"peer": "tf.data", "pipeline": name, "samples_per_s": round(max(map(rate, forms)))}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--scratch", type=Path, required=True)
    args = parser.parse_args()
    args.scratch.mkdir(parents=True, exist_ok=True)
    report("tfrecord", make_file(args.scratch / "wine.tfrecord", wines(args.data), 200_000), parse_wines)
    report("tfrecord-images", make_file(args.scratch / "cifar.tfrecord", images(args.data), 40_000), parse_images)


if __name__ == "__main__":
    main()
