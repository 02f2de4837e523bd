"""Holds the TFRecord reader and writer to TensorFlow's: check.py PROGRAM generated|real"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

PROGRAM, PART = sys.argv[1:]
DATA = Path(os.environ.get("REEL_TEST_DATA", "/nonexistent")) / "tfrecord"
if PART == "real" and not DATA.is_dir():
    print("needs the folder tfrecord in REEL_TEST_DATA")
    sys.exit(1 if os.environ.get("REEL_REQUIRE_DATA") == "1" else 77)

import tensorflow as tf  # noqa: E402

SUFFIXES = {"": "", "GZIP": ".gz", "ZLIB": ".ZLIB"}
KINDS = {
    "int64": tf.io.FixedLenFeature([], tf.int64, -1),
    "float": tf.io.FixedLenFeature([], tf.float32, 0.1),
    "bytes": tf.io.FixedLenFeature([], tf.string, "none"),
    "int64s": tf.io.FixedLenSequenceFeature([], tf.int64, allow_missing=True),
    "floats": tf.io.FixedLenSequenceFeature([], tf.float32, allow_missing=True),
}


def printed(values):
    """As copy.cpp prints a tensor."""
    array = np.frombuffer(values, np.uint8) if isinstance(values, bytes) else np.asarray(values)
    dtype = {"uint8": "u8", "int64": "i64", "float32": "f32"}[array.dtype.name]
    return [dtype, list(array.shape), *(array.view(np.uint32) if dtype == "f32" else array).ravel().tolist()]


def every_feature(record):
    """By the protobuf library."""
    result = {}
    for name, feature in tf.train.Example.FromString(record).features.feature.items():
        kind, strings = feature.WhichOneof("kind"), feature.bytes_list.value
        if kind in ("int64_list", "float_list"):
            result[name] = np.array(getattr(feature, kind).value, np.int64 if kind == "int64_list" else np.float32)
        elif len(strings) == 1:
            result[name] = strings[0]
        elif kind:
            width = max(map(len, strings), default=0)
            padded = b"".join(text.ljust(width, b"\0") for text in strings)
            result[name] = np.frombuffer(padded, np.uint8).reshape(len(strings), width)
            result[name + ":lengths"] = np.array([len(text) for text in strings], np.int64)
    return {name: printed(values) for name, values in result.items()}


def chosen_features(records, kinds):
    features = {name: KINDS[kind] for name, kind in kinds.items()}
    parsed = records.map(lambda record: tf.io.parse_single_example(record, features))
    return [{name: printed(values) for name, values in row.items()} for row in parsed.as_numpy_iterator()]


def copy(source, target, kinds):
    arguments = [word for pair in kinds.items() for word in pair]
    output = subprocess.run([PROGRAM, source, target, *arguments], check=True, stdout=subprocess.PIPE).stdout
    return [json.loads(line) for line in output.splitlines()]


def check(source, compression, kinds, scratch):
    records = tf.data.TFRecordDataset(str(source), compression)
    everything = [every_feature(record) for record in records.as_numpy_iterator()]
    assert everything
    for written, suffix in SUFFIXES.items():
        target = scratch / f"copy{suffix}"
        assert copy(source, target, {}) == everything, f"reading {source}"
        copied = tf.data.TFRecordDataset(str(target), written)
        assert [every_feature(record) for record in copied.as_numpy_iterator()] == everything, f"writing {target}"
    if kinds:
        chosen = chosen_features(records, kinds)
        assert chosen_features(copied, kinds) == chosen, f"parsing the copy of {source}"
        assert copy(source, target, kinds) == chosen, f"parsing {source}"


def random_example(random):
    def integers(count):
        values = random.integers(-(2**63), 2**63, count) >> random.integers(0, 64, count)
        return {"int64_list": {"value": values.tolist()}}

    def floats(count):
        values = random.choice([*random.normal(size=8), 0.0, -0.0, np.inf, np.nan, 3e38], count)
        return {"float_list": {"value": values.tolist()}}

    def strings(count):
        return {"bytes_list": {"value": [random.bytes(random.choice([0, 1, 5, 200, 900])) for _ in range(count)]}}

    features = {"int64": integers(1), "float": floats(1), "bytes": strings(1), "größe/x": strings(random.integers(4))}
    features |= {"int64s": integers(random.integers(40)), "floats": floats(random.integers(40)), "unset": {}}
    kept = {name: feature for name, feature in features.items() if random.random() < 0.8}
    return tf.train.Example(features={"feature": {**kept, "": integers(2)}}).SerializeToString()


def field(number, content):
    assert len(content) < 128
    return bytes([number << 3 | 2, len(content)]) + content


def unusual_examples():
    """Encodings that protobuf takes but does not write."""
    unknown = b"\x78\x05\x7d1234\x7912345678\x7a\x01x\x7b\x08\x01\x7c"
    ints, floats = field(3, b"\x08\x07" + unknown + field(1, b"\x01\x02")), field(2, b"\x0d\x00\x00\x80\x3f" * 2)
    key = field(1, b"k")
    for feature in (ints, floats, ints + ints, ints + floats, floats + ints + unknown):
        yield unknown + field(1, field(1, field(2, feature) + key))
    yield field(1, field(1, field(1, b"old") + field(2, ints) + key + field(2, ints)) + unknown)


def check_generated(scratch):
    random = np.random.default_rng(0)
    records = [random_example(random) for _ in range(100)]
    records += [records[i] + records[i + 1] for i in range(20)]
    for compression in SUFFIXES:
        for name, contents, kinds in (("usual", records, KINDS), ("unusual", unusual_examples(), {})):
            with tf.io.TFRecordWriter(str(scratch / name), compression) as writer:
                for record in contents:
                    writer.write(record)
            check(scratch / name, compression, {kind: kind for kind in kinds}, scratch)


def check_real(scratch):
    measures = ("culmen_length_mm", "culmen_depth_mm", "flipper_length_mm", "body_mass_g")
    penguins = {"species": "int64", **dict.fromkeys(measures, "float")}
    check(DATA / "penguin_train.tfrecord.gz", "GZIP", penguins, scratch)
    check(DATA / "cifar10_test.tfrecord", "", {"image": "bytes", "label": "int64"}, scratch)


with tempfile.TemporaryDirectory() as folder:
    (check_real if PART == "real" else check_generated)(Path(folder))
