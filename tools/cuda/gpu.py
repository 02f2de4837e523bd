"""./dev gpu: everything that needs a real GPU, on a machine that has the Toolkit, Meson and PyTorch but no network."""

from __future__ import annotations

import argparse
import importlib.util
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import compare
from tools import mnist_data
from tools.build import conda_toolchain
from tools.cuda import bundle, table
from tools.cuda.toolkit import toolkit
from tools.environments import ENVIRONMENTS, find_conda
from tools.process import JOBS, ROOT, DevError, capture, run, say

BUILD = ROOT / "build-gpu"
PREFIX = BUILD / "bundle"
PYTHON = Path(sys.executable)
OP_TABLE = str(BUILD / "test" / "ops" / "op-table")
TARGETS = (
    "cuda-tests",
    "test/training/workload_steps",
    "test/distributed/on_every_rank",
    "samples/mnist",
    "benchmarks/train_step",
    "benchmarks/gpu_ops",
)
SANITIZER = "compute-sanitizer --error-exitcode 1 --report-api-errors no"
MNIST_ACCURACY = 0.97
JAX_SETTINGS = {
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    "JAX_COMPILATION_CACHE_DIR": str(BUILD / "jax-cache"),
    "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
}


def build() -> bool:
    headers = " ".join(f"-idirafter {folder}" for folder in [PREFIX / "include", *wheel_folders("include")])
    env = {**os.environ, **bundle.unpack(PREFIX), "CXXFLAGS": f"{os.environ.get('CXXFLAGS', '')} {headers}"}
    # The peers compile their kernels meanwhile, so that their turns in the benchmark are short.
    warm_ups = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for command in warm_up_commands()]
    options = ["-Dcuda=enabled", f"-Dtoolkit={toolkit()}", "-Dimages=disabled", "--wrap-mode=nofallback"]
    run(["meson", "setup", "--reconfigure", "-Dinstall=false", *options, BUILD], env)
    run(["ninja", "-C", BUILD, "-j", str(JOBS), "-k", "0", *TARGETS], env)
    for process in warm_ups:
        process.wait()
    return True


def warm_up_commands() -> list[list[str | Path]]:
    brief = ["--device", "cuda", "--seconds", "0.01"]
    torch: list[str | Path] = [PYTHON, compare.PEERS / "torch_peer.py", "--mode", "compile", *brief]
    jax: list[list[str | Path]] = [[PYTHON, compare.PEERS / "jax_peer.py", *brief]] if has_jax() else []
    return [*jax, *([*torch, name] for name in compare.parse_options([]).names)]


def has_jax() -> bool:
    """With a plugin for the GPU. Without one its peer would fail, and the whole benchmark with it."""
    return all(importlib.util.find_spec(name) for name in ("jax", "jax_plugins"))


def compare_table() -> bool:
    return table.main([OP_TABLE, "--cached", "--jobs", str(min(JOBS, 8))]) == 0


def run_tests() -> bool:
    programs = [path for path in sorted((BUILD / "test" / "cuda").glob("test-cuda-*")) if path.is_file()]
    programs = [program for program in programs if program.name != "test-cuda-absent"]
    with ThreadPoolExecutor(JOBS) as pool:
        results = list(pool.map(lambda program: capture([program, "--order", "decl"]), programs))
    for program, result in zip(programs, results):
        print(program.name, result.stdout.strip() if result.returncode else result.stdout.strip().rpartition("==\n")[2])
    return bool(results) and all(result.returncode == 0 for result in results)


def run_nccl() -> bool:
    """A rank for each GPU, up to four. A single one still calls NCCL, but moves nothing between GPUs."""
    ranks = min(capture(["nvidia-smi", "--list-gpus"]).stdout.count("GPU "), 4)
    check = [PYTHON, ROOT / "test" / "distributed" / "check_ranks.py", PREFIX / "bin" / "mpirun"]
    program = BUILD / "test" / "distributed" / "on_every_rank"
    env = {**os.environ, **bundle.variables(PREFIX)}
    return subprocess.call([*check, program, "[gpu]", str(max(ranks, 1))], env=env) == 0


