"""Compares every row of the op table on the GPU with the CPU, in the Test Anything Protocol."""

from __future__ import annotations

import argparse
import json
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.process import JOBS, capture


def row_names(program: Path) -> list[str]:
    records = map(json.loads, capture([program, "rows"]).stdout.splitlines())
    return [record["name"] for record in records if "name" in record]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.cuda.table", description=__doc__)
    parser.add_argument("program", type=Path, help="op-table")
    parser.add_argument("--op", action="append", default=[], help="only the rows of this op")
    parser.add_argument("--samples", type=int, default=80, help="for each row (default: 80)")
    parser.add_argument("--jobs", type=int, default=JOBS)
    options = parser.parse_args()
    program = options.program.resolve()
    rows = [(i, name) for i, name in enumerate(row_names(program)) if not options.op or name.split()[0] in options.op]
    print(f"1..{len(rows)}", flush=True)
    failed = 0
    with ThreadPoolExecutor(options.jobs) as pool:
        results = pool.map(lambda row: capture([program, "gpu", str(row[0]), str(options.samples)]), rows)
        for (_, name), result in zip(rows, results):
            failed += result.returncode != 0
            print(f"not ok - {name} (status {result.returncode})" if result.returncode else f"ok - {name}")
            print(textwrap.indent(result.stdout, "#   "), end="", flush=True)
    print(f"# {len(rows) - failed} rows agree with the CPU, {failed} do not")
    return 1 if failed or not rows else 0


if __name__ == "__main__":
    sys.exit(main())
