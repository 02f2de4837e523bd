"""Makes the API reference with Doxygen, which is given only the public part of each header."""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from tools.conformance.coverage import public_ops
from tools.environments import conda_environment, find_conda
from tools.process import ROOT, DevError, capture

LIBRARY = ROOT / "include" / "reel"
FOLDER = ROOT / "build-reference"
INDEX = """\
# API reference

[Files](files.html) has the declarations of each header, after what they have in common. [Namespaces](namespaces.html)
and [classes](annotated.html) have them by name. The manual is in `docs/`.
"""

# clang-format names a namespace at its end, unless it is very short.
DETAIL = re.compile(r"(?ms)^namespace ((?:reel::)?detail[\w:]*) \{$([^{}]*^\}|.*?^\} // namespace \1$)(?: //[^\n]*)?")
DETAIL_CLASS = r"(?ms)^(?:(?:///|template) [^\n]*\n)*(?:REEL_ON_DEMAND )?(?:class|struct) {}\b[^;]*?\{{$.*?^\}};$"
INHERITOR = re.compile(r"(?m)^(struct (\w+) .*\{\n)    using (\w+)::\3;\n")
CONSTRUCTOR = r"(?m)^((?:    (?:///|template) .*\n)*    (?:explicit )?){}(\((?:[^()]|\([^()]*\))*\))"


def public_headers() -> Iterator[Path]:
    """The kernels' folders have no `detail` namespace: of those, only what reel.hpp names is public."""
    umbrella = (LIBRARY / "reel.hpp").read_text()
    for path in sorted(LIBRARY.rglob("*.h*")):
        name = path.relative_to(LIBRARY)
        if name.parts[0] not in ("cpu", "cuda") or f"<reel/{name}>" in umbrella:
            yield path


def without_definitions(header: str) -> str:
    kept, depth = [], 0
    for line in header.splitlines(keepends=True):
        if depth or line.startswith("#if REEL_DEFINITIONS"):
            depth += line.startswith("#if") - line.startswith("#endif")
        else:
            kept.append(line)
    return "".join(kept)


def without_details(header: str) -> str:
    """But for the classes whose members a public one has, as `nn::Conv2d` has those of `detail::ConvLayer`."""
    outside = DETAIL.sub("", header)
    bases = set(re.findall(r"(?m)^(?:class \w+ : public|struct \w+ :|using \w+ =) detail::(\w+)", outside))

    def only_bases(block: re.Match[str]) -> str:
        classes = "\n".join(text for base in sorted(bases) for text in re.findall(DETAIL_CLASS.format(base), block[2]))
        return classes and f"namespace {block[1]} {{\n{classes}\n}}"

    return re.sub(r"(?ms)^(?:///[^\n]*\n)*(?:class|struct) detail::.*?^\};$", "", DETAIL.sub(only_bases, header))


def public_part(header: str) -> str | None:
    """With its opening comment as that of the file. None if it declares nothing."""
    code = without_details(without_definitions(header))
    if not re.sub(r"(?m)^(#(.*\\\n)*|namespace |using std::|\}|\s*//|class \w+;).*|\s", "", code):
        return None
    opening = re.match(r"(//.*\n)*", code)
    assert opening
    code = re.sub(r"(?m)^#include .*\n", "", code[opening.end() :])
    code = re.sub(r"(?m)^( *)/\* ((?:(?!\*/|NOLINT)[\s\S])*\*/\n)(?= *\w)", r"\1/*! \\brief \2", code)  # in C
    summary = re.sub(r"(?m)^//", "///", opening[0]).replace("///", "/// \\brief", 1)
    return re.sub(r"(?m)^( */// [^`\n]*)(<\w+>)", r"\1`\2`", f"/// \\file\n{summary}\n{code}")  # no HTML tag


def with_constructors(part: str, library: str) -> str:
    """Doxygen shows none for a struct that inherits its own, as `nn::Conv2d` and `optim::Adam` do."""

    def spelled_out(struct: re.Match[str]) -> str:
        opening, name, base = struct.groups()
        found = re.findall(CONSTRUCTOR.format(base), library)
        return opening + "".join(f"{start}{name}{parameters};\n" for start, parameters in found)

    return INHERITOR.sub(spelled_out, part)


def generate() -> Path:
    """Gives the first page."""
    conda = find_conda()
    spec = ROOT / "tools" / "reference-environment.yml"
    doxygen = conda_environment(conda, "reference", spec) / "bin" / "doxygen" if conda else "doxygen"
    shutil.rmtree(FOLDER, ignore_errors=True)
    parts = {path: part for path in public_headers() if (part := public_part(path.read_text()))}
    library = "".join(parts.values())
    for path, part in parts.items():
        copy = FOLDER / "headers" / path.relative_to(LIBRARY.parent)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(with_constructors(part, library))
    (FOLDER / "headers" / "index.md").write_text(INDEX)
    result = capture([doxygen, ROOT / "docs" / "Doxyfile"], cwd=FOLDER)
    if result.returncode != 0:
        raise DevError(f"Doxygen failed:\n{result.stdout}")
    return FOLDER / "html" / "index.html"


def letters(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "", text)


def check() -> None:
    """That every op is there, with each comment that stands above it in its header."""
    generate()
    shown: dict[str, str] = {}
    for member in ElementTree.parse(FOLDER / "xml" / "namespacereel.xml").iter("memberdef"):
        name = member.findtext("name", "")
        shown[name] = shown.get(name, "") + letters("".join(member.itertext()))
    for op, header in public_ops(LIBRARY).items():
        if op not in shown:
            raise DevError(f"the reference lacks {op}")
        above = rf"((?:^///.*\n)+)(?:template .*\n)?\S.* {re.escape(op)}\("
        for comment in re.findall(above, without_details(without_definitions(header.read_text())), re.MULTILINE):
            if letters(comment) not in shown[op]:
                raise DevError(f"the reference lacks this comment on {op}:\n{comment}")
