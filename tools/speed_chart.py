"""Draws the README's chart from the first table of docs/performance.md that has ratios."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from html import escape

from tools import markdown
from tools.process import ROOT, DevError

PAGE = ROOT / "docs" / "performance.md"
CHART = ROOT / "docs" / "pictures" / "speed.svg"
TITLE = "A training step: times as fast as the faster of PyTorch and JAX"
# There is no background, and these are legible on both white and near black.
INK, BAR_COLOURS = "#737d88", ("#3b82d6", "#d9772b", "#3a9a64", "#a06cd5")
WIDTH, LEFT, RIGHT, TOP, BAR, GAP = 760, 230, 710, 64, 15, 14


def ratio_columns(row: markdown.Row) -> list[str]:
    return [heading for heading in row.cells if heading.startswith("Ratio")]


def ratio_in(row: markdown.Row, column: str) -> float:
    number = re.fullmatch(r"\**(\d+(?:\.\d+)?)\**", row.cells[column])
    if not number:
        raise DevError(f"{PAGE}:{row.line}: {row.cells[column]!r} is not a ratio")
    return float(number[1])


def label(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{style and " " + style}>{escape(text.replace("`", ""))}</text>'


def bar(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.1f}" height="{BAR - 2}" rx="2" fill="{colour}"/>'


def chart_of(page: str) -> str:
    rows = next((rows for rows in markdown.tables(page) if ratio_columns(rows[0])), None)
    if rows is None:
        raise DevError(f"{PAGE} has no table with a column of ratios")
    series = list(zip(ratio_columns(rows[0]), BAR_COLOURS))
    unit = (RIGHT - LEFT) / math.ceil(max(ratio_in(row, column) for row in rows for column, _ in series))
    pitch = max(len(series), 2) * BAR + GAP
    bottom = TOP + len(rows) * pitch - GAP

    parts = [label(0, 18, TITLE, 'font-size="16" font-weight="bold"')]
    for i, (column, colour) in enumerate(series):
        parts += [bar(LEFT + 130 * i, 34, BAR - 2, colour), label(LEFT + 130 * i + 19, 45, column.partition(", ")[2])]
    for i, row in enumerate(rows):
        y = TOP + i * pitch
        name, model, *_ = row.cells.values()
        parts.append(label(LEFT - 10, y + 11, name, 'text-anchor="end" font-weight="bold"'))
        parts.append(label(LEFT - 10, y + 11 + BAR, model, 'text-anchor="end" font-size="11"'))
        for k, (column, colour) in enumerate(series):
            ratio = ratio_in(row, column)
            parts.append(bar(LEFT, y + k * BAR, ratio * unit, colour))
            parts.append(label(LEFT + max(ratio, 1) * unit + 5, y + k * BAR + 11, f"{ratio:.1f}", 'font-size="12"'))
    parts.append(f'<path d="M{LEFT + unit:.1f} {TOP - 6}V{bottom + 6}" stroke="{INK}" stroke-dasharray="3 3"/>')
    parts.append(label(LEFT + unit, bottom + 20, "equally fast", 'text-anchor="middle" font-size="11"'))

    size = f'width="{WIDTH}" height="{bottom + 28}" viewBox="0 0 {WIDTH} {bottom + 28}"'
    style = f'font-family="Helvetica, Arial, DejaVu Sans, sans-serif" font-size="13" fill="{INK}"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>', *parts, "</svg>", ""])


def draw() -> None:
    CHART.write_text(chart_of(PAGE.read_text()))


def problems() -> Iterator[str]:
    if CHART.read_text() != chart_of(PAGE.read_text()):
        yield f"{CHART}: it does not show the figures of {PAGE.name}; run ./dev chart"
