"""Runs a script in a peer's environment, or says why it cannot: with_peer.py onnx|tf|torch SCRIPT [ARGUMENT...]"""

from __future__ import annotations

import os
import sys

from tools.environments import ENVIRONMENTS, peers_required
from tools.run_tests import SCRIPT_SKIPPED

PEERS = {"onnx": "ONNX Runtime", "tf": "TensorFlow", "torch": "PyTorch"}

if __name__ == "__main__":
    peer, *command = sys.argv[1:]
    python = ENVIRONMENTS / peer / "bin" / "python"
    if python.exists():
        os.execve(python, [str(python), "-B", *command], {**os.environ, "TF_CPP_MIN_LOG_LEVEL": "3"})
    print(f"{PEERS[peer]} is not in .env/{peer}; REEL_REQUIRE_PEERS=1 ./dev test installs it")
    sys.exit(1 if peers_required() else SCRIPT_SKIPPED)
