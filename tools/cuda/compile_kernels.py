"""Has the real NVRTC compile every kernel in a cache, for each architecture that reel supports first."""

from __future__ import annotations

import argparse
import ctypes
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tools.cuda.toolkit import toolkit
from tools.process import JOBS

ARCHITECTURES = ("sm_80", "sm_90")


def complaint(source: bytes, options: Sequence[bytes]) -> str:
    """Empty if the source compiles to machine code."""
    nvrtc = ctypes.CDLL(str(toolkit() / "lib64" / "libnvrtc.so"))
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, b"kernel", 0, None, None)
    status = nvrtc.nvrtcCompileProgram(program, len(options), (ctypes.c_char_p * len(options))(*options))
    nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value)
    nvrtc.nvrtcGetProgramLog(program, log)
    nvrtc.nvrtcGetCUBINSize(program, ctypes.byref(size))
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    return "" if status == 0 and size.value else log.value.decode() or f"status {status}"


def check(file: Path) -> str:
    """A cached kernel starts with `// NVRTC version options...`, and its source ends at a zero byte."""
    passed = file.with_suffix(".compiles")
    if passed.exists():
        return ""
    header, _, source = file.read_bytes().partition(b"\0")[0].partition(b"\n")
    options = [option for option in header.split()[3:] if not option.startswith(b"--gpu-architecture")]
    for architecture in ARCHITECTURES:
        if problem := complaint(source, [*options, f"--gpu-architecture={architecture}".encode()]):
            return f"{file} for {architecture}:\n{problem}"
    passed.touch()
    return ""


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.cuda.compile_kernels", description=__doc__)
    parser.add_argument("cache", type=Path, help="what XDG_CACHE_HOME was when the kernels ran")
    parser.add_argument("--containing", default="", help="only kernels whose source has this text")
    options = parser.parse_args()
    files = sorted((options.cache / "reel" / "kernels").glob("*.v1"))
    files = [file for file in files if options.containing.encode() in file.read_bytes()]
    with ProcessPoolExecutor(JOBS) as pool:
        problems = list(filter(None, pool.map(check, files, chunksize=4)))
    print(*problems[:3], f"{len(files) - len(problems)} of {len(files)} kernels compile for", *ARCHITECTURES)
    return 1 if problems or not files else 0


if __name__ == "__main__":
    sys.exit(main())
