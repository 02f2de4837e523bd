"""What the tests of the reel command share. Each script takes the program as its first argument."""

from __future__ import annotations

import json
import os
import random
import struct
import subprocess
import sys
import tempfile
import textwrap
import unittest
from pathlib import Path
from typing import Any

PROGRAM = str(Path(sys.argv[1]).resolve())
CROSS_ENTROPY = [{"target": "labels", "name": "categorical_crossentropy"}]


class Case(unittest.TestCase):
    """Runs in a folder of its own."""

    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.addCleanup(os.chdir, Path.cwd())
        os.chdir(scratch.name)

    def write(self, content: str | dict[str, Any], name: str = "spec.yml") -> None:
        Path(name).parent.mkdir(exist_ok=True, parents=True)
        text = textwrap.dedent(content).lstrip("\n") if isinstance(content, str) else json.dumps(content, indent=1)
        Path(name).write_text(text, encoding="utf-8")

    def reel(
        self, command: str, *options: str, status: int = 0, spec: str = "spec.yml"
    ) -> subprocess.CompletedProcess[str]:
        result = subprocess.run(
            [PROGRAM, command, spec, *options], capture_output=True, encoding="utf-8", timeout=60, check=False
        )
        assert result.returncode == status, result
        assert "\033" not in result.stdout + result.stderr
        return result

    def refused(self, command: str, *parts: str, options: tuple[str, ...] = ()) -> None:
        message = self.reel(command, *options, status=1).stderr
        assert all(part in message for part in parts), (parts, message)

    def digits(self, name: str, count: int) -> list[dict[str, Any]]:
        """A `data` list in MNIST's format, where a class is the height of a bright stripe."""
        draw = random.Random(name)
        labels = bytes(i % 10 for i in range(count))
        pixels = bytes(draw.randrange(100) + 150 * (at // 56 == label) for label in labels for at in range(784))
        Path(f"{name}-images").write_bytes(struct.pack(">4I", 0x803, count, 28, 28) + pixels)
        Path(f"{name}-labels").write_bytes(struct.pack(">2I", 0x801, count) + labels)
        return [{"mnist": {part: {"path": f"{name}-{part}"} for part in ("images", "labels")}}]


def main() -> None:
    unittest.main(argv=[sys.argv[0], *sys.argv[2:]])
