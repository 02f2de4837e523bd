"""Each header compiles alone. As a Clang module of its own it sees only what it includes, yet is parsed only once."""

from __future__ import annotations

import tempfile
from pathlib import Path

from tools.checks.variants import LIBRARIES, clang
from tools.cuda.toolkit import toolkit
from tools.process import ROOT, run

INCLUDE = ROOT / "include"


def compile_alone(headers: list[Path], *flags: str) -> None:
    env = clang()
    # Clang cannot unite two modules' copies of a lambda in libstdc++'s <compare>, so that is a module too.
    headers = [*headers, *Path(env["CXX"]).parents[1].glob("lib/gcc/*/*/include/c++/compare")]
    with tempfile.TemporaryDirectory() as scratch:
        modules, source = Path(scratch, "module.modulemap"), Path(scratch, "all.cpp")
        modules.write_text("".join(f'module m{i} {{ header "{h}" export * }}\n' for i, h in enumerate(headers)))
        source.write_text("".join(f'#include "{header}"\n' for header in headers))
        command = [env["CXX"], "-std=c++20", "-fsyntax-only", "-march=native", "-ferror-limit=0", f"-I{INCLUDE}"]
        command += [f"-isystem{LIBRARIES / 'include'}", f"-isystem{toolkit() / 'include'}"]
        command += ["-fmodules", "-fno-implicit-module-maps", f"-fmodule-map-file={modules}"]
        run([*command, f"-fmodules-cache-path={scratch}", *flags, source], env)


def check_headers() -> None:
    headers = sorted(INCLUDE.rglob("*.h*"))
    compile_alone(headers, "-DREEL_CUDA")
    compile_alone([header for header in headers if INCLUDE / "reel" / "cuda" not in header.parents])


CHECKS = {"portable-headers": check_headers}
