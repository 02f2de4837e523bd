"""Usage: check_fast_maths.py INCLUDE gcc|clang COMPILER...; header-only builds refuse the flags that change results."""

import os
import subprocess
import sys

include, family, *compiler = sys.argv[1:]
REFUSED = [
    "-ffast-math",
    "-ffast-math -O0",
    "-Ofast",
    "-ffinite-math-only",
    "-ffast-math -fno-finite-math-only",
    "-funsafe-math-optimizations",
    "-fassociative-math -fno-signed-zeros -fno-trapping-math",
    "-freciprocal-math",
    "-fno-signed-zeros",
    *(["-fno-honor-nans", "-fno-honor-infinities", "-ffp-model=fast"] if family == "clang" else []),
]
ACCEPTED = [
    "-O0",
    "-O3",
    "-fno-math-errno -fno-trapping-math -ffp-contract=fast",
    "-ffast-math -fno-fast-math",
    "-ffast-math -DREEL_COMPILED",
    *([f"{level} -fsanitize=fuzzer-no-link" for level in ("-O0", "-O1")] if family == "clang" else []),
]


def compile_with(flags: str) -> "subprocess.CompletedProcess[str]":
    command = [
        *compiler,
        "-std=c++20",
        "-O2",
        *flags.split(),
        "-isystem",
        include,
        "-xc++",
        "-S",
        "-o",
        os.devnull,
        "-",
    ]
    return subprocess.run(command, input="#include <reel/base/config.hpp>", capture_output=True, text=True, check=False)


for flags in REFUSED:
    result = compile_with(flags)
    assert result.returncode != 0 and "reel needs NaN" in result.stderr, f"{flags} is not refused\n{result.stderr}"
for flags in ACCEPTED:
    result = compile_with(flags)
    assert result.returncode == 0, f"{flags} is refused\n{result.stderr}"
