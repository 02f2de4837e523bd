"""The whole suite with the compilers and vectors that CI, with a current g++ and this processor's, leaves out."""

from __future__ import annotations

import shutil

from tools.checks.variants import Variant, clang, other_compiler
from tools.lint import OLDEST_COMPILER
from tools.process import DevError


def oldest_gcc_with_avx2() -> Variant:
    cc, cxx = (shutil.which(name) for name in (OLDEST_COMPILER.replace("g++", "gcc"), OLDEST_COMPILER))
    if cc is None or cxx is None:
        raise DevError(f"install {OLDEST_COMPILER}")
    return Variant("gcc-avx2", other_compiler(cc, cxx), ["-march=x86-64-v3"], ["-Dnative=false"])


def clang_with_sse2() -> Variant:
    # Without fused multiply-add, some extreme values overflow sooner, in PyTorch as well.
    env = {**clang(), "ATEN_CPU_CAPABILITY": "default"}
    return Variant("clang-sse2", env, ["-march=x86-64"], ["-Dnative=false"])


CHECKS = {
    "portable-gcc-avx2": lambda: oldest_gcc_with_avx2().test(),
    # The GPU's kernels fuse multiply-adds, so on a few extreme values they differ from a CPU that does not.
    "portable-clang-sse2": lambda: clang_with_sse2().test(without=["cuda-table"], slowdown=4),
}
