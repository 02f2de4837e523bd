"""Runs a script in .env/tf, or says why it cannot: with_tensorflow.py SCRIPT [ARGUMENT...]"""

from __future__ import annotations

import os
import sys

from tools.environments import ENVIRONMENTS, peers_required
from tools.run_tests import SCRIPT_SKIPPED

PYTHON = ENVIRONMENTS / "tf" / "bin" / "python"

if __name__ == "__main__":
    if PYTHON.exists():
        os.execve(PYTHON, [str(PYTHON), "-B", *sys.argv[1:]], {**os.environ, "TF_CPP_MIN_LOG_LEVEL": "3"})
    print("TensorFlow is not in .env/tf; REEL_REQUIRE_PEERS=1 ./dev test installs it")
    sys.exit(1 if peers_required() else SCRIPT_SKIPPED)
