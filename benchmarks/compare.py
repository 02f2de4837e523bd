"""Times reel's training step against its peers; ./dev bench runs this.

Machines drift by 30% and more, so each round runs every contestant on one workload back to back.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

PEERS = Path(__file__).resolve().parent / "peers"
OURS = "reel-"  # how the names of our contestants begin
BLAS_OVERRIDES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")  # they would hold the peers to another processor's kernels
AVX2_ONLY = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    # YNNPACK ignores the limit. Without it XLA multiplies with oneDNN, which is as fast.
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2 --xla_cpu_experimental_ynn_fusion_type=",
}

Times = Mapping[str, Sequence[float]]  # contestant -> microseconds a step, one for each round


def parse_options(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description="Time a training step against JAX and PyTorch.")
    parser.add_argument("--no-jax", action="store_true", help="for workloads that only PyTorch's peer has")
    parser.add_argument("--header-only", action="store_true", help="time reel header-only, not the compiled library")
    parser.add_argument("--avx2", action="store_true", help="hold reel, built with g++ 12, and the peers to AVX2")
    parser.add_argument("--inference", action="store_true", help="time the forward pass at batch 1, against libtorch")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--precision", choices=["f32", "tf32"], default="f32", help="of products on a GPU")
    return with_workloads(parser, arguments)


def with_workloads(
    parser: argparse.ArgumentParser, arguments: Sequence[str], usual: Sequence[str] = ()
) -> argparse.Namespace:
    """Adds the options that choose workloads and rounds, and parses. Without names, they are `usual` or else all."""
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"workloads (default: {' '.join(usual) or 'all'})")
    parser.add_argument("--workloads", type=Path, default=PEERS / "workloads.json", metavar="FILE")
    parser.add_argument("--rounds", type=int, default=3, metavar="N", help="default: 3")
    parser.add_argument("--seconds", type=float, default=2.0, metavar="S", help="length of one timing (default: 2)")
    parser.add_argument("--torch-compile", action="store_true", help="time torch.compile too")
    options = parser.parse_intermixed_args(arguments)
    options.names = options.names or list(usual)
    if options.rounds < 1 or not options.seconds > 0:
        parser.error("--rounds and --seconds must be positive")
    try:
        known = [name for name, workload in json.loads(options.workloads.read_text()).items() if workload["kind"]]
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        parser.error(f"cannot read workloads from {options.workloads}: {type(error).__name__}: {error}")
    if not known:
        parser.error(f"{options.workloads} has no workload")
    for name in options.names:
        if name not in known:
            parser.error(f"{name!r} is not among the workloads: {', '.join(known)}")
    options.names = options.names or known
    return options


def compare(options: argparse.Namespace, train_step: Path, jax_python: Path | None, torch_python: Path) -> None:
    commands: dict[str, list[str | Path]] = {
        "reel-eager": [train_step, "--mode", "eager"],
        "reel-traced": [train_step, "--mode", "traced"],
        "torch-eager": [torch_python, PEERS / "torch_peer.py", "--mode", "eager"],
    }
    if jax_python and not options.no_jax:
        commands["jax-jit"] = [jax_python, PEERS / "jax_peer.py"]
    if options.torch_compile:
        commands["torch-compile"] = [torch_python, PEERS / "torch_peer.py", "--mode", "compile"]
    if options.inference:
        commands = {
            "reel-eager": [train_step, "--mode", "inference"],
            "libtorch": [torch_python, PEERS / "torch_peer.py", "--mode", "inference"],
        }
    if options.avx2:
        os.environ.update(AVX2_ONLY)
    contestants = list(commands)
    peaks: dict[str, dict[str, float]] = {name: {} for name in options.names}
    firsts: dict[str, dict[str, list[float]]] = {name: {c: [] for c in contestants} for name in options.names}
    results: dict[str, dict[str, list[float]]] = {name: {c: [] for c in contestants} for name in options.names}
    shared = ["--workloads", str(options.workloads), "--seconds", str(options.seconds)]
    shared += ["--device", options.device, "--precision", options.precision]
    # A peer takes seconds to start on a GPU, which hardly drifts, so there one process times every workload.
    groups = [options.names] if options.device == "cuda" else [[name] for name in options.names]
    for index in range(options.rounds):
        first = index % len(contestants)  # rotate, so that no one always runs on a processor another has heated
        for names in groups:
            for contestant in contestants[first:] + contestants[:first]:
                for report in reports_of(contestant, [*commands[contestant], *shared], names):
                    name, micros = report["workload"], report["step_us"]
                    peaks[name][contestant] = report["peak_mb"]
                    firsts[name][contestant].append(report["first_step_s"] * 1e6)
                    results[name][contestant].append(micros)
                    print(f"round {index + 1}  {name}  {contestant}  {duration(micros)}", file=sys.stderr)
    print(table(results))
    for own, ratio in mean_ratios(results).items():
        print(f"Geometric mean of the fastest peer's time / {own}: {ratio:.2f}x")
    print("\nMedian time of the first step:")
    for name, times in firsts.items():
        print(f"{name}:", ", ".join(f"{c} {duration(statistics.median(rounds))}" for c, rounds in times.items()))
    if options.device == "cpu":
        print("\nPeak resident memory above that of the idle process, in MB:")
        for name, megabytes in peaks.items():
            print(f"{name}:", ", ".join(f"{contestant} {megabytes[contestant]}" for contestant in contestants))


def reports_of(contestant: str, command: Sequence[str | Path], names: Sequence[str]) -> list[dict[str, Any]]:
    env = {name: value for name, value in os.environ.items() if name not in BLAS_OVERRIDES}
    result = subprocess.run(
        [*command, *names], env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    reports = [json.loads(line) for line in result.stdout.splitlines() if line.startswith("{")]
    if result.returncode != 0 or len(reports) != len(names):
        sys.exit(f"{result.stdout}{result.stderr}{contestant} gave no time (exit status {result.returncode})")
    return reports


def duration(micros: float) -> str:
    return f"{micros:.1f} us" if micros < 10_000 else f"{micros / 1000:.1f} ms"


def ours_among(times: Times) -> list[str]:
    return [contestant for contestant in times if contestant.startswith(OURS)]


def fastest_peer(times: Times) -> str:
    peers = (contestant for contestant in times if not contestant.startswith(OURS))
    return min(peers, key=lambda peer: statistics.median(times[peer]))


def mean_ratios(results: Mapping[str, Times]) -> dict[str, float]:
    """For each of our contestants, over the workloads."""
    return {
        own: statistics.geometric_mean(
            statistics.median(times[fastest_peer(times)]) / statistics.median(times[own]) for times in results.values()
        )
        for own in ours_among(next(iter(results.values())))
    }


def row(name: str, times: Times) -> list[str]:
    medians = {contestant: statistics.median(rounds) for contestant, rounds in times.items()}
    cells = [f"{duration(medians[c])} ({(max(t) - min(t)) / medians[c]:.0%})" for c, t in times.items()]
    rival = fastest_peer(times)
    cells.append(rival)
    for own in ours_among(times):
        ratios = [theirs / ours for theirs, ours in zip(times[rival], times[own])]
        cells += [f"{medians[rival] / medians[own]:.2f}x", f"{min(ratios):.2f}-{max(ratios):.2f}x"]
    return [name, *cells]


def table(results: Mapping[str, Times]) -> str:
    first = next(iter(results.values()))
    header = ["workload", *first, "fastest peer"]
    for own in ours_among(first):
        header += [f"its time / {own}", "by round"]
    rows = [header, *(row(name, times) for name, times in results.items())]
    return f"Median time of a step; in brackets, (slowest - fastest round) / median.\n\n{markdown(rows)}"


def markdown(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows)]
    ruled = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join("| " + " | ".join(cell.rjust(width) for cell, width in zip(row, widths)) + " |" for row in ruled)
