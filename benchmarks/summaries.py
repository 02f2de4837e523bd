"""Times reel's summaries against torch.utils.tensorboard, in turns; ./dev bench-summaries runs this."""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

PEER = Path(__file__).resolve().parent / "peers" / "summaries_peer.py"
# What PyTorch's writer imports. They come from PyPI: conda-forge's TensorBoard and PyTorch need different protobufs.
PEER_PACKAGES = ("tensorboard", "protobuf", "absl-py", "packaging", "pillow")


def compare(program: Path, torch_python: Path, packages: Path, rounds: int = 3) -> None:
    if not packages.exists():
        install: list[str | Path] = [torch_python, "-m", "pip", "install", "--quiet", "--no-deps", "--target", packages]
        subprocess.run([*install, *PEER_PACKAGES], check=True)
    commands = {"reel": [program], "torch": [torch_python, PEER]}
    times: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for contestant, command in rounds * list(commands.items()):
        with tempfile.TemporaryDirectory() as folder:
            output = subprocess.check_output([*command, folder], env={**os.environ, "PYTHONPATH": str(packages)})
        for report in map(json.loads, output.splitlines()):
            times[report["summary"]][contestant].append(report["us"])
    print("| summary | reel, µs | torch.utils.tensorboard, µs | ratio |", "|---" * 4 + "|", sep="\n")
    for name, by_contestant in times.items():
        ours, theirs = (statistics.median(by_contestant[contestant]) for contestant in commands)
        print(f"| {name} | {ours:,.2f} | {theirs:,.1f} | {theirs / ours:.1f} |")
