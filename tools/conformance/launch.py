"""Starts the comparison in .env/torch, or says in the Test Anything Protocol why it cannot."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from tools.environments import ENVIRONMENTS
from tools.process import ROOT

PYTHON = ENVIRONMENTS / "torch" / "bin" / "python"


def torch_required() -> bool:
    return os.environ.get("REEL_REQUIRE_TORCH") == "1"


def launch(arguments: Sequence[str], python: Path = PYTHON) -> int:
    if python.exists():
        os.chdir(ROOT)
        os.execv(python, [str(python), "-m", "tools.conformance", *arguments])
    reason = "PyTorch is not in .env/torch; ./dev conform installs it"
    print(f"1..1\nnot ok - {reason}" if torch_required() else f"1..0 # SKIP {reason}")
    return int(torch_required())


if __name__ == "__main__":
    sys.exit(launch(sys.argv[1:]))
