"""The conda and virtual environments under .env/."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from tools.process import ROOT, DevError, capture, run, say

ENVIRONMENTS = (ROOT / ".env").resolve()  # so that checkouts can share one through a link
STAMP = ".made-from"


def peers_required() -> bool:
    return os.environ.get("REEL_REQUIRE_PEERS") == "1"


def find_conda() -> str | None:
    return next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)


def conda_environment(conda: str, name: str, spec: Path) -> Path:
    """Makes .env/NAME match the file `spec`, and returns that folder."""
    prefix = ENVIRONMENTS / name
    wanted = f"{prefix}\n{spec.read_text()}"
    stamp = read_stamp(prefix)
    if stamp == wanted:
        return prefix
    moved = stamp is not None and not stamp.startswith(f"{prefix}\n")  # packages have their prefix built in
    update = (prefix / "conda-meta" / "history").exists() and not moved
    if not update:
        shutil.rmtree(prefix, ignore_errors=True)
    say(f"installing {spec.relative_to(ROOT)} into .env/{name}")
    # Not `env create`: the three tools differ in its options, and some conda versions look for a channel "nodefaults".
    options = ["--yes", "--quiet", "--prefix", str(prefix), "--override-channels", "--channel", "conda-forge"]
    env = {**os.environ, "CONDA_REGISTER_ENVS": "false", "MAMBA_REGISTER_ENVS": "false"}
    run([conda, "install" if update else "create", *options, *packages_in(spec)], env)
    (prefix / STAMP).write_text(wanted)
    return prefix


def packages_in(spec: Path) -> list[str]:
    """The list under `dependencies:`, which must be flat and the file's last key."""
    return re.findall(r"(?m)^ *- +([^#\n]*[^#\s])", spec.read_text().partition("\ndependencies:")[2])


def virtual_environment(name: str, requirements: Sequence[str]) -> Path:
    """Makes .env/NAME hold the given PyPI packages, and returns that folder."""
    prefix = ENVIRONMENTS / name
    wanted = "\n".join([str(prefix), sys.version, *requirements])
    if read_stamp(prefix) == wanted:
        return prefix
    say(f"installing {' '.join(requirements)} into .env/{name}")
    made = capture([sys.executable, "-m", "venv", "--clear", prefix])
    if made.returncode != 0:
        raise DevError(f"cannot make a virtual environment; install python3-venv or micromamba\n{made.stdout}")
    run([prefix / "bin" / "python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *requirements])
    (prefix / STAMP).write_text(wanted)
    return prefix


def read_stamp(prefix: Path) -> str | None:
    return (prefix / STAMP).read_text() if (prefix / STAMP).exists() else None


def with_programs_of(prefix: Path) -> dict[str, str]:
    """This process's variables, with the environment's programs first on the path."""
    return {**os.environ, "PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ.get('PATH', os.defpath)}"}
