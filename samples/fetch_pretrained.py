"""Downloads the weights that samples/pretrained runs, 400 MB, from huggingface.co or the mirror in HF_ENDPOINT."""

from __future__ import annotations

import argparse
import hashlib
import http.client
import os
import sys
import tempfile
import urllib.request
from pathlib import Path

MODELS = {  # the name on the hub, and the SHA-256 of model.safetensors
    "resnet18": ("timm/resnet18.a1_in1k", "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612"),
    "distilgpt2": ("distilbert/distilgpt2", "e1ff18884359fe8beb795a5f414feb85a6ce3d929ad019c0d958c039d2b94a1b"),
}


class Unavailable(Exception):
    pass


def fetch(model: str, folder: Path) -> Path:
    """The model's file under `folder`. It appears only once it is whole."""
    name, checksum = MODELS[model]
    path = folder / name / "model.safetensors"
    if path.exists():
        return path
    url = f"{os.environ.get('HF_ENDPOINT', 'https://huggingface.co').rstrip('/')}/{name}/resolve/main/{path.name}"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            partial, digest = Path(scratch, path.name), hashlib.sha256()
            with urllib.request.urlopen(url, timeout=120) as source, partial.open("wb") as target:
                while block := source.read(1 << 20):
                    digest.update(block)
                    target.write(block)
            if digest.hexdigest() != checksum:
                raise Unavailable(f"{url} has the SHA-256 {digest.hexdigest()}, not {checksum}")
            partial.replace(path)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise Unavailable(f"cannot download {url} to {path}: {error}") from None
    return path


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("data/pretrained"), help="default: %(default)s")
    parser.add_argument("--model", choices=MODELS, help="default: both")
    options = parser.parse_args()
    try:
        for each in [options.model] if options.model else MODELS:
            print(fetch(each, options.folder))
    except Unavailable as reason:
        sys.exit(str(reason))
