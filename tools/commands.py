"""The command line of ./dev."""

from __future__ import annotations

import argparse
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks import compare, distributed, libtorch, pipelines, summaries
from benchmarks.ops import driver, programs
from tools import checks, lint, mnist_data, reference, run_tests, speed_chart
from tools.build import BUILD, build, conda_toolchain, configure
from tools.checks import portability
from tools.conformance import launch, quick_build
from tools.conformance.options import add_options
from tools.cuda import emulated, gpu
from tools.environments import ENVIRONMENTS, conda_environment, find_conda, peers_required
from tools.process import ROOT, DevError, say

USAGE = """\
usage: ./dev COMMAND [ARGUMENTS]

  mnist [--data DIR] [...]   train a network on MNIST; the sample takes the other options
  test [NAME...]             build and run the tests, or those whose name contains NAME
  conform [FAMILY...]        compare ops with PyTorch: quickly for a file of test/ops/table/, or all
  build [TARGET...]          build everything, or targets such as samples/mlp, in build-dev/
  bench [NAME...]            time a training step against JAX and PyTorch
  bench-ops [FAMILY...]      time single ops against libtorch
  bench-data --data DIR      time input pipelines and readers against tf.data and DataLoader
  bench-distributed          time two ranks against one, and against DistributedDataParallel
  bench-summaries            time logging against torch.utils.tensorboard
  bench-libtorch             compare compile time and the cost of a small op with libtorch
  gpu [STEP...]              test and time the CUDA back end on a real GPU; first, with a network: gpu bundle
  check-all [CHECK...]       run the slow checks: installing, other compilers and processors, sanitizers, fuzzers
  lint [CHECK...]            check layering, the manual, formatting, C++, Python and shell
  format                     format the C++ and Python sources
  reference                  make the API reference from the headers, in build-reference/
  chart                      draw the README's chart from docs/performance.md

Each command installs what it needs under .env/: from environment.yml if micromamba, mamba or conda is on the path,
otherwise it uses the system's compiler and the wraps in subprojects/.
"""


def names_from(arguments: list[str], command: str, metavar: str) -> list[str]:
    parser = argparse.ArgumentParser(prog=f"./dev {command}")
    parser.add_argument("names", nargs="*", metavar=metavar, help="default: all")
    names: list[str] = parser.parse_args(arguments).names
    return names


def mnist_command(arguments: list[str]) -> int:
    env = configure()
    if not any(argument.partition("=")[0] in ("--data", "--help", "-h") for argument in arguments):
        arguments = ["--data", str(mnist_data.find_data(ROOT / "data")), *arguments]
    build(env, "samples/mnist")
    sample = str(BUILD / "samples" / "mnist")
    os.execv(sample, [sample, *arguments])


def test_command(arguments: list[str]) -> int:
    names = names_from(arguments, "test", "NAME")
    try:
        env = configure()
        tests = run_tests.list_tests(BUILD, names)
        targets = run_tests.targets_of(BUILD, tests) if names else ["all", "meson-test-prereq"]
        if targets:
            build(env, *targets)
        if peers_required():
            peer_environment("torch")
            peer_environment("tf")
            peer_environment("onnx")
    except DevError as error:
        say(str(error))
        outcome = run_tests.Outcome(failures=["the tests could not be set up"])
    else:
        outcome = run_tests.run_all(tests, BUILD, run_tests.with_test_data(env))
    outcome.report()
    return 1 if outcome.failures else 0


def conform_command(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="./dev conform")
    parser.add_argument("families", nargs="*", metavar="FAMILY", help="first; default: all, with the whole library")
    add_options(parser)
    options = parser.parse_args(arguments)
    families = options.families
    conda = find_conda()
    if conda is None:
        raise DevError("PyTorch comes from conda-forge: install micromamba")
    if families:
        program = quick_build.build(families, ENVIRONMENTS / "dev", conda_toolchain(conda), cuda=options.cuda)
    else:
        build(configure(), "test/ops/op-table")
        program = BUILD / "test" / "ops" / "op-table"
    if options.cuda and not shutil.which("nvidia-smi"):
        build(configure(), "test/cuda/libemulator.so")
        os.environ.update(emulated.environment(BUILD / "test" / "cuda" / "libemulator.so"))
    peer_environment("torch")
    return launch.launch([str(program), "--properties", *arguments[len(families) :]])


def build_command(arguments: list[str]) -> int:
    targets = names_from(arguments, "build", "TARGET")
    build(configure(), *targets)
    return 0


def peer_environment(peer: str) -> Path:
    if not (ENVIRONMENTS / peer / "bin" / "python").exists():
        spec, conda = ROOT / "benchmarks" / "peers" / f"{peer}-environment.yml", find_conda()
        if conda is None:
            raise DevError(f"install micromamba, or make .env/{peer} a virtual environment like {spec}")
        conda_environment(conda, peer, spec)
    return ENVIRONMENTS / peer


