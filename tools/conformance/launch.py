"""Starts the comparison in .env/torch, or says in the Test Anything Protocol why it cannot."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from tools.environments import ENVIRONMENTS, peers_required
from tools.process import ROOT

PYTHON = ENVIRONMENTS / "torch" / "bin" / "python"


def launch(arguments: Sequence[str], python: Path = PYTHON) -> int:
    if python.exists():
        os.chdir(ROOT)
        os.execv(python, [str(python), "-m", "tools.conformance", *arguments])
    reason = "PyTorch is not in .env/torch; ./dev conform installs it"
    print(f"1..1\nnot ok - {reason}" if peers_required() else f"1..0 # SKIP {reason}")
    return int(peers_required())


if __name__ == "__main__":
    sys.exit(launch(sys.argv[1:]))
