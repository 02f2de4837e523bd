"""Checks that a folder of include/reel includes only itself and the folders before it in LAYERS."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

LAYERS = "base runtime cpu cuda core ops autograd graph nn optim io data saved summary distributed"
RANK = {folder: rank for rank, folder in enumerate(LAYERS.split())}
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)[>"]')


def violations(library: Path) -> Iterator[str]:
    """Yields `file:line: problem` for the headers under `library`. Those directly in it may include any folder."""
    for path in sorted(p for p in library.rglob("*") if p.is_file() and not p.name.startswith(".")):
        parts = path.relative_to(library).parts
        folder = parts[0] if len(parts) > 1 else None
        if folder is not None and folder not in RANK:
            yield f"{path}:1: {folder}/ is not a layer; add it to LAYERS in tools/layering.py"
            continue
        for number, line in enumerate(path.read_text(errors="replace").splitlines(), 1):
            found = INCLUDE.match(line)
            problem = found and problem_with(folder, found[2], quoted=found[1] == '"')
            if problem:
                yield f"{path}:{number}: {problem}"


def problem_with(folder: str | None, header: str, *, quoted: bool) -> str | None:
    parts = header.split("/")
    if quoted or ".." in parts:
        return f"write the include of {header} as <reel/folder/file.hpp>"
    if folder is None or parts[0] != "reel" or len(parts) < 2 or parts[1] == folder:
        return None
    if RANK.get(parts[1], len(RANK)) >= RANK[folder]:
        return f"{folder}/ may not include <{header}>; the order is {', '.join(LAYERS.split())}"
    return None
