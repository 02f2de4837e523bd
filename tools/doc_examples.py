"""Turns the C++ blocks of Markdown pages into one program: python3 -m tools.doc_examples OUTPUT PAGE...

A block with a main() is compiled; any other is the body of a function, and is run too. If OUTPUT ends in .c, it is the
one C block of the one page.

The code in a table's column "In reel" goes on from the block above it, each piece in a scope of its own. That in a
column "In reel, given the files" is compiled but not run.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from tools import markdown

BLOCK = re.compile(r"^```cpp\n(.*?)^```", re.MULTILINE | re.DOTALL)
C_BLOCK = re.compile(r"^```c\n(.*?)^```", re.MULTILINE | re.DOTALL)
INCLUDE = re.compile(r"^#include .*$", re.MULTILINE)
OPENINGS = {"In reel": "{", "In reel, given the files": "if (false) {"}


def table_code(page: Path, text: str) -> Iterator[tuple[int, str]]:
    """Each piece as a statement, with its line."""
    for row in (row for table in markdown.tables(text) for row in table):
        for heading, opening in OPENINGS.items():
            for code in markdown.CODE_SPAN.findall(row.cells.get(heading, "")):
                yield row.line, f'#line {row.line} "{page.name}"\n{opening} {code}; }}\n'


def program_of(pages: Sequence[Path]) -> str:
    includes = {"#include <reel/reel.hpp>"}
    parts: list[str] = []
    calls: list[str] = []
    for page in pages:
        text = page.read_text()
        blocks = list(BLOCK.finditer(text))
        lines = [*(markdown.line_at(text, block.start(1)) for block in blocks), sys.maxsize]
        for block, line, next_line in zip(blocks, lines, lines[1:]):
            name = f"example_{len(parts)}"
            includes.update(INCLUDE.findall(block[1]))
            code = f'#line {line} "{page.name}"\n{INCLUDE.sub("", block[1])}'
            if "int main()" in code:
                parts.append(f"namespace {name} {{\n{code.replace('int main()', 'void program()')}}}")
            else:
                code += "".join(piece for at, piece in table_code(page, text) if line < at < next_line)
                parts.append(f"void {name}() {{\nusing namespace reel;\n{code}}}")
                calls.append(f"{name}();")
    if not calls:
        sys.exit("found no C++ block to run")
    return "\n".join([*sorted(includes), *parts, "int main() {", *calls, "}", ""])


def c_program_of(page: Path) -> str:
    [code] = C_BLOCK.findall(page.read_text())
    return str(code)


if __name__ == "__main__":
    output, *pages = map(Path, sys.argv[1:])
    output.write_text(c_program_of(*pages) if output.suffix == ".c" else program_of(pages))
