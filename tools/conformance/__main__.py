"""Runs the comparison on test/ops/harness/main.cpp. It needs PyTorch, and speaks the Test Anything Protocol."""

from __future__ import annotations

import argparse
import shlex
import subprocess
import sys
import textwrap
import warnings
from collections import Counter
from pathlib import Path

import torch

from tools.conformance.compare import Comparison, Mismatch
from tools.conformance.options import add_options
from tools.conformance.records import Row, read_rows
from tools.conformance.sample import read_samples


def compare_row(row: Row, options: argparse.Namespace, counts: Counter[str]) -> list[str]:
    """Returns the failures, and counts what was compared."""
    first, end = (0, options.samples) if options.sample is None else (options.sample, options.sample + 1)
    verb = "gpu-samples" if options.cuda else "samples"
    command = [options.program, verb, *map(str, (row.number, options.seed, first, end))]
    failures = []
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout and process.stderr
        for sample in read_samples(process.stdout):
            try:
                Comparison(row, sample, counts).run()
            except Exception as error:
                problem = str(error) if isinstance(error, Mismatch) else f"the row is faulty: {error!r}"
                rerun = f"./dev conform {row.family} --op {shlex.quote(row.name)} --seed {options.seed}"
                rerun += " --cuda" * options.cuda
                failures.append(f"{problem}\n{sample.describe()}\n{rerun} --sample {sample.index}")
        complaint = process.stderr.read().decode(errors="replace").strip()
    if process.returncode != 0:
        failures.insert(0, f"the program ended with status {process.returncode}: {complaint}")
    too_few = counts["output"] < (end - first) // 5 or counts["first"] < counts["differentiable"] // 2
    if too_few and not failures and options.sample is None:
        failures.append(f"too few of {end - first} samples were compared: {dict(counts)}")
    return failures


def check_properties(row: Row, program: Path) -> list[str]:
    result = subprocess.run([program, "properties", str(row.number)], capture_output=True, text=True, check=False)
    return (
        [result.stderr.strip() or f"a property check ended with status {result.returncode}"]
        if result.returncode
        else []
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.conformance")
    parser.add_argument("program", type=Path)
    parser.add_argument("--properties", action="store_true", help="also run the checks that need no PyTorch")
    parser.add_argument("--faults", action="store_true", help="the rows are those of test/ops/faults.cpp")
    add_options(parser)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)

    rows = [row for row in read_rows(options.program) if not options.op or {row.op, row.name} & set(options.op)]
    print(f"1..{len(rows)}")
    failed = []
    for row in rows:
        counts = Counter[str]()
        failures = compare_row(row, options, counts)
        if options.properties and options.sample is None and not options.cuda:
            failures = check_properties(row, options.program) + failures
        if options.faults:
            caught = any(row.name.partition(": ")[2] in failure.partition("\n")[0] for failure in failures)
            failures = [] if caught else ["the fault was missed", *failures]
        if failures:
            failed.append(row.name)
            report = "\n\n".join([f"{len(failures)} failed against {row.pytorch}", *failures[: options.failures]])
            print(f"not ok - {row.name}", textwrap.indent(report, "#   ", lambda _: True), sep="\n", flush=True)
        elif options.verbose:
            print(f"ok - {row.name} ({', '.join(f'{count} {what}' for what, count in (+counts).items())})", flush=True)
    print(f"# PyTorch {torch.__version__}: {len(rows) - len(failed)} agree, {len(failed)} do not", *failed, sep="; ")
    return 1 if failed or not rows else 0


if __name__ == "__main__":
    sys.exit(main())
