"""The tests under AddressSanitizer, LeakSanitizer and UndefinedBehaviorSanitizer."""

from __future__ import annotations

from tools.checks.variants import Variant, clang
from tools.process import ROOT

FLAGS = (
    "-fsanitize=address,undefined,fuzzer-no-link",
    f"-fsanitize-coverage-ignorelist={ROOT / 'test' / 'fuzz' / 'unguided.txt'}",
    "-gline-tables-only",
    "-w",  # warnings have a check of their own
)
# The emulator of CUDA switches stacks, and Open MPI leaks, so neither is built.
OPTIONS = ("-Doptimization=1", "-Db_lundef=false", "-Dcuda=disabled", "-Dmpi=disabled", "-Dbenchmarks=false")
SETTINGS = {
    "ASAN_OPTIONS": "allocator_may_return_null=1",  # tests ask for more memory than there is
    "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1",
}


def sanitized() -> Variant:
    """The fuzzers share this build."""
    return Variant("sanitizers", {**clang(), **SETTINGS}, FLAGS, OPTIONS)


def check_sanitizers() -> None:
    sanitized().test(without=["c-api-dlpack"], slowdown=10)  # Python cannot load a sanitized library


CHECKS = {"sanitizers": check_sanitizers}
