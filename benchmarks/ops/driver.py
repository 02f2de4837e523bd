"""Times the rows of this folder, for reel and for libtorch in turn; ./dev bench-ops runs this."""

from __future__ import annotations

import argparse
import json
import math
import re
import signal
import statistics
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import asdict
from itertools import product
from pathlib import Path
from typing import Any

from benchmarks.ops import programs, report
from benchmarks.ops.contestant import Contestant, Refusal, libtorch_variables
from benchmarks.ops.report import Result

SIZES = ["small", "medium", "large"]
DTYPES = ["f32", "f64", "i64", "i32", "u8", "boolean"]
BLOCK_SECONDS = 0.002
DOUBTFUL_RATIO = 1.0
EXTRA_ROUNDS = 8  # for a row whose ratio is doubtful
ROW_SECONDS = 1.0  # a row that has had this long gets no more rounds than it must
TOLERANCE = 5e-3  # of the largest sample: this catches another computation, not a loss of precision

EPILOG = """\
A ratio is libtorch's time over reel's. An interrupted run still prints its summary.
benchmarks/ops/rows.hpp tells how to write a row. To work on one family:

  ./dev bench-ops reduce --header-only --build-only
  ./dev bench-ops reduce --header-only --no-build --name '^sum,' --size medium large --dtype f32
"""


def parse_options(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench-ops",
        description="Time single ops against libtorch.",
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    families = programs.families()
    add = parser.add_argument
    add("families", nargs="*", metavar="FAMILY", help=f"{', '.join(families)}, or any file of rows (default: all)")
    add("--name", type=re.compile, default="", metavar="REGEX", help="only rows whose 'OP, CASE' has a match")
    add("--size", nargs="+", choices=SIZES, default=SIZES, help="about 100, 100 thousand and 10 million elements")
    add("--dtype", nargs="+", choices=DTYPES, help="default: each row's own, mostly f32 and f64")
    add(
        "--direction",
        nargs="+",
        choices=["forward", "backward", "backward-alone"],
        default=["forward", "backward"],
        help="backward includes the forward pass (default: forward backward)",
    )
    add("--jitter", type=int, default=0, metavar="SEED", help="move every size by up to a quarter, unless SEED is 0")
    add("--rounds", type=int, default=3, metavar="N", help="turns of each library; low rows get more (default: 3)")
    add("--threads", type=int, default=2, metavar="N", help="default: 2")
    add("--header-only", action="store_true", help="time reel header-only, not the compiled library")
    add("--stock-malloc", action="store_true", help="do not tune glibc's allocator for libtorch")
    add("--json", type=argparse.FileType("w"), metavar="FILE", help="also write each row there, as a line of JSON")
    add("--brief", action="store_true", help="print only the summary")
    steps = parser.add_mutually_exclusive_group()
    steps.add_argument("--build-only", action="store_true")
    steps.add_argument("--no-build", action="store_true", help="run the programs as they were last built")
    options = parser.parse_args(arguments)
    if options.rounds < 1 or options.threads < 1 or options.jitter < 0:
        parser.error("--rounds and --threads must be positive, and --jitter not negative")
    options.sources = [families.get(name, Path(name).resolve()) for name in options.families or families]
    for name, source in zip(options.families, options.sources):
        if not source.is_file():
            parser.error(f"{name!r} is neither a file nor one of {', '.join(families)}")
    return options


def difference(ours: Any, theirs: Any, same_values: bool) -> str:
    """How the two libraries' descriptions of their results differ, if they do."""
    our_types, their_types = ([result["type"] for result in side["results"]] for side in (ours, theirs))
    if our_types != their_types:
        return f"reel gives {our_types}, libtorch {their_types}"
    if ours["view"] != theirs["view"]:
        return f"only {'reel' if ours['view'] else 'libtorch'} gives a view"
    for mine, other in zip(ours["results"], theirs["results"]) if same_values else ():
        pairs = [(float(x), float(y)) for x, y in zip(mine["samples"], other["samples"])]
        slack = TOLERANCE * max((abs(y) for _, y in pairs if math.isfinite(y)), default=0)
        for x, y in pairs:
            if not (x == y or abs(x - y) <= slack or (math.isnan(x) and math.isnan(y))):
                return f"reel gives {x} where libtorch gives {y}"
    return ""


def time_in_turns(result: Result, reel: Contestant, libtorch: Contestant, rounds: int) -> None:
    ours: list[float] = []
    theirs: list[float] = []
    for index in range(rounds + EXTRA_ROUNDS):
        for contestant, times in [(reel, ours), (libtorch, theirs)][:: -1 if index % 2 else 1]:
            times.append(contestant.ask("time", BLOCK_SECONDS))
        ratios = [their / our for our, their in zip(ours, theirs)]
        doubtful = min(ratios) < DOUBTFUL_RATIO and sum(ours + theirs) < ROW_SECONDS
        if len(ratios) >= rounds and not doubtful:
            break
    result.reel_seconds, result.libtorch_seconds, result.ratio = map(statistics.median, (ours, theirs, ratios))


def time_family(options: argparse.Namespace, source: Path, size: str) -> Iterator[Result]:
    ours = programs.program(source, "header-only" if options.header_only else "compiled")
    theirs, env = programs.program(source, "libtorch"), libtorch_variables(options.stock_malloc, size)
    with closing(Contestant(ours)) as reel, closing(Contestant(theirs, env)) as libtorch:
        cases, _ = (contestant.ask(options.jitter, options.threads) for contestant in (reel, libtorch))
        for dtype, (index, case), direction in product(DTYPES, enumerate(cases), options.direction):
            wanted = case["size"] == size and dtype in (options.dtype or case["dtypes"].split())
            possible = direction == "forward" or dtype.startswith("f")
            if not (wanted and possible and options.name.search(f"{case['op']}, {case['case']}")):
                continue
            result = Result(source.stem, case["op"], case["case"], size, dtype, direction, case["shapes"])
            try:
                expected = libtorch.ask("prepare", index, dtype, direction)
            except Refusal as refusal:
                if dtype not in case["dtypes"].split():
                    continue
                result.fault = f"libtorch: {refusal}"
            try:
                found = reel.ask("prepare", index, dtype, direction)
            except Refusal as refusal:
                result.fault = f"reel: {refusal}"
            if not result.fault:
                result.fault = difference(found, expected, case["same_values"])
                if found["results"] and expected["results"]:
                    reel.pin_threads()
                    time_in_turns(result, reel, libtorch, options.rounds)
            if result.ratio or result.fault:
                yield result


def compare(options: argparse.Namespace) -> bool:
    """Prints the report, and tells whether the libraries agreed on every result."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a stopped contestant would otherwise stay for ever
    results: list[Result] = []
    if not options.brief:
        print(report.HEADER)
    try:
        for source, size in product(options.sources, options.size):
            for result in time_family(options, source, size):
                results.append(result)
                if not options.brief:
                    print(result, flush=True)
                if options.json:
                    print(json.dumps(asdict(result)), file=options.json, flush=True)
    except KeyboardInterrupt:
        print("interrupted: the summary is of the rows so far")
        raise
    finally:
        print(report.summary(results))
    return not any(result.fault for result in results)
