"""Compares reel with libtorch on compile time and on the cost of one small op; ./dev bench-libtorch runs this."""

from __future__ import annotations

import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROUNDS = 3


def output_of(command: Sequence[str | Path], env: Mapping[str, str]) -> str:
    return subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout


def print_row(name: str, ours: Sequence[float], theirs: Sequence[float], unit: str) -> None:
    mine, libtorch = statistics.median(ours), statistics.median(theirs)
    print(
        f"{name:40} reel {mine:7.1f} {unit:2}   libtorch {libtorch:7.1f} {unit:2}   {libtorch / mine:5.1f}x", flush=True
    )


def compare(env: Mapping[str, str], build: Path, torch_prefix: Path) -> None:
    """`env` holds the toolchain, `build` the compiled library and op_cost, and `torch_prefix` libtorch."""
    compiler = [env["CXX"], "-std=c++20", "-O2", "-march=native"]
    libraries = ["xsimd", "tbb", "zlib", "nlohmann_json"]
    reel_flags = [
        f"-I{HERE.parent / 'include'}",
        *output_of(["pkg-config", "--cflags", "--libs", *libraries], env).split(),
    ]
    include, lib = torch_prefix / "include", torch_prefix / "lib"
    torch_flags = [f"-I{include}", f"-I{include}/torch/csrc/api/include", f"-L{lib}", f"-Wl,-rpath,{lib}"]
    torch_flags += ["-ltorch", "-ltorch_cpu", "-lc10"]
    first_program = HERE.parent / "samples" / "first_program.cpp"
    builds: dict[str, list[str | Path]] = {
        "header-only": [first_program, *reel_flags],
        "compiled library": [first_program, "-DREEL_COMPILED", build / "libreel.a", *reel_flags],
        "libtorch": [HERE / "peers" / "libtorch_first_program.cpp", *torch_flags],
    }

    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "program"
        output_of([*compiler, HERE / "peers" / "libtorch_op_cost.cpp", *torch_flags, "-o", program], env)
        runs = [
            [json.loads(output_of([p], env)) for p in (build / "benchmarks" / "op_cost", program)]
            for _ in range(ROUNDS)
        ]
        for name in runs[0][0]:
            print_row(name, [ours[name] for ours, _ in runs], [theirs[name] for _, theirs in runs], "ns")

        seconds: dict[str, list[float]] = {name: [] for name in builds}
        for _ in range(ROUNDS):
            for name, arguments in builds.items():
                start = time.perf_counter()
                output_of([*compiler, *arguments, "-o", program], env)
                seconds[name].append(time.perf_counter() - start)
    for name in ("header-only", "compiled library"):
        print_row(f"compile and link, {name}", seconds[name], seconds["libtorch"], "s")
