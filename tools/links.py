"""Checks that the links within the checkout lead to a file, and to a heading if they name one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from tools import markdown


def broken(pages: Iterable[Path]) -> Iterator[str]:
    """Yields `file:line: problem`."""
    for page in pages:
        for line, link in markdown.links(page.read_text()):
            parts = urlsplit(link)
            if parts.scheme:
                continue
            target = page.parent / unquote(parts.path) if parts.path else page
            if not target.exists():
                yield f"{page}:{line}: {link} leads to no file"
            elif target.suffix == ".md" and parts.fragment not in {"", *markdown.anchors(target.read_text())}:
                yield f"{page}:{line}: {link} leads to no heading"
