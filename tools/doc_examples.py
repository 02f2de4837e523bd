"""Turns the C++ blocks of Markdown pages into one program: doc_examples.py OUTPUT PAGE...

A block with a main() is compiled; any other is the body of a function, and is run too. If OUTPUT ends in .c, it is the
one C block of the one page.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence
from pathlib import Path

BLOCK = re.compile(r"^```cpp\n(.*?)^```", re.MULTILINE | re.DOTALL)
C_BLOCK = re.compile(r"^```c\n(.*?)^```", re.MULTILINE | re.DOTALL)
INCLUDE = re.compile(r"^#include .*$", re.MULTILINE)


def program_of(pages: Sequence[Path]) -> str:
    includes = {"#include <reel/reel.hpp>"}
    parts: list[str] = []
    calls: list[str] = []
    for page in pages:
        text = page.read_text()
        for block in BLOCK.finditer(text):
            name, line = f"example_{len(parts)}", text.count("\n", 0, block.start(1)) + 1
            includes.update(INCLUDE.findall(block[1]))
            code = f'#line {line} "{page.name}"\n{INCLUDE.sub("", block[1])}'
            if "int main()" in code:
                parts.append(f"namespace {name} {{\n{code.replace('int main()', 'void program()')}}}")
            else:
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