def bench_command(arguments: list[str]) -> int:
    options = compare.parse_options(arguments)
    program = "benchmarks/train_step_header_only" if options.header_only else "benchmarks/train_step"
    if options.avx2:
        variant = portability.oldest_gcc_with_avx2()
        variant.build(program)
        folder = variant.folder
    else:
        build(configure(), program)
        folder = BUILD
    jax, torch = (peer_environment(peer) / "bin" / "python" for peer in ("jax", "torch"))
    compare.compare(options, folder / program, jax, torch)
    return 0


def bench_ops_command(arguments: list[str]) -> int:
    options = driver.parse_options(arguments)
    if not options.no_build:
        if find_conda() is None:
            raise DevError("libtorch comes from conda-forge: install micromamba")
        env = configure()
        if not options.header_only:
            build(env, "libreel.a")
        library = None if options.header_only else BUILD / "libreel.a"
        programs.build(env, options.sources, peer_environment("torch"), library)
    return 0 if options.build_only or driver.compare(options) else 1


def bench_data_command(arguments: list[str]) -> int:
    options = pipelines.parse_options(arguments)
    build(configure(), *map(pipelines.program_of, options.groups))
    tf, torch = (peer_environment(peer) / "bin" / "python" for peer in ("tf", "torch"))
    pipelines.compare(options, BUILD, tf, torch)
    return 0


def bench_distributed_command(arguments: list[str]) -> int:
    options = distributed.parse_options(arguments)
    env = configure()
    mpirun = shutil.which("mpirun", path=env["PATH"])
    if mpirun is None:
        raise DevError("found no mpirun; install Open MPI, or micromamba, which brings it")
    build(env, "benchmarks/train_step")
    torch = None if options.no_peer else peer_environment("torch") / "bin" / "python"
    distributed.compare(options, BUILD / "benchmarks/train_step", mpirun, torch)
    return 0


def bench_summaries_command(arguments: list[str]) -> int:
    argparse.ArgumentParser(prog="./dev bench-summaries").parse_args(arguments)
    build(configure(), "benchmarks/summaries")
    torch = peer_environment("torch") / "bin" / "python"
    summaries.compare(BUILD / "benchmarks/summaries", torch, ENVIRONMENTS / "torch-tensorboard")
    return 0


def bench_libtorch_command(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="./dev bench-libtorch")
    parser.add_argument("--compiler", metavar="CXX", help="the compiler to time (default: that of environment.yml)")
    compiler = parser.parse_args(arguments).compiler
    if find_conda() is None:
        raise DevError("libtorch comes from conda-forge: install micromamba")
    env = configure()
    build(env, "benchmarks/op_cost")
    libtorch.compare({**env, "CXX": compiler or env["CXX"]}, BUILD, peer_environment("torch"))
    return 0


def check_all_command(arguments: list[str]) -> int:
    checks.check_all(names_from(arguments, "check-all", "CHECK"))
    return 0


def lint_command(arguments: list[str]) -> int:
    lint.lint(names_from(arguments, "lint", "CHECK"))
    return 0


def format_command(arguments: list[str]) -> int:
    argparse.ArgumentParser(prog="./dev format").parse_args(arguments)
    lint.format_sources()
    return 0


def reference_command(arguments: list[str]) -> int:
    argparse.ArgumentParser(prog="./dev reference").parse_args(arguments)
    print(reference.generate())
    return 0


def chart_command(arguments: list[str]) -> int:
    argparse.ArgumentParser(prog="./dev chart").parse_args(arguments)
    speed_chart.draw()
    return 0


COMMANDS: dict[str, Callable[[list[str]], int]] = {
    "mnist": mnist_command,
    "test": test_command,
    "conform": conform_command,
    "build": build_command,
    "bench": bench_command,
    "bench-ops": bench_ops_command,
    "bench-data": bench_data_command,
    "bench-distributed": bench_distributed_command,
    "bench-summaries": bench_summaries_command,
    "bench-libtorch": bench_libtorch_command,
    "gpu": gpu.main,
    "check-all": check_all_command,
    "lint": lint_command,
    "format": format_command,
    "reference": reference_command,
    "chart": chart_command,
}


def main(arguments: list[str]) -> int:
    if not arguments or arguments[0] in ("help", "--help", "-h"):
        print(USAGE, end="")
        return 0
    if arguments[0] not in COMMANDS:
        print(f"dev: no command is called {arguments[0]!r}\n\n{USAGE}", end="", file=sys.stderr)
        return 2
    try:
        return COMMANDS[arguments[0]](arguments[1:])
    except (DevError, OSError) as error:
        say(str(error))
        return 1
    except KeyboardInterrupt:
        return 130
