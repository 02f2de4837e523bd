"""Reads reel's runs through TensorBoard, with each of its two loaders. Usage: check.py WRITE_RUNS"""

from __future__ import annotations

import contextlib
import io
import json
import math
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
import urllib.parse
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf import text_format
from PIL import Image
from tensorboard.compat.proto.graph_pb2 import GraphDef

ENDINGS = ("return", "throw", "exit", "kill", "static", "fork")
SERVE = Path(__file__).with_name("serve.py")


def wait_until(condition: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + 90
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)
    return result


def write_runs(program: str, logdir: Path) -> None:
    def write(run: str, scene: str) -> subprocess.CompletedProcess[str]:
        result = subprocess.run([program, logdir / run, scene], capture_output=True, text=True, timeout=60, check=False)
        assert result.returncode == (-signal.SIGABRT if scene == "throw" else 0), result.stderr
        return result

    (notice,) = write("kinds", "kinds").stderr.splitlines()
    assert '"odd" has 2 NaN or infinite values' in notice
    for scene in ("first", "again", "evaluate"):
        write("resumed", scene)
    assert len(list((logdir / "resumed").iterdir())) == 3
    write("roll-back", "roll-back")
    assert "nothing catches this" in write("throw", "throw").stderr
    assert "parent process" in write("fork", "fork").stdout
    for scene in ("return", "exit", "static", "traced"):
        write(scene, scene)

    def size_of(run: str) -> int:
        return sum(file.stat().st_size for file in logdir.glob(f"{run}/*"))

    with subprocess.Popen([program, logdir / "kill", "kill"]) as idle:
        try:
            wait_until(lambda: size_of("kill") == size_of("return"))
        finally:
            idle.kill()


class Board:
    def __init__(self, address: str, *, fast: bool) -> None:
        self.address, self.fast = address, fast
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def bytes(self, route: str, **query: str) -> Any:
        with self.opener.open(f"{self.address}/data/{route}?{urllib.parse.urlencode(query)}", timeout=60) as reply:
            return reply.read()

    def get(self, route: str, **query: str) -> Any:
        return json.loads(self.bytes(f"plugin/{route}", **query))

    def curve(self, run: str, tag: str) -> list[tuple[int, float]]:
        return [(step, float(value)) for _, step, value in self.get("scalars/scalars", run=run, tag=tag)]

    def histograms(self, run: str, tag: str) -> list[tuple[int, Any]]:
        return [(step, buckets) for _, step, buckets in self.get("histograms/histograms", run=run, tag=tag)]

    def pixels(self, route: str, **query: str) -> Any:
        return np.array(Image.open(io.BytesIO(self.bytes(f"plugin/{route}", **query))))


@contextlib.contextmanager
def tensorboard(logdir: Path, *, fast: bool) -> Iterator[Board]:
    options = ["--load_fast=true", "--extra_data_server_flags=--checksum"] if fast else ["--load_fast=false"]
    command = [sys.executable, SERVE, f"--logdir={logdir}", "--host=127.0.0.1", "--port=0"]
    with tempfile.TemporaryDirectory() as scratch, Path(scratch, "output").open("w") as sink:
        output, variables = Path(sink.name), {**os.environ, "TMPDIR": scratch}
        with subprocess.Popen([*command, *options], stdout=sink, stderr=sink, env=variables) as server:

            def address() -> Any:
                assert server.poll() is None, "TensorBoard has ended"
                return re.search(r"http://127\.0\.0\.1:\d+", output.read_text())

            try:
                board = Board(wait_until(address)[0], fast=fast)
                assert ("Grpc" in board.bytes("environment").decode()) == fast
                yield board
            except BaseException:
                print(output.read_text())
                raise
            finally:
                server.terminate()


def check_scalars(board: Board) -> None:
    assert set(board.get("scalars/tags")["kinds"]) == {"train/loss", "unnamed", 'é λ/..:"<b>', "a%0Ab%FF"}
    assert str(board.curve("kinds", "train/loss")) == str(list(enumerate([0.0, -1.5, math.nan, math.inf, 0.25])))
    assert board.curve("kinds", 'é λ/..:"<b>') == [(0, 1)]
    for run in ENDINGS:
        assert board.curve(run, "x") == [(0, 0), (1, 1), (2, 2)], run


def check_histograms(board: Board) -> None:
    (_, odd), equal = board.histograms("kinds", "odd")
    assert (odd[0][0], odd[-1][1], sum(count for _, _, count in odd)) == (1, 3, 2)
    assert equal == (2, [[5, 5, 2]])
    ((step, buckets),) = board.histograms("kinds", "train/loss/histogram")
    lefts, rights, counts = np.array(buckets).T
    squares = np.arange(4000) ** 2
    assert step == 7 and (lefts[0], rights[-1]) == (0, squares[-1])
    assert np.array_equal(counts, np.histogram(squares, [0, *rights])[0])
    ((_, _, quantiles),) = board.get("distributions/distributions", run="kinds", tag="train/loss/histogram")
    assert all(np.isclose(value, np.quantile(squares, share / 1e4), 0.02, 2e4) for share, value in quantiles)


RGB = np.arange(90).reshape(3, 5, 6)


def grid_of(images: Any, gap: int) -> Any:
    first, second, third = (np.pad(image, ((0, gap), (0, gap))) for image in images)
    return np.pad(np.block([[first, second], [third, 0 * third]]), ((gap, 0), (gap, 0)))


