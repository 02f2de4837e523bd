"""The options that ./dev conform passes on to the comparison."""

from __future__ import annotations

import argparse


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--op", action="append", default=[], help="only the rows of this op, or the row of this name")
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    parser.add_argument("--samples", type=int, default=80, help="for each row (default: 80)")
    parser.add_argument("--sample", type=int, metavar="INDEX", help="only this sample")
    parser.add_argument("--failures", type=int, default=2, help="how many to print for each row (default: 2)")
    parser.add_argument("--cuda", action="store_true", help="compute reel's side on the GPU, or else on its emulator")
    parser.add_argument("--verbose", action="store_true", help="print what was compared for each row")
