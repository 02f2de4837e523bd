"""Builds each family of rows for reel and for libtorch, in build-ops/."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from tools.process import JOBS, ROOT, capture, run

HERE = Path(__file__).resolve().parent
BUILD = ROOT / "build-ops"

RULES = """\
rule compile
  command = {compiler} -std=c++20 -O2 -march=native -MMD -MF $out.d $before $in $after -o $out
  description = building $out
  depfile = $out.d
"""


def families() -> dict[str, Path]:
    return {path.stem: path for path in sorted(HERE.glob("*.cpp"))}


def program(source: Path, side: str) -> Path:
    """`side` is libtorch, compiled or header-only."""
    return BUILD / side / source.stem


def step(output: Path, source: Path, before: Sequence[str], after: Sequence[str], needs: Sequence[Path] = ()) -> str:
    target, first, *others = (str(path).replace(" ", "$ ") for path in (output, source, *needs))
    flags = f"  before = {shlex.join(before)}\n  after = {shlex.join(after)}\n"
    return f"build {target}: compile {first} | {' '.join(others)}\n{flags}"


def build(env: Mapping[str, str], sources: Sequence[Path], torch_prefix: Path, reel_library: Path | None) -> None:
    """Without `reel_library`, reel is header-only."""
    packages = ["xsimd", "tbb", "zlib", "nlohmann_json"]
    headers = capture(["pkg-config", "--cflags", *packages], env).stdout.replace("-I/", "-isystem/").split()
    reel_flags = ["-Wall", "-Wextra", f"-I{HERE}", f"-I{ROOT / 'include'}", *headers]
    reel_libraries = capture(["pkg-config", "--libs", *packages], env).stdout.split()
    archives = [reel_library] if reel_library else []
    if reel_library:
        reel_flags.append("-DREEL_COMPILED")

    lib = torch_prefix / "lib"
    torch_flags = ["-DWITH_LIBTORCH", f"-I{BUILD}", f"-I{HERE}", f"-isystem{torch_prefix / 'include'}"]
    torch_libraries = [f"-L{lib}", f"-Wl,-rpath,{lib}", "-ltorch", "-ltorch_cpu", "-lc10"]
    precompiled = BUILD / "with_libtorch.hpp.gch"

    steps = [step(precompiled, HERE / "with_libtorch.hpp", [*torch_flags, "-x", "c++-header"], [])]
    torch_flags += ["-include", "with_libtorch.hpp"]
    for source in sources:
        ours = program(source, "compiled" if reel_library else "header-only")
        steps.append(step(ours, source, reel_flags, [*map(str, archives), *reel_libraries], archives))
        steps.append(step(program(source, "libtorch"), source, torch_flags, torch_libraries, [precompiled]))
    BUILD.mkdir(exist_ok=True)
    (BUILD / "build.ninja").write_text("\n".join([RULES.format(compiler=env["CXX"]), *steps]))
    run(["ninja", "-C", BUILD, "-j", str(JOBS)], env)
