"""The command under mpirun, which is the second argument."""

from __future__ import annotations

import csv
import os
import re
import signal
import struct
import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from typing import Any

from command import CROSS_ENTROPY, PROGRAM, Case, main

MPIRUN = [sys.argv.pop(2), "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
MPIRUN += ["--mca", "pml", "ob1", "--mca", "btl", "self,sm"]


def command_on(ranks: int, command: str, *changes: str) -> list[str]:
    launcher = [*MPIRUN, "-n", str(ranks)] if ranks > 1 else []
    return [*launcher, PROGRAM, command, "spec.yml", *(word for change in changes for word in ("--set", change))]


def run(ranks: int, command: str, *changes: str) -> str:
    result = subprocess.run(
        command_on(ranks, command, *changes), stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result
    return result.stdout


def numbers_in(path: str) -> tuple[float, ...]:
    saved = Path(path).read_bytes()
    values = saved[8 + int.from_bytes(saved[:8], "little") :]
    return struct.unpack(f"<{len(values) // 4}f", values)


def distance(first: tuple[float, ...], second: tuple[float, ...]) -> float:
    return max(abs(a - b) for a, b in zip(first, second))


class Ranks(Case):
    def setUp(self) -> None:
        super().setUp()
        # The last batch of each has one sample, so some ranks have none.
        held_out = {"data": self.digits("test", 33)}
        self.spec: dict[str, Any] = {
            "model": [{"input": "images"}, "flatten", {"dense": 10}, {"activation": "softmax"}, {"output": "labels"}],
            "loss": CROSS_ENTROPY,
            "train": {
                "data": self.digits("train", 97),
                "provider": {"batch_size": 16},
                "epochs": 3,
                "weights": {"last": "last.w"},
                "optimizer": {"name": "sgd", "momentum": 0.5, "clip": {"norm": 1}},
            },
            "validate": {**held_out, "weights": "best.w"},
            "test": held_out,
            "evaluate": {**held_out, "destination": "results.csv", "hooks": ["mnist"]},
        }
        self.write(self.spec)

    def test_three_ranks_do_what_one_process_does(self) -> None:
        def results(ranks: int) -> tuple[list[str], list[float]]:
            text = re.sub(r"\S+ samples/s", "", run(ranks, "train", f"train.log=log{ranks}"))
            text += run(ranks, "test") + run(ranks, "evaluate")
            text += "\n".join(" ".join(row) for row in csv.reader(Path("results.csv").read_text().splitlines()))
            parts = re.split(r"(\d+\.\d+(?:e-\d+)?)", text)
            return parts[::2], list(map(float, parts[1::2]))

        words, numbers = results(1)
        weights = numbers_in("last.w")
        shared_words, shared_numbers = results(3)
        assert shared_words == words and "on 33 samples" in "".join(words)
        assert distance(tuple(shared_numbers), tuple(numbers)) < 2e-4
        assert distance(numbers_in("last.w"), weights) < 1e-5
        [events] = Path("log3").glob("*tfevents*")
        assert events.read_bytes().count(b"batch/loss") == 21
        assert run(2, "build") == run(1, "build")

    def test_a_signal_to_one_rank_stops_all(self) -> None:
        self.spec["model"][2:2] = [{"dense": 16}, "batch_normalization", {"dropout": 0.1}]
        self.spec["train"]["epochs"] = 150
        self.write(self.spec)
        run(2, "train")
        whole = Path("last.w").read_bytes()
        for resuming in (2, 3, 1):
            self.stop_early(through_mpirun=resuming == 3)
            output = run(resuming, "train")
            assert output.startswith("Going on from spec.checkpoint") and "Epoch 150/150" in output
            assert (Path("last.w").read_bytes() == whole) == (resuming == 2)

    def stop_early(self, *, through_mpirun: bool) -> None:
        command = command_on(2, "train")
        command[command.index(PROGRAM) : command.index(PROGRAM)] = [
            "sh",
            "-c",
            'echo $$ >$PMIX_RANK.pid; exec "$@"',
            "sh",
        ]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as job:
            assert job.stdout is not None
            next(line for line in job.stdout if line.startswith("Epoch"))
            if through_mpirun:
                job.send_signal(signal.SIGUSR1)
            else:
                os.kill(int(Path("1.pid").read_text()), signal.SIGTERM)
            assert job.stdout.read().count("goes on from spec.checkpoint") == 1
            assert job.wait() == 130

    def test_all_ranks_go_by_one_clock(self) -> None:
        timed = ("train.stop_when={elapsed: 0.004}", "train.checkpoint={minutes: 0.0005, validation: 1}")
        assert "Epoch 1:" in run(3, "train", "train.epochs=null", *timed)
        assert Path("last.w").exists() and Path("spec.checkpoint").exists()

    def test_a_host_downloads_once(self) -> None:
        requests: list[str] = []

        class Handler(SimpleHTTPRequestHandler):
            def log_message(self, *_: Any) -> None:
                requests.append(self.path)

        server = HTTPServer(("127.0.0.1", 0), partial(Handler, directory=os.getcwd()))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        os.environ["no_proxy"] = "*"
        url = f"http://127.0.0.1:{server.server_port}/train-images"
        self.spec["train"]["data"][0]["mnist"]["images"] = {"url": url, "path": "fetched"}
        self.write(self.spec)
        try:
            run(3, "train")
        except AssertionError as error:
            if "without libcurl" in str(error):
                self.skipTest("built without libcurl")
            raise
        assert requests == ["/train-images"]


if __name__ == "__main__":
    main()
