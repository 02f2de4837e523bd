"""Checks that every public op has a row in the table and is named in docs/ops.md."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from tools.conformance.records import read_rows
from tools.process import ROOT

NOT_OPS = {"grad", "default_generator"}
NOT_CODE = re.compile(r"""//.*|"(?:\\.|[^"\\\n])*"|(?<!\w)'(?:\\.|[^'\\])'|^\s*#.*|\[\[.*?\]\]""", re.MULTILINE)
NAMESPACE = re.compile(r"\s*(?:inline\s+)?namespace\s*([\w:]*)\s*")
TEMPLATE_HEAD = re.compile(r"\btemplate\s*<(?:[^<>]|<[^<>]*>)*>")
FUNCTION = re.compile(r"(?P<result>[^(=]*?)(?<![\w:])(?P<name>operator\s*[^\s\w(]+|\w+)\s*\(")


def public_functions(header: str) -> Iterator[tuple[str, str]]:
    """The name and the result type of each free function that is in namespace reel and outside detail and cpu."""
    scopes: list[str | None] = []  # None for braces that are not a namespace's
    for text, end in re.findall(r"([^{};]*)([{};])", NOT_CODE.sub("", header)):
        names = "::".join(scope or "detail" for scope in scopes).split("::")
        found = FUNCTION.match(TEMPLATE_HEAD.sub("", text))
        if found and found["result"].strip() and names[0] == "reel" and not {"detail", "cpu"} & set(names):
            yield found["name"].replace(" ", ""), found["result"]
        if end == "{":
            namespace = NAMESPACE.fullmatch(text)
            scopes.append(namespace[1] if namespace else None)
        elif end == "}":
            scopes.pop()


def public_ops(library: Path) -> dict[str, Path]:
    """The functions of ops/ that return something and those of core/ that return tensors, each with its header."""
    ops = {}
    for folder in ("core", "ops"):
        for path in sorted((library / folder).rglob("*.hpp")):
            for name, result in public_functions(path.read_text()):
                words = re.findall(r"\w+", result)
                if "Tensor" in words or (folder == "ops" and "void" not in words):
                    ops[name] = path
    return {name: path for name, path in ops.items() if name not in NOT_OPS}


def without_row(ops: dict[str, Path], row_names: list[str]) -> list[str]:
    covered = {word for name in row_names for word in re.findall(r"^\w+|operator\S+|(?<= or )\w+", name)}
    return [f"{path}: {op} has no row in test/ops/table/" for op, path in ops.items() if op not in covered]


def undocumented(ops: dict[str, Path], page: str) -> list[str]:
    """An op is named if it stands in backticks outside an example."""
    spans = re.findall(r"`([^`\n]+)`", re.sub(r"(?s)```.*?```", "", page).replace("\\|", "|"))
    named = set(re.findall(r"\w+|[-+*/%&|^~!<>=]+", " ".join(spans)))
    missing = [op for op in ops if op.removeprefix("operator") not in named]
    return [f"{ops[op]}: {op} is not named in docs/ops.md" for op in missing]


def main(program: Path) -> int:
    ops = public_ops(ROOT / "include" / "reel")
    problems = without_row(ops, [row.name for row in read_rows(program)])
    problems += undocumented(ops, (ROOT / "docs" / "ops.md").read_text())
    print(*problems, f"{len(ops)} public ops", sep="\n")
    return 1 if problems or not ops else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
