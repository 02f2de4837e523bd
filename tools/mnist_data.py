"""Finding data for the MNIST sample: a cached copy, else a mirror, else Debian's Fashion-MNIST."""

from __future__ import annotations

import gzip
import hashlib
import http.client
import os
import shutil
import subprocess
import tempfile
import urllib.request
import zlib
from pathlib import Path

from tools.process import DevError, capture, say

MIRRORS = ("https://ossci-datasets.s3.amazonaws.com/mnist", "https://storage.googleapis.com/cvdf-datasets/mnist")
MIRROR_TIMEOUT_S = 5
APT_TIMEOUT_S = 600
FASHION_PACKAGE = "dataset-fashion-mnist"
LARGEST_FILE = 64 << 20  # bytes, compressed or not

# Of the decompressed contents: copies of MNIST differ in their gzip wrappers.
SHA256 = {
    "train-images-idx3-ubyte.gz": "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
    "train-labels-idx1-ubyte.gz": "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
    "t10k-images-idx3-ubyte.gz": "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
    "t10k-labels-idx1-ubyte.gz": "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
}


def find_data(cache: Path) -> Path:
    """Returns a folder under `cache` with the four IDX files. REEL_MNIST_MIRROR replaces the mirrors."""
    mnist, fashion = cache / "mnist", cache / "fashion-mnist"
    chosen = os.environ.get("REEL_MNIST_MIRROR")
    missing = [name for name in SHA256 if not is_intact(mnist / name)]
    if not missing or any(download(mirror, missing, mnist) for mirror in ([chosen] if chosen else MIRRORS)):
        return mnist
    if not all((fashion / name).exists() for name in SHA256):
        fetch_fashion_mnist(fashion)
    say(
        "MNIST could not be downloaded, so THIS IS FASHION-MNIST: pictures of clothes, not digits.\n"
        "     Expect about 88% accuracy instead of 97%. For MNIST, go online or pass --data DIR."
    )
    return fashion


def is_intact(path: Path) -> bool:
    try:
        with gzip.open(path) as file:
            return hashlib.sha256(file.read(LARGEST_FILE)).hexdigest() == SHA256[path.name]
    except (OSError, EOFError, zlib.error):
        return False


def download(mirror: str, names: list[str], folder: Path) -> bool:
    """A file appears in `folder` only once it is whole and verified."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        for name in names:
            url, partial = f"{mirror.rstrip('/')}/{name}", Path(scratch, name)
            say(f"downloading {url}")
            try:
                with urllib.request.urlopen(url, timeout=MIRROR_TIMEOUT_S) as response:
                    partial.write_bytes(response.read(LARGEST_FILE))
            except (OSError, ValueError, http.client.HTTPException) as error:
                say(f"the download failed: {error}")
                return False
            if not is_intact(partial):
                say(f"{name} has the wrong checksum; discarded")
                return False
            partial.replace(folder / name)
    return True


def fetch_fashion_mnist(folder: Path) -> None:
    advice = "pass --data DIR, a folder with MNIST's four IDX files"
    if not (shutil.which("apt-get") and shutil.which("dpkg-deb")):
        raise DevError(f"cannot download MNIST, and there is no apt-get to fetch Fashion-MNIST with; {advice}")
    say(f"fetching Debian's package {FASHION_PACKAGE}, without installing it")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as temporary:
        scratch = Path(temporary)
        try:
            package = download_debian_package(FASHION_PACKAGE, scratch)
            subprocess.run(["dpkg-deb", "--extract", package, scratch / "files"], check=True)
        except (DevError, subprocess.SubprocessError) as error:
            raise DevError(f"{error}\ncan fetch neither MNIST nor Fashion-MNIST; {advice}") from error
        for name in SHA256:
            (scratch / "files/usr/share/datasets/fashion-mnist" / name).replace(folder / name)


def download_debian_package(name: str, scratch: Path) -> Path:
    """Works without root. apt verifies the package against its signed lists."""
    result = capture(["apt-get", "download", name], cwd=scratch, timeout=APT_TIMEOUT_S)
    if result.returncode != 0:
        # The system's lists may be empty or stale. Fetch our own, without the hooks that maintain the system's.
        (scratch / "lists" / "partial").mkdir(parents=True)
        config = scratch / "apt.conf"
        config.write_text(
            f'Dir::State::Lists "{scratch}/lists";\nDir::Cache "{scratch}";\n'
            'Acquire::Retries "0";\nAcquire::http::Timeout "15";\n'
            "#clear APT::Update::Pre-Invoke;\n"
            "#clear APT::Update::Post-Invoke;\n"
            "#clear APT::Update::Post-Invoke-Success;\n"
        )
        # Its status is ignored: it fails if any one source does.
        capture(["apt-get", "-c", config, "update"], timeout=APT_TIMEOUT_S)
        result = capture(["apt-get", "-c", config, "download", name], cwd=scratch, timeout=APT_TIMEOUT_S)
    if result.returncode != 0:
        raise DevError(f"apt-get: {result.stdout.strip()}")
    return next(scratch.glob("*.deb"))