def check_images(board: Board) -> None:
    for tag, expected in {
        "u8": RGB.transpose(1, 2, 0),
        "last": RGB.transpose(1, 2, 0),
        "clamped": [[0, 64], [255, 0]],
        "normalized": [[0, 51], [255, 255]],
        "rgba": np.arange(16).reshape(4, 2, 2).transpose(1, 2, 0),
        "grid": grid_of(RGB, 1),
    }.items():
        (entry,) = board.get("images/images", run="kinds", tag=tag)
        pixels = board.pixels("images/individualImage", **dict(urllib.parse.parse_qsl(entry["query"])))
        assert entry["step"] == 1 and np.array_equal(pixels, expected), tag


def check_text(board: Board) -> None:
    (entry,) = board.get("text/text", run="kinds", tag="note")
    assert (entry["step"], entry["text"]) == (3, "<p><strong>bold</strong> é</p>\n<p>next %FF</p>")


def check_hparams(board: Board) -> None:
    request = {"allowedStatuses": ["STATUS_UNKNOWN"], "sliceSize": 10}
    (group,) = board.get("hparams/session_groups", request=json.dumps(request))["sessionGroups"]
    assert group["hparams"] == {"lr": 0.125, "layers": 3, "optimizer": "adam", "shuffle": False, "clip": "inf"}
    assert {value["name"]["tag"]: value["value"] for value in group["metricValues"]}["train/loss"] == 0.25


def check_embeddings(board: Board) -> None:
    words, numbers = board.get("projector/info", run="kinds")["embeddings"]
    assert (words["tensorName"], words["tensorShape"]) == ('../"words":4', [3, 2])
    assert words["sprite"]["singleImageDim"] == [6, 5]
    for entry, labels in ((words, 'label\tclass\na%09b\t0\n""\t1\né\t2\n'), (numbers, "0\n1\n2\n")):
        query = {"run": "kinds", "name": entry["tensorName"]}
        points = np.frombuffer(board.bytes("plugin/projector/tensor", **query), np.float32)
        assert np.array_equal(points, np.arange(6, dtype=np.float32) / 3)
        assert board.bytes("plugin/projector/metadata", **query).decode() == labels
    sprite = board.pixels("projector/sprite_image", run="kinds", name=words["tensorName"])
    assert np.array_equal(sprite, grid_of(RGB, 0))


def check_trace(board: Board) -> None:
    assert board.curve("traced", "net: é/train/input") == [(0, 0), (1, 0.5), (2, 1)]
    graph = text_format.Parse(board.bytes("plugin/graphs/graph", run="traced"), GraphDef())
    nodes = {node.name.removeprefix("net_ é/"): node for node in graph.node}
    assert len(nodes) == len(graph.node)

    def shapes_into(name: str) -> list[list[int]]:
        sources = (source.removeprefix("net_ é/").partition(":") for source in nodes[name].input if source[0] != "^")
        shapes = (nodes[source].attr["_output_shapes"].list.shape[int(port or 0)] for source, _, port in sources)
        return [[dim.size for dim in shape.dim] for shape in shapes]

    edges = {name: shapes_into(name) for name in nodes}
    assert nodes["x"].op == "Placeholder" and edges["0/linear"] == [[4, 3], [2, 3], [2]]
    for call in ("shrink", "shrink_1"):
        assert edges[f"{call}/while_loop/body/div"] == [[4, 2], []]
        assert nodes[f"{call}/while_loop/value0"].input[1].endswith(f"{call}/while_loop/body/output0")
    assert edges["cond/then/sum"] == [[4, 2]] and "cond/else/mul" in nodes
    assert any(name.startswith("train/gradients/") for name in nodes)
    assert len(nodes["train/SGD"].input) == 2


def check_resume(board: Board) -> None:
    spliced = [(step, 1 if step < 5 else 2) for step in range(8)]
    assert board.curve("resumed", "loss") == board.curve("roll-back", "loss") == spliced
    assert board.curve("resumed", "accuracy") == spliced[1::2]
    assert (board.curve("resumed", "size"), board.curve("resumed", "test")) == ([(0, 2)], [(0, 3)])
    assert [(step, buckets[0][0]) for step, buckets in board.histograms("resumed", "w")] == spliced
    assert [entry["step"] for entry in board.get("images/images", run="resumed", tag="x")] == list(range(8))
    assert [entry["text"] for entry in board.get("text/text", run="resumed", tag="note")] == ["<p>2</p>"]
    # The fast loader keeps a tag's old points until the tag is written again.
    assert [step for step, _ in board.curve("roll-back", "accuracy")] == ([1, 3, 5, 7, 9] if board.fast else [1, 3])


def passes(check: Callable[[Board], None], board: Board) -> None:
    """TensorBoard answers while it is still loading, so a check gets some time to come true."""
    deadline = time.monotonic() + 20
    while time.monotonic() < deadline:
        with contextlib.suppress(AssertionError, OSError, KeyError, ValueError):
            return check(board)
        time.sleep(0.2)
    return check(board)


def main() -> None:
    with tempfile.TemporaryDirectory() as logdir:
        write_runs(sys.argv[1], Path(logdir))
        for fast in (False, True):
            with tensorboard(Path(logdir), fast=fast) as board:
                for check in CHECKS:
                    passes(check, board)
                    print("fast loader:" if fast else "Python loader:", check.__name__)


CHECKS = (
    check_scalars,
    check_histograms,
    check_images,
    check_text,
    check_hparams,
    check_embeddings,
    check_trace,
    check_resume,
)

if __name__ == "__main__":
    main()
