"""Shards, metrics, logs and checkpoints of several ranks, against one process that knows nothing of them."""

from __future__ import annotations

import ast
import math
import os
import re
import signal
import subprocess
import time
from pathlib import Path
from typing import Any

from launch import PROGRAM, InScratch, main, on_ranks, output_of


def seen_by(ranks: int, *arguments: object) -> list[str]:
    output_of(on_ranks(ranks, *arguments))
    return [Path(f"{rank}.txt").read_text() for rank in range(max(ranks, 1))]


def values_seen_by(ranks: int, *arguments: object) -> list[Any]:
    return [ast.literal_eval(f"[{text}]") for text in seen_by(ranks, *arguments)]


def side_by_side(ranks: list[list[list[int]]]) -> list[list[int]]:
    """The whole batches. All ranks must have equally many, and nearly equal parts."""
    assert len({len(batches) for batches in ranks}) == 1
    for parts in zip(*ranks):
        assert max(map(len, parts)) == len(parts[0]) <= min(map(len, parts)) + 1
    return [[sample for part in parts for sample in part] for parts in zip(*ranks)]


def train(ranks: int, last: int, kind: str = "sharded") -> dict[str, Any]:
    reports = [values[0] for values in values_seen_by(ranks, "train", kind, last, last)]
    assert len({(report["first"], *report["seen"], report["mean"]) for report in reports}) == 1
    assert len({report["seed"] for report in reports}) == len(reports)
    return {**reports[0], "batches": side_by_side([report["batches"] for report in reports])}


class Sharding(InScratch):
    def test_the_ranks_together_see_what_one_process_does(self) -> None:
        [whole] = values_seen_by(0, "passes", "plain")
        epochs = {(name, epoch): batches for name, epoch, batches, _ in whole}
        assert epochs["nine", 0] == [[0, 1, 2, 3], [4, 5, 6, 7], [8]]
        assert epochs["lazy shuffled", 0] != epochs["lazy shuffled", 1]
        for count in (0, 2, 5):
            for (name, _, batches, _), *ranks in zip(whole, *values_seen_by(count, "passes", "sharded")):
                assert side_by_side([own for _, _, own, _ in ranks]) == batches, (name, count)
                for _, _, own, decoded in ranks if name.startswith("lazy") else []:
                    assert decoded == sum(max(len(part), 1) for part in own), (name, count)

    def test_a_rank_without_rows_changes_nothing(self) -> None:
        [alone], (first, second) = values_seen_by(0, "no-rows"), values_seen_by(2, "no-rows")
        assert first == second and len(first) == len(alone) == 12
        assert all(math.isclose(a, b, rel_tol=1e-4) for a, b in zip(alone, first)), (alone, first)

    def test_no_draw_comes_twice(self) -> None:
        draws = [draw for batches in values_seen_by(2, "draws") for batch in batches for draw in batch]
        assert len(set(draws)) == len(draws) == 64

    def test_the_same_ranks_resume_with_the_same_bits(self) -> None:
        whole, weights = train(2, 11), Path("weights").read_bytes()
        Path("run").unlink()
        train(2, 6)
        # As on hosts that share no files.
        Path("elsewhere").mkdir()
        arguments = ["train", "sharded", "11", "11"]
        output_of([*on_ranks(1, *arguments), ":", "-n", "1", "--wdir", "elsewhere", PROGRAM, *arguments])
        assert Path("weights").read_bytes() == weights
        assert ast.literal_eval(Path("elsewhere/1.txt").read_text())["seen"] == whole["seen"]
        assert sorted(os.listdir("elsewhere")) == ["1.pid", "1.txt"]

    def test_other_numbers_of_ranks_lose_and_repeat_no_sample(self) -> None:
        whole = train(0, 12, "plain")
        assert whole["seen"] == [3] * 25 and whole["mean"] == 12
        # The second begins with a checkpoint of a program that does not shard.
        for first in ((2, 2, "sharded"), (0, 2, "plain")):
            Path("run").unlink()
            parts = [train(*first), train(3, 5), train(0, 7), train(2, 12)]
            assert [batch for part in parts for batch in part["batches"]] == whole["batches"]
            assert (parts[-1]["seen"], parts[-1]["mean"]) == (whole["seen"], whole["mean"])

    def test_the_checkpoint_is_whole_after_a_kill(self) -> None:
        for victim in (0, 1):
            with subprocess.Popen(
                on_ranks(2, "train", "sharded", 10**9, 1), stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
            ) as job:
                while not Path("run").exists() and job.poll() is None:
                    time.sleep(0.01)
                time.sleep(0.1)
                os.kill(int(Path(f"{victim}.pid").read_text()), signal.SIGKILL)
                assert f"rank {victim}" in job.communicate()[1] and job.returncode != 0
            steps = train(0, 1)["first"]
            train(2, steps + 3)
            resumed = Path("weights").read_bytes()
            Path("run").unlink()
            train(2, steps + 3)
            assert Path("weights").read_bytes() == resumed
            Path("run").unlink()

    def test_rank_0_alone_logs_and_saves(self) -> None:
        early = "load_graph: rank 0 may still be writing graph; call barrier() on all ranks after io::save"
        assert seen_by(2, "files") == ["", f"{early}[0,1,2,],[3,4,],"]
        [events] = Path("log").glob("*tfevents*")
        assert [events.read_bytes().count(tag) for tag in (b"traced", b"eager")] == [1, 1]
        assert Path("log/projector_config.pbtxt").read_text().count("tensor_name") == 1
        assert b"[1, 1]" in Path("shared").read_bytes() and b"[2, 1]" not in Path("graph").read_bytes()
        assert b"[2, 1]" in Path("own").read_bytes()
        assert len(list(Path("own-log").glob("*tfevents*"))) == 1

    def test_mistakes_are_errors_on_all_ranks(self) -> None:
        expected = [
            "prefetch: distributed::shard must be the last stage",
            "not inside flat_map",
            "the elements must be batches",
            "has no row for each of the 4 samples",
            r"rank 0 has range\(0, 8, 1\).* rank 1 has range\(0, 9, 1\)",
            "rank 1 has other tensors",
            "save: missing/run",
            "load: missing/run",
            "rank 1 is at barrier, but rank 0 is at Checkpoint::save",
        ]
        for text in seen_by(2, "refusals"):
            assert len(text.splitlines()) == len(expected), text
            for pattern, line in zip(expected, text.splitlines()):
                assert re.search(pattern, line), line


if __name__ == "__main__":
    main()
