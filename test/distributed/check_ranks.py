"""check_ranks.py MPIRUN PROGRAM TAGS COUNT...: runs those Catch2 cases on each number of ranks, and prints TAP."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from launch import on_ranks


def verdicts(tag: str, count: int) -> dict[str, bool]:
    """A case passes if it does on every rank."""
    with tempfile.TemporaryDirectory() as folder:
        *launcher, program = on_ranks(count)
        reporters = f"--reporter console --reporter xml::out={folder}/$$.xml"
        command = [*launcher, "sh", "-c", f'exec "$0" "$1" --order decl {reporters}', program, tag]
        result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            print(result.stdout, result.stderr)
            return {tag: False}
        reports = [ElementTree.parse(path) for path in Path(folder).iterdir()]
    assert len(reports) == max(count, 1)
    return {case.attrib["name"]: True for case in reports[0].iter("TestCase")}


def main() -> int:
    tag, counts = sys.argv[3], map(int, sys.argv[4:])
    cases = [(name, count, passed) for count in counts for name, passed in verdicts(tag, count).items()]
    for name, count, passed in cases:
        print("ok" if passed else "not ok", f"- {name} ({f'-n {count}' if count else 'no launcher'})")
    print(f"1..{len(cases)}")
    return int(not all(passed for _, _, passed in cases))


if __name__ == "__main__":
    sys.exit(main())