def compare_losses() -> bool:
    program = BUILD / "test" / "training" / "workload_steps"
    return (
        subprocess.call([PYTHON, ROOT / "test" / "training" / "check_workloads.py", program, "--device", "cuda"]) == 0
    )


def sanitize() -> bool:
    tools = (("memcheck", "6"), ("racecheck", "2"))
    options = [["--under", f"{SANITIZER} --tool {tool}", "--samples", samples] for tool, samples in tools]
    return not [own for own in options if table.main([OP_TABLE, "--jobs", str(min(JOBS, 8)), *own])]


def train_mnist() -> bool:
    accuracies = []
    for model in ("mlp", "cnn"):
        result = capture(
            [BUILD / "samples" / "mnist", "--data", PREFIX / "mnist", "--device", "cuda", "--model", model]
        )
        print(model, result.stdout)
        accuracies.append(0 if result.returncode else float(result.stdout.split()[-1]))
    return min(accuracies) >= MNIST_ACCURACY


def time_workloads() -> bool:
    options = compare.parse_options(["--device", "cuda", "--torch-compile", "--rounds", "2", "--seconds", "0.4"])
    jax = PYTHON if has_jax() else None
    compare.compare(options, BUILD / "benchmarks" / "train_step", jax, PYTHON)
    return True


def time_ops() -> bool:
    return subprocess.call([PYTHON, compare.PEERS / "torch_gpu_ops.py", BUILD / "benchmarks" / "gpu_ops"]) == 0


STEPS: dict[str, Callable[[], bool]] = {
    "build": build,
    "table": compare_table,
    "tests": run_tests,
    "nccl": run_nccl,
    "losses": compare_losses,
    "mnist": train_mnist,
    "bench": time_workloads,
    "bench-ops": time_ops,
    "sanitize": sanitize,
}


def make_bundle(data: Path | None) -> None:
    conda = find_conda()
    if conda is None:
        raise DevError("the bundle's libraries come from conda-forge: install micromamba")
    conda_toolchain(conda)
    bundle.pack(ENVIRONMENTS / "dev", data or mnist_data.find_data(ROOT / "data"))
    say(f"made {bundle.ARCHIVE.name}; take it along with the checkout")


def wheel_folders(kind: str) -> list[str]:
    """Of NVIDIA's packages for PyTorch. cuDNN often comes with those and not with the Toolkit."""
    nvidia = importlib.util.find_spec("nvidia")
    roots = (nvidia and nvidia.submodule_search_locations) or ()
    return [f"{root}/{package}/{kind}" for root in roots for package in ("cudnn", "nccl", "cu13")]


def library_path() -> str:
    """PyTorch's libraries come first: its cuBLAS fails with another version's cuBLASLt."""
    folders = [*wheel_folders("lib"), os.environ.get("LD_LIBRARY_PATH"), str(toolkit() / "lib64")]
    return os.pathsep.join(filter(None, folders))


def passes(step: Callable[[], bool]) -> bool:
    """A step that breaks down does not keep the later ones from running."""
    try:
        return step()
    except (DevError, OSError, ValueError, SystemExit) as error:
        say(str(error))
        return False


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="./dev gpu", description=__doc__)
    parser.add_argument("steps", nargs="*", metavar="STEP", help=f"bundle, or any of {', '.join(STEPS)} (the default)")
    parser.add_argument("--data", type=Path, metavar="DIR", help="for bundle: MNIST, if it is not to be downloaded")
    options = parser.parse_args(arguments)
    if options.steps == ["bundle"]:
        make_bundle(options.data)
        return 0
    if unknown := set(options.steps) - set(STEPS):
        parser.error(f"no step is called {unknown.pop()!r}")
    os.environ.update(JAX_SETTINGS, LD_LIBRARY_PATH=library_path())
    summary = []
    for name in options.steps or STEPS:
        start = time.monotonic()
        verdict = "ok" if passes(STEPS[name]) else "FAILED"
        summary.append(f"{verdict} {name} ({time.monotonic() - start:.0f} s)")
        print(summary[-1], flush=True)
    print(*summary, sep="\n")
    return int(any(line.startswith("FAILED") for line in summary))
