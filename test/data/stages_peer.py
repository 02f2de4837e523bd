"""Runs seeded random pipelines in tf.data and in run_stages.cpp, and compares their elements."""

import random
import subprocess
import sys

import tensorflow as tf

Dataset = tf.data.Dataset
UNKNOWN = -2


def flat(x):
    return tf.reshape(x, [-1])


def total(x):
    return tf.reduce_sum(x, 0, keepdims=True)


def stages(d, a, b, c, flag):
    def copies(x):
        return Dataset.from_tensors(x).repeat(tf.reduce_sum(x) % (c + 2))

    return {
        "take": lambda: d.take(3 * a - 4),
        "skip": lambda: d.skip(a - 2),
        "shard": lambda: d.shard(a, b % a),
        "repeat": lambda: d.repeat(a - 1),
        "filter": lambda: d.filter(lambda x: tf.reduce_sum(x) % (a + 1) != 0),
        "grow": lambda: d.map(lambda x: tf.range(tf.reduce_sum(x) % (a + 3)) + 1),
        "batch": lambda: d.map(total).batch(a, flag).map(flat),
        "padded_batch": lambda: d.padded_batch(a, [None], tf.constant(b, tf.int64), flag).map(flat),
        "unbatch": lambda: d.unbatch().map(flat),
        "window": lambda: d.map(total).window(a, b, c, flag).flat_map(lambda w: w.batch(a)).map(flat),
        "flat_map": lambda: d.flat_map(copies),
        "interleave": lambda: d.interleave(copies, a, b),
        "concatenate": lambda: d.concatenate(d.take(a)),
        "enumerate": lambda: d.enumerate(a).map(lambda i, x: i + x),
        "zip": lambda: Dataset.zip(d, Dataset.range(5 * a)).map(lambda x, i: x * i),
        "cache": lambda: d.cache().repeat(2),
        "bucket": lambda: d.bucket_by_sequence_length(
            lambda x: tf.shape(x)[0], [a, a + b], [c, 2, 3], [None], drop_remainder=flag
        ).map(flat),
    }


def main():
    draw = random.Random(4)
    names = list(stages(None, 0, 0, 0, False))
    lines, expected = [], []
    for trial in range(12 * len(names)):
        count = draw.randrange(25)
        line, dataset = [count], Dataset.range(count).batch(1)
        for name in [
            draw.choice(["grow", *names]),
            draw.choice(["grow", draw.choice(names)]),
            names[trial % len(names)],
        ]:
            a, b, c, flag = *(draw.randint(1, 4) for _ in range(3)), draw.randrange(2)
            line += [name, a, b, c, flag]
            dataset = stages(dataset, a, b, c, bool(flag))[name]()
        lines.append(" ".join(map(str, line)))
        expected.append([x.tolist() for x in dataset.as_numpy_iterator()])
    output = subprocess.check_output(sys.argv[1], input="\n".join(lines), text=True).splitlines()
    assert len(output) == len(lines)
    for line, wanted, found in zip(lines, expected, output):
        cardinality, *elements = found.split(";")
        assert [list(map(int, x.split())) for x in elements] == wanted, (line, wanted, found)
        assert int(cardinality) in (UNKNOWN, len(wanted)), (line, found)


if __name__ == "__main__":
    main()
