"""Times reel's input pipelines and readers against tf.data and PyTorch's DataLoader; ./dev bench-data runs this."""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

HERE = Path(__file__).resolve().parent
READERS = ("csv", "tfrecord", "images")
GROUPS = ("pipelines", *READERS)
Rates = Mapping[str, Mapping[str, Sequence[float]]]  # pipeline -> contestant -> samples a second in each round


def parse_options(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench-data", description="Time input pipelines against tf.data.")
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"{', '.join(GROUPS)} (default: all)")
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="holds mnist/, cifar10/ and the like")
    parser.add_argument("--rounds", type=int, default=3, metavar="N", help="default: 3")
    options = parser.parse_intermixed_args(arguments)
    if options.rounds < 1 or not set(options.groups) <= set(GROUPS):
        parser.error(f"--rounds must be positive, and the groups among {', '.join(GROUPS)}")
    options.groups = options.groups or GROUPS
    return options


def program_of(group: str) -> str:
    """Its path in the build folder."""
    return f"benchmarks/read_{group}" if group in READERS else "benchmarks/input_pipeline"


def commands_of(group: str, build: Path, tf_python: Path, torch_python: Path, scratch: str) -> list[list[str | Path]]:
    """A reader's peer comes first, because it makes the files."""
    ours = build / program_of(group)
    if group in READERS:
        return [[tf_python, HERE / "readers" / f"{group}_peer.py", "--scratch", scratch], [ours, "--scratch", scratch]]
    peer = HERE / "peers" / "input_peer.py"
    return [[tf_python, peer, "tf.data"], [ours], [torch_python, peer, "dataloader"]]


def compare(options: argparse.Namespace, build: Path, tf_python: Path, torch_python: Path) -> None:
    rates: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as scratch:
        for group in options.groups:
            for command in commands_of(group, build, tf_python, torch_python, scratch) * options.rounds:
                result = subprocess.run([*command, "--data", options.data], capture_output=True, text=True, check=False)
                if result.returncode != 0:
                    sys.exit(f"{result.stdout}{result.stderr}{command[0]} failed with exit status {result.returncode}")
                print(result.stdout, end="", file=sys.stderr)
                for report in map(json.loads, result.stdout.splitlines()):
                    rates[report["pipeline"]][report["peer"]].append(report["samples_per_s"])
    print(table(rates))


def table(rates: Rates) -> str:
    lines = ["| pipeline | reel, samples/s | fastest peer | its samples/s | ratio | by round |", "|---" * 6 + "|"]
    for name, rounds in rates.items():
        medians = {contestant: statistics.median(values) for contestant, values in rounds.items()}
        ours = medians.pop("reel")
        rival = max(medians, key=medians.__getitem__)
        ratios = [mine / theirs for mine, theirs in zip(rounds["reel"], rounds[rival])]
        lines.append(
            f"| {name} | {ours:,.0f} | {rival} | {medians[rival]:,.0f} | {ours / medians[rival]:.1f} "
            f"| {min(ratios):.1f}-{max(ratios):.1f} |"
        )
    return "\n".join(lines)
