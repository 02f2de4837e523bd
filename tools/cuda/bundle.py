"""The libraries and data that a machine with a GPU but no network needs, as one archive."""

from __future__ import annotations

import re
import shutil
import tarfile
from pathlib import Path

from tools.process import ROOT, DevError

ARCHIVE = ROOT / "gpu-bundle.tar.xz"
MOST_BYTES = 50_000_000
PATTERNS = (
    "bin/pkg-config.bin",
    "include/CLI",
    "include/catch2",
    "include/dlpack",
    "include/nlohmann",
    "include/oneapi",
    "include/tbb",
    "include/x[st]*",
    "include/z[cl][oi][nb]*.h",
    "lib/libCatch2*.so*",
    "lib/libgcc_s.so.1",  # these two because the others were built with a newer compiler than the machine may have
    "lib/libstdc++.so*",
    "lib/libtbb.so*",
    "lib/libz.so*",
    "lib/pkgconfig/tbb.pc",
    "lib/pkgconfig/zlib.pc",
    "share/pkgconfig",
)


def pack(prefix: Path, mnist: Path) -> None:
    """`prefix` is the conda environment of environment.yml."""
    with tarfile.open(ARCHIVE, "w:xz", preset=1) as archive:
        for pattern in PATTERNS:
            for path in prefix.glob(pattern):
                archive.add(path, path.relative_to(prefix))
        for file in mnist.glob("*-ubyte*"):
            archive.add(file.resolve(), Path("mnist") / file.name)
    if ARCHIVE.stat().st_size > MOST_BYTES:
        raise DevError(f"{ARCHIVE} has more than {MOST_BYTES} bytes")


def unpack(prefix: Path) -> dict[str, str]:
    """Returns the variables that make Meson find the libraries."""
    if not ARCHIVE.exists():
        raise DevError(f"there is no {ARCHIVE.name}; make it with `./dev gpu bundle` on a machine that has a network")
    shutil.rmtree(prefix, ignore_errors=True)
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(prefix, filter="data")
    folders = [prefix / "lib" / "pkgconfig", prefix / "share" / "pkgconfig"]
    for file in (file for folder in folders for file in folder.iterdir()):
        file.write_text(re.sub(r"/\S*/\.env/dev", lambda _: str(prefix), file.read_text()))
    return {
        "PKG_CONFIG": str(prefix / "bin" / "pkg-config.bin"),
        "PKG_CONFIG_LIBDIR": ":".join(map(str, folders)),
        "PKG_CONFIG_PATH": "",
        "LDFLAGS": f"-L{prefix / 'lib'} -Wl,-rpath,{prefix / 'lib'}",
    }
