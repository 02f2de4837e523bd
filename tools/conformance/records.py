"""Reads what test/ops/harness/export.cpp writes. Nothing here needs PyTorch."""

from __future__ import annotations

import io
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any


@dataclass(frozen=True)
class Row:
    number: int
    name: str
    family: str
    pytorch: str
    ulps: float
    elementwise: bool
    cancels: bool
    underflows: bool
    signed_zeros: bool
    random: bool
    differences: list[tuple[int, str]]  # the lowest order of gradient concerned, and the condition

    @property
    def op(self) -> str:
        return self.name.split()[0].rstrip(":")


def read_header(stream: IO[bytes]) -> dict[str, Any] | None:
    """The JSON of the next record, or None at the end."""
    line = stream.readline()
    header: dict[str, Any] | None = json.loads(line, strict=False) if line.endswith(b"\n") else None
    return header


def read_rows(program: Path) -> list[Row]:
    stream = io.BytesIO(subprocess.check_output([program, "rows"]))
    rows: list[Row] = []
    while header := read_header(stream):
        del header["tensors"]
        differences = [read_header(stream) or {} for _ in range(header["differences"])]
        header["differences"] = [(difference["order"], difference["condition"]) for difference in differences]
        rows.append(Row(number=len(rows), **header))
    return rows
