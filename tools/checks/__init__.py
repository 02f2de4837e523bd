"""Checks that are too slow for CI. Each module of this package that has a `CHECKS` table offers some."""

from __future__ import annotations

import importlib
import pkgutil
import time
from collections.abc import Callable, Sequence

from tools.process import DevError, say


def all_checks() -> dict[str, Callable[[], None]]:
    """By name. A check fails by raising `DevError`."""
    modules = (importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__))
    return {name: check for module in modules for name, check in getattr(module, "CHECKS", {}).items()}


def check_all(prefixes: Sequence[str]) -> None:
    """Runs the checks whose names start with a prefix, or all, going on after a failure."""
    checks = all_checks()
    for prefix in prefixes:
        if not any(name.startswith(prefix) for name in checks):
            raise DevError(f"no check starts with {prefix!r}; there are: {', '.join(checks)}")
    failed = []
    for name, check in checks.items():
        if prefixes and not name.startswith(tuple(prefixes)):
            continue
        say(f"checking {name}")
        start = time.monotonic()
        try:
            check()
        except DevError as error:
            say(f"{name} failed: {error}")
            failed.append(name)
        else:
            say(f"{name} passed in {time.monotonic() - start:.0f} s")
    if failed:
        raise DevError(f"failed: {', '.join(failed)}")
