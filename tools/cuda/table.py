"""Compares every row of the op table on the GPU with the CPU, in the Test Anything Protocol."""

from __future__ import annotations

import argparse
import json
import shlex
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.process import JOBS, capture


def row_names(program: Path) -> list[str]:
    records = map(json.loads, capture([program, "rows"]).stdout.splitlines())
    return [record["name"] for record in records if "name" in record]


def compare(command: Sequence[str | Path], rows: Sequence[tuple[int, str]]) -> int:
    """Returns how many failed. A process ends at its first failure, which may have spoilt the GPU's context."""
    failed = 0
    while rows:
        result = capture([*command, *(str(number) for number, _ in rows)])
        lines = result.stdout.splitlines()
        # A memory checker's verdict comes after the last row.
        agreed = min(lines.count("agrees"), len(rows) - (result.returncode != 0))
        report = [f"ok - {name}" for _, name in rows[:agreed]]
        if agreed < len(rows):
            failed += 1
            report.append(f"not ok - {rows[agreed][1]} (status {result.returncode})")
            report += [f"#   {line}" for line in lines if line != "agrees"][:30]
        print("\n".join(report) + "\n", end="", flush=True)
        rows = rows[agreed + 1 :]
    return failed


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.cuda.table", description=__doc__)
    parser.add_argument("program", type=Path, help="op-table")
    parser.add_argument("--op", action="append", default=[], help="only the rows of this op")
    parser.add_argument("--samples", type=int, default=80, help="for each row (default: 80)")
    parser.add_argument("--jobs", type=int, default=JOBS)
    parser.add_argument("--cached", action="store_true", help="let reel cache memory, which hides the ends of blocks")
    parser.add_argument("--under", type=shlex.split, default=[], metavar="COMMAND", help="such as compute-sanitizer")
    options = parser.parse_args(arguments)
    program = options.program.resolve()
    rows = [(i, name) for i, name in enumerate(row_names(program)) if not options.op or name.split()[0] in options.op]
    command = [*options.under, program, "gpu" if options.cached else "gpu-uncached", str(options.samples)]
    print(f"1..{len(rows)}", flush=True)
    with ThreadPoolExecutor(options.jobs) as pool:
        failed = sum(pool.map(lambda job: compare(command, rows[job :: options.jobs]), range(options.jobs)))
    print(f"# {len(rows) - failed} rows agree with the CPU, {failed} do not", flush=True)
    return 1 if failed or not rows else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
