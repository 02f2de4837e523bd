"""The libraries and data that a machine with a GPU but no network needs, as one archive."""

from __future__ import annotations

import os
import re
import shutil
import tarfile
from pathlib import Path

from tools.process import ROOT, DevError, capture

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
    # Open MPI. The libraries that it needs are found by `libraries_of`.
    "bin/mpirun",
    "bin/prte*",
    "etc/openmpi-mca-params.conf",
    "include/mpi*.h",
    "lib/libmpi.so*",
    "lib/pkgconfig/ompi-c.pc",
    "lib/pmix",
    "share/openmpi",
    "share/pmix",
    "share/prte",
)


def libraries_of(program: Path, prefix: Path) -> set[Path]:
    """Those in `prefix` that it loads, as the links that it names and as the files."""
    links = {Path(os.path.normpath(path)) for path in re.findall(r"=> (/\S+)", capture(["ldd", program]).stdout)}
    return {path for link in links if link.is_relative_to(prefix) for path in (link, link.resolve())}


def variables(prefix: Path) -> dict[str, str]:
    """For running what was unpacked in `prefix`. Open MPI looks for its files where it was installed."""
    moved = dict.fromkeys(("OPAL_PREFIX", "PMIX_PREFIX", "PRTE_PREFIX"), str(prefix))
    return {**moved, "OMPI_PRTERUN": str(prefix / "bin" / "prterun")}


def pack(prefix: Path, mnist: Path) -> None:
    """`prefix` is the conda environment of environment.yml."""
    prefix = prefix.resolve()
    paths = {path for pattern in PATTERNS for path in prefix.glob(pattern)}
    paths |= libraries_of(prefix / "lib" / "libmpi.so", prefix) | libraries_of(prefix / "bin" / "prte", prefix)
    with tarfile.open(ARCHIVE, "w:xz", preset=1) as archive:
        for path in sorted(paths):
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
        "PATH": os.pathsep.join([os.environ["PATH"], str(prefix / "bin")]),
        "LDFLAGS": f"-L{prefix / 'lib'} -Wl,-rpath,{prefix / 'lib'}",
    }
