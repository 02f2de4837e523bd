"""Builds the rows of a few families with only the headers that they include, which is far quicker than the library."""

from __future__ import annotations

import hashlib
import re
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from tools.cuda.toolkit import toolkit
from tools.process import ROOT, DevError, run, say

FOLDER = ROOT / "build-conform"
TABLE = ROOT / "test" / "ops" / "table"
HARNESS = [*sorted((ROOT / "test" / "ops" / "harness").glob("*.cpp")), ROOT / "test" / "support" / "plain.cpp"]


def family_file(name: str) -> Path:
    path = TABLE / f"{Path(name).stem}.cpp"
    if not path.exists():
        known = ", ".join(sorted(file.stem for file in TABLE.glob("*.cpp")))
        raise DevError(f"no family is called {name!r}; there are: {known}")
    return path


def library_headers(files: Sequence[Path]) -> list[str]:
    """The headers of reel that the files include, themselves or through other files of the tests."""
    headers: set[str] = set()
    for file in files:
        text = file.read_text()
        headers.update(re.findall(r"#include (<reel/.*>)", text))
        headers.update(library_headers([file.parent / name for name in re.findall(r'#include "(.*)"', text)]))
    return sorted(headers)


def compile_unit(name: str, includes: Sequence[str], command: Sequence[str], env: Mapping[str, str]) -> Path:
    """Compiles again only if the preprocessed text has changed."""
    source, target, stamp = (FOLDER / f"{name}{suffix}" for suffix in (".cpp", ".o", ".hash"))
    source.write_text("".join(f"#include {include}\n" for include in includes))
    text = subprocess.run([*command, "-E", "-P", source], env=env, capture_output=True, check=False).stdout
    digest = hashlib.sha256(shlex.join(command).encode() + text).hexdigest()
    if not stamp.exists() or stamp.read_text() != digest:
        say(f"compiling {name}")
        stamp.unlink(missing_ok=True)
        run([*command, "-c", source, "-o", target], env)
        stamp.write_text(digest)
    return target


def build(families: Sequence[str], prefix: Path, env: Mapping[str, str], *, cuda: bool = False) -> Path:
    """Returns the program. `prefix` is the conda environment that holds the compiler and the libraries."""
    files = [family_file(name) for name in families]
    name = "+".join(file.stem for file in files)[:100] + "-cuda" * cuda
    FOLDER.mkdir(exist_ok=True)
    compiler = [env["CXX"], "-std=c++20", "-march=native", "-Wall", "-Wextra", "-Wpedantic", "-pipe"]
    compiler += [f"-I{ROOT / 'include'}", f"-isystem{prefix / 'include'}"]
    client = [*compiler, "-DREEL_COMPILED"]
    objects = [compile_unit(f"rows-{file.stem}", [f'"{file}"'], [*client, "-O0"], env) for file in files]
    objects.append(compile_unit("harness", [f'"{file}"' for file in HARNESS], [*client, "-O1"], env))
    optimised = ["-O1", "-fexpensive-optimizations"]  # the second fuses multiply and add, as -O2 does
    library = [*compiler, "-DREEL_BUILDING_LIBRARY", *optimised, *shlex.split(env.get("REEL_CONFORM_FLAGS", ""))]
    if cuda:
        library += ["-DREEL_CUDA", f"-isystem{toolkit() / 'include'}"]
    objects.append(compile_unit(f"library-{name}", library_headers([*files, *HARNESS]), library, env))
    program = FOLDER / name
    run([*library, *objects, "-o", program, f"-L{prefix / 'lib'}", f"-Wl,-rpath,{prefix / 'lib'}", "-ltbb", "-lz"], env)
    return program
