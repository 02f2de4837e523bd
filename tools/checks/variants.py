"""Building and testing with another compiler or other flags than ./dev's own, each in a folder of build-checks/."""

from __future__ import annotations

import shlex
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tools import run_tests
from tools.build import OPTIONS, conda_toolchain
from tools.environments import ENVIRONMENTS, conda_environment, find_conda
from tools.process import JOBS, ROOT, DevError, run

FOLDER = ROOT / "build-checks"
LIBRARIES = ENVIRONMENTS / "dev"


def conda() -> str:
    found = find_conda()
    if found is None:
        raise DevError("this check takes its compilers from conda-forge: install micromamba")
    return found


def gcc() -> dict[str, str]:
    """The variables of ./dev's own toolchain."""
    return conda_toolchain(conda())


def other_compiler(cc: str | Path, cxx: str | Path, libraries: Path = LIBRARIES) -> dict[str, str]:
    """Conda's g++ knows the folders of its environment, and any other compiler must be told."""
    folder = libraries / "lib"
    return {
        **gcc(),
        "CC": str(cc),
        "CXX": str(cxx),
        "CPPFLAGS": shlex.join([f"-isystem{libraries / 'include'}"]),
        "LDFLAGS": shlex.join([f"-L{folder}", f"-Wl,-rpath,{folder}", f"-Wl,-rpath-link,{folder}"]),
    }


def clang() -> dict[str, str]:
    prefix = conda_environment(conda(), "clang", Path(__file__).with_name("clang-environment.yml"))
    return other_compiler(prefix / "bin" / "clang", prefix / "bin" / "clang++")


@dataclass
class Variant:
    """For example `Variant("asan", clang(), ["-fsanitize=address"], ["-Doptimization=1"]).test(["core"])`."""

    name: str
    #: From `gcc`, `clang` or `other_compiler`, with any variables that the tests should see.
    env: Mapping[str, str]
    #: For compiling and for linking.
    flags: Sequence[str] = field(default_factory=list)
    #: For `meson setup`.
    options: Sequence[str] = field(default_factory=list)
    #: The command that runs each test.
    emulator: Sequence[str] = field(default_factory=list)

    @property
    def folder(self) -> Path:
        return FOLDER / self.name

    def configure(self) -> None:
        """Keeps what was built before, unless the toolchain, the flags or the options have changed."""
        env = dict(self.env)
        for name in ("CPPFLAGS", "LDFLAGS"):
            env[name] = f"{env.get(name, '')} {shlex.join(self.flags)}"
        wanted = repr([ROOT, OPTIONS, self.options, [env[name] for name in ("CXX", "CPPFLAGS", "LDFLAGS")]])
        stamp = self.folder / "variant.txt"
        if stamp.exists() and stamp.read_text() == wanted:
            run(["ninja", "-C", self.folder, "build.ninja"], self.env)
            return
        shutil.rmtree(self.folder, ignore_errors=True)
        run(["meson", "setup", *OPTIONS, *self.options, self.folder], env)
        stamp.write_text(wanted)

    def build(self, *targets: str) -> None:
        """The targets are paths inside the folder. With none, builds all."""
        self.configure()
        run(["ninja", "-C", self.folder, "-j", str(JOBS), *targets], self.env)

    def test(self, names: Sequence[str] = (), without: Sequence[str] = (), slowdown: int = 1) -> None:
        """Builds and runs the tests whose name contains one of `names`, or all, except those in `without`."""
        self.configure()
        tests = [test for test in run_tests.list_tests(self.folder, names) if test["name"] not in without]
        tests = [{**test, "emulator": self.emulator, "timeout": slowdown * test["timeout"]} for test in tests]
        self.build(*run_tests.targets_of(self.folder, tests) if names else ["all", "meson-test-prereq"])
        outcome = run_tests.run_all(tests, self.folder, run_tests.with_test_data(self.env))
        outcome.report()
        if outcome.failures:
            raise DevError(f"{self.name}: {outcome.summary()}")
