"""Finds the CUDA Toolkit."""

from __future__ import annotations

import os
from pathlib import Path

from tools.process import DevError


def toolkit() -> Path:
    folder = Path(os.environ.get("CUDA_PATH", "/usr/local/cuda"))
    if not (folder / "include" / "cuda.h").exists():
        raise DevError(f"the CUDA Toolkit is not in {folder}; install it, or name its folder in CUDA_PATH")
    return folder
