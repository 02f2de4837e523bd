"""Choosing a toolchain, and building with it in build-dev/."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path

from tools.environments import conda_environment, find_conda, read_stamp, virtual_environment, with_programs_of
from tools.process import JOBS, ROOT, DevError, capture, run

BUILD = ROOT / "build-dev"  # not build/, which is left to plain `meson setup`
OPTIONS = ("--werror", "-Dinstall=false")  # one static library, for this processor
OLDEST = {"meson": (1, 3), "ninja": (1, 10)}


def hasten_ucx(prefix: Path) -> None:
    """Open MPI links UCX, whose default way to watch memory delays the start of every program by 0.4 s."""
    file, setting = prefix / "etc" / "ucx" / "ucx.conf", "UCX_MEM_MMAP_HOOK_MODE=reloc\n"
    if file.exists() and setting not in (text := file.read_text()):
        file.unlink()  # it is a hard link into the cache of packages
        file.write_text(setting + text)


def conda_toolchain(conda: str) -> dict[str, str]:
    prefix = conda_environment(conda, "dev", ROOT / "environment.yml")
    hasten_ucx(prefix)
    env = with_programs_of(prefix)
    if "CONDA_PREFIX" in env:  # an activated environment's flags point at its own headers and libraries
        for name in ("CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS"):
            env.pop(name, None)
    env["CC"], env["CXX"] = str(prefix / "bin" / "cc"), str(prefix / "bin" / "c++")
    for archiver in prefix.glob("bin/*-gnu-ar"):  # conda's binutils have only prefixed names
        env["AR"] = str(archiver)
    env["PKG_CONFIG_PATH"] = os.pathsep.join(str(prefix / folder / "pkgconfig") for folder in ("lib", "share"))
    return env


def system_toolchain() -> dict[str, str]:
    if "CXX" not in os.environ and not any(map(shutil.which, ("c++", "g++", "clang++"))):
        raise DevError("found no C++ compiler; install g++ 12 or newer, or micromamba, which brings its own")
    if all(version_of(program) >= oldest for program, oldest in OLDEST.items()):
        return dict(os.environ)
    # A range, because the newest Meson does not run on the oldest Python that ./dev does.
    return with_programs_of(virtual_environment("meson", ["meson>=1.3,<1.13", "ninja>=1.10"]))


def version_of(program: str) -> tuple[int, ...]:
    found = shutil.which(program) and re.match(r"(\d+)\.(\d+)", capture([program, "--version"]).stdout)
    return tuple(map(int, found.groups())) if found else ()


def configure() -> dict[str, str]:
    """Sets up the toolchain and the build folder. Returns the variables to run build tools with."""
    conda = find_conda()
    env = conda_toolchain(conda) if conda else system_toolchain()
    # Meson keeps the compiler and libraries that it found first, so another toolchain needs a new folder.
    packages = read_stamp(ROOT / ".env" / "dev") if conda else None
    toolchain = f"{ROOT}\n{shutil.which('meson', path=env.get('PATH'))}\n{env.get('CXX')}\n{packages}\n{OPTIONS}"
    stamp = BUILD / "toolchain.txt"
    if not stamp.exists() or stamp.read_text() != toolchain:
        shutil.rmtree(BUILD, ignore_errors=True)
        run(["meson", "setup", *OPTIONS, BUILD], env)
        stamp.write_text(toolchain)
    else:
        regenerated = capture(["ninja", "-C", BUILD, "build.ninja"], env)
        if regenerated.returncode != 0:
            raise DevError(f"Meson cannot configure the build:\n{regenerated.stdout}")
    return env


def build(env: dict[str, str], *targets: str) -> None:
    """Builds the targets, given as paths inside the build folder."""
    run(["ninja", "-C", BUILD, "-j", str(JOBS), *targets], env)
