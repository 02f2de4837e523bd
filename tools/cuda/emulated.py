"""Runs a program with the emulator in place of NVIDIA's libraries: python -m tools.cuda.emulated LIBRARY PROGRAM..."""

from __future__ import annotations

import contextlib
import os
import sys
from pathlib import Path

NAMES = ("libcuda.so.1", "libnvrtc.so.13", "libcublasLt.so.13", "libcudnn.so.9")


def cache_of(library: Path) -> Path:
    return library.resolve().parent / "emulated-cache"


def environment(library: Path) -> dict[str, str]:
    """The variables that make a program load `library`, and keep its kernels beside that."""
    folder = library.resolve().parent / "emulated-libraries"
    folder.mkdir(exist_ok=True)
    for name in NAMES:
        with contextlib.suppress(FileExistsError):
            (folder / name).symlink_to(Path("..") / library.name)
    paths = filter(None, (str(folder), os.environ.get("LD_LIBRARY_PATH")))
    return {"LD_LIBRARY_PATH": os.pathsep.join(paths), "XDG_CACHE_HOME": str(cache_of(library))}


if __name__ == "__main__":
    os.execvpe(sys.argv[2], sys.argv[2:], {**os.environ, **environment(Path(sys.argv[1]))})
