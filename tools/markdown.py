"""What the tools need to know of the manual's Markdown, as GitHub reads it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

FENCED = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
CODE_SPAN = re.compile(r"`([^`\n]+)`")
TABLE = re.compile(r"^(\|.*\|)\n\|[-:| ]+\|\n((?:\|.*\|\n)+)", re.MULTILINE)


@dataclass
class Row:
    line: int
    cells: dict[str, str]
    """By the heading of their column."""


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def without_blocks(text: str) -> str:
    """The lines keep their numbers."""
    return FENCED.sub(lambda block: "\n" * block[0].count("\n"), text)


def cells_of(line: str) -> list[str]:
    return [cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", line)[1:-1]]


def tables(text: str) -> Iterator[list[Row]]:
    text = without_blocks(text)
    for table in TABLE.finditer(text):
        lines = enumerate(table[2].splitlines(), line_at(text, table.start(2)))
        yield [Row(number, dict(zip(cells_of(table[1]), cells_of(line)))) for number, line in lines]


def anchors(text: str) -> set[str]:
    """Of the headings. One that comes again gets -1, -2 and so on."""
    found: set[str] = set()
    for heading in re.findall(r"(?m)^#+ +(.*)$", without_blocks(text)):
        first = re.sub(r"\]\(.*?\)|[^\w\- ]", "", heading.strip().lower()).replace(" ", "-")
        candidates = [first, *(f"{first}-{count}" for count in range(1, len(found) + 1))]
        found.add(next(name for name in candidates if name not in found))
    return found


def links(text: str) -> Iterator[tuple[int, str]]:
    """The line and the target of each link and picture."""
    prose = CODE_SPAN.sub("", without_blocks(text))
    for link in re.finditer(r"\]\(([^)\s]+)[^)]*\)", prose):
        yield line_at(prose, link.start()), link[1]
