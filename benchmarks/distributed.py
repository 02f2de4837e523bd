"""Times two single-core ranks against one, and against PyTorch's; ./dev bench-distributed runs this.

Every rank has a batch of the workload's size, so perfect scaling leaves the time of a step as it is.
"""

from __future__ import annotations

import argparse
import os
import statistics
import sys
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Union

from benchmarks.compare import PEERS, Times, duration, markdown, reports_of, with_workloads

MODES = ("eager", "traced")
Command = list[Union[str, Path]]

# What the estimate assumes of a network: seconds for a step's three exchanges in turn, and to send one message.
LATENCY, MESSAGE = 3 * 50e-6, 5e-6
LINKS = (10, 100)  # Gbit/s
CLUSTERS = ((2, 1), (64, 1), (8, 16))  # hosts, and ranks on each


def parse_options(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench-distributed", description="Time data-parallel training.")
    parser.add_argument("--no-peer", action="store_true", help="leave PyTorch out")
    options = with_workloads(parser, arguments, ["resnet", "gpt"])
    if len(os.sched_getaffinity(0)) < 2:
        parser.error("two ranks need two cores")
    return options


def two_cores() -> list[int]:
    """Not two threads of one, if the machine has others."""
    first, *others = sorted(os.sched_getaffinity(0))

    def siblings(core: int) -> str:
        file = Path(f"/sys/devices/system/cpu/cpu{core}/topology/thread_siblings_list")
        return file.read_text() if file.exists() else str(core)

    return [first, next((core for core in others if siblings(core) != siblings(first)), others[0])]


def contestants(
    options: argparse.Namespace, program: Path, mpirun: str, torch: Path | None, store: Path
) -> dict[str, list[Command]]:
    """The commands that run side by side for each."""
    first, second = cores = two_cores()
    shared: Command = ["--workloads", options.workloads, "--seconds", str(options.seconds)]
    launcher: Command = [mpirun, "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "2"]
    launcher += ["--mca", "pml", "ob1", "--mca", "btl", "self,sm"]
    launcher += ["sh", "-c", f'exec taskset -c $((PMIX_RANK ? {second} : {first})) "$@"', "sh"]
    table: dict[str, list[Command]] = {}
    for mode in MODES:
        ours: Command = [program, "--mode", mode, *shared]
        table[f"{mode}, 1 rank"] = [["taskset", "-c", str(first), *ours]]
        table[f"{mode}, 2 ranks"] = [[*launcher, *ours]]
        table[f"{mode}, 2 apart"] = [["taskset", "-c", str(core), *ours] for core in cores]
    if torch:
        job = ["env", "WORLD_SIZE=2", f"STORE={store}", "GLOO_SOCKET_IFNAME=lo"]
        for mode in ["eager", "compile"] if options.torch_compile else ["eager"]:
            theirs: Command = [torch, PEERS / "ddp_peer.py", "--mode", mode, *shared]
            table[f"DDP {mode}"] = [
                [*job, f"RANK={rank}", "taskset", "-c", str(core), *theirs] for rank, core in enumerate(cores)
            ]
    return table


def slowest_of(contestant: str, commands: Sequence[Command], name: str) -> dict[str, Any]:
    with ThreadPoolExecutor() as pool:
        reports = pool.map(lambda command: reports_of(contestant, command, [name])[0], commands)
        return max(reports, key=lambda report: report["step_us"])


def compare(options: argparse.Namespace, program: Path, mpirun: str, torch: Path | None) -> None:
    results: dict[str, dict[str, list[float]]] = {name: {} for name in options.names}
    sizes: dict[str, int] = {}
    with tempfile.TemporaryDirectory() as scratch:
        store = Path(scratch, "store")
        table = list(contestants(options, program, mpirun, torch, store).items())
        for index in range(options.rounds):
            for name in options.names:
                for contestant, commands in reversed(table) if index % 2 else table:
                    store.unlink(missing_ok=True)
                    report = slowest_of(contestant, commands, name)
                    results[name].setdefault(contestant, []).append(report["step_us"])
                    sizes.setdefault(name, report.get("gradient_bytes", 0))
                    print(f"round {index + 1}  {name}  {contestant}  {duration(report['step_us'])}", file=sys.stderr)
    print(f"Medians, with the range of the rounds' ratios in brackets.\n\n{measured(results)}")
    print(
        f"\nAn estimate of the share of perfect scaling, for hosts x single-core ranks.\n\n{estimated(results, sizes)}"
    )


def ratio(times: Times, above: str, below: str, form: str) -> str:
    ratios = [first / second for first, second in zip(times[above], times[below])]
    return f"{statistics.median(ratios):{form}} ({min(ratios):{form}}-{max(ratios):{form}})"


def measured(results: Mapping[str, Times]) -> str:
    rows = [["workload", "mode", "1 rank", "2 ranks", "scaling", "that of 2 apart", "DDP", "DDP / 2 ranks"]]
    for name, times in results.items():
        medians = {contestant: statistics.median(rounds) for contestant, rounds in times.items()}
        peer = min((c for c in medians if c.startswith("DDP")), key=medians.__getitem__, default=None)
        for mode in MODES:
            one, apart, two = (f"{mode}, {setting}" for setting in ("1 rank", "2 apart", "2 ranks"))
            rows.append([name, mode, duration(medians[one]), duration(medians[two])])
            rows[-1] += [ratio(times, one, two, ".0%"), ratio(times, one, apart, ".0%")]
            rows[-1] += [duration(medians[peer]), ratio(times, peer, two, ".2f")] if peer else ["", ""]
    return markdown(rows)


def efficiency(step: float, size: int, gigabits: int, hosts: int, local: int) -> float:
    """Each rank sends every other a part of its gradients, and then a part of the sums. None of it overlaps."""
    ranks = hosts * local
    messages = 2 * (ranks - local)
    on_the_link = local * messages * size / ranks
    return step / (step + LATENCY + messages * MESSAGE + on_the_link * 8 / (gigabits * 1e9))


def estimated(results: Mapping[str, Times], sizes: Mapping[str, int]) -> str:
    cases = [(gigabits, hosts, local) for gigabits in LINKS for hosts, local in CLUSTERS]
    rows = [["workload", "gradients", "traced step", *("{} Gbit/s, {} x {}".format(*case) for case in cases)]]
    for name, times in results.items():
        micros = statistics.median(times["traced, 1 rank"])
        shares = (f"{efficiency(micros * 1e-6, sizes[name], *case):.0%}" for case in cases)
        rows.append([name, f"{sizes[name] / 1000:,.1f} kB", duration(micros), *shares])
    return markdown(rows)
