"""Each way in which a stranger gets reel, outside the checkout. All start from what is committed.

Only the single command, ./dev and the conda package are optimised, which saves most of the time.
"""

from __future__ import annotations

import atexit
import functools
import os
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from tools import mnist_data, run_tests
from tools.checks.variants import LIBRARIES, conda, gcc
from tools.environments import conda_environment
from tools.process import JOBS, ROOT, DevError, capture

PROJECT = ROOT / "test" / "install"
#: Meson takes the wraps' archives from here, and downloads those that are missing.
PACKAGE_CACHE = Path(os.environ.get("MESON_PACKAGE_CACHE_DIR") or ROOT / "subprojects" / "packagecache").resolve()
LIBRARY_ONLY = ("-Dtests=false", "-Dsamples=false", "-Dbenchmarks=false")
#: By the name of the kernels: the processor's flag that they need, and what hides the better ones from glibc.
KERNELS = {"avx512bw": ("avx512vl", ""), "fma3+avx2": ("avx2", "-AVX512F"), "sse2": ("sse2", "-AVX512F,-AVX2")}

Variables = Mapping[str, str]


def output_of(*command: str | Path, env: Variables, cwd: Path) -> str:
    result = capture(command, env, cwd)
    if result.returncode != 0:
        raise DevError(f"{result.stdout[-6000:]}\nstatus {result.returncode}: {shlex.join(map(str, command))}")
    return result.stdout


def expect(wanted: str, output: str) -> None:
    if wanted not in output:
        raise DevError(f"expected {wanted!r} in:\n{output[-3000:]}")


def scratch() -> Path:
    folder = Path(tempfile.mkdtemp(prefix="reel-")).resolve()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def strangers_project() -> Path:
    folder = Path(shutil.copytree(PROJECT, scratch() / "stranger"))
    shutil.copy(ROOT / "samples" / "while_function.c", folder)
    return folder


def packaging_tool(name: str) -> Path:
    return conda_environment(conda(), "packaging", Path(__file__).with_name("packaging-environment.yml")) / "bin" / name


def without_conda() -> dict[str, str]:
    """The system's compiler and libraries alone."""
    folder = scratch()
    for program in (program for path in os.defpath.split(os.pathsep) for program in Path(path).iterdir()):
        if program.name not in ("micromamba", "mamba", "conda") and not (folder / program.name).is_symlink():
            (folder / program.name).symlink_to(program)
    hidden = re.compile(r"CONDA_.*|CC|CXX|(C|CXX|CPP|LD)FLAGS|PKG_CONFIG_PATH|CMAKE_PREFIX_PATH|LD_LIBRARY_PATH")
    kept = {name: value for name, value in os.environ.items() if not hidden.fullmatch(name)}
    return {**kept, "PATH": str(folder), "MESON_PACKAGE_CACHE_DIR": str(PACKAGE_CACHE)}


def meson() -> Path:
    gcc()
    return LIBRARIES / "bin" / "meson"


def build_with_meson(source: Path, env: Variables, *options: str) -> Path:
    env = {**env, "NINJA": str(LIBRARIES / "bin" / "ninja")}
    output_of(meson(), "setup", *options, "build", env=env, cwd=source)
    output_of(meson(), "compile", "-C", "build", "-j", str(JOBS), env=env, cwd=source)
    return source / "build"


def build_with_cmake(env: Variables, *options: str) -> Path:
    cmake, source = packaging_tool("cmake"), strangers_project()
    ninja = ["-GNinja", f"-DCMAKE_MAKE_PROGRAM={LIBRARIES / 'bin' / 'ninja'}"]
    output_of(cmake, "-B", "build", *ninja, *options, env=env, cwd=source)
    output_of(cmake, "--build", "build", "-j", str(JOBS), env=env, cwd=source)
    return source / "build"


def build_with_pkg_config(package: str, source: Path, env: Variables, *flags: str) -> Path:
    folder = scratch()
    found = shlex.split(output_of("pkg-config", "--cflags", "--libs", package, env=env, cwd=folder))
    libdir = output_of("pkg-config", "--variable=libdir", "reel", env=env, cwd=folder).strip()
    compiler = [env.get("CC", "cc")] if source.suffix == ".c" else [env.get("CXX", "c++"), "-std=c++20"]
    output_of(*compiler, *flags, source, *found, f"-Wl,-rpath,{libdir}", env=env, cwd=folder)
    return folder / "a.out"


@functools.cache
def mnist() -> Path:
    folder = Path(run_tests.with_test_data(os.environ).get("REEL_TEST_DATA", ROOT / "data"), "mnist")
    return folder if folder.is_dir() else mnist_data.find_data(ROOT / "data")


def trains(program: Path, mode: str, **variables: str) -> None:
    """Runs test/install/main.cpp with none of the build's variables. `mode` is a part of its `build_info`."""
    output = output_of(program, mnist(), env=variables, cwd=program.parent)
    expect(f"reel, {mode}", output)
    if int(output.rpartition("right: ")[2]) < (9000 if mnist().name == "mnist" else 7500):  # else Fashion-MNIST
        raise DevError(f"{program} did not learn:\n{output}")


def runs_a_graph(program: Path) -> None:
    expect("climb(2, 12, 3) = 17", output_of(program, env={}, cwd=program.parent))


def picks_its_kernels(program: Path) -> None:
    flags = Path("/proc/cpuinfo").read_text().split()
    for kernels, (flag, hidden) in KERNELS.items():
        if flag in flags:
            trains(program, f"compiled library, {kernels},", GLIBC_TUNABLES=f"glibc.cpu.hwcaps={hidden}")


def holds_no_path(prefix: Path, *folders: Path) -> None:
    for file in (file for file in prefix.rglob("*") if file.is_file() and not file.is_symlink()):
        for folder in folders:
            if found := re.search(re.escape(bytes(folder)) + rb"[ -~]*", file.read_bytes()):
                raise DevError(f"{file} names {found[0].decode()}")


def repository() -> Path:
    folder = scratch()
    output_of("git", "clone", "--quiet", ROOT, "reel", env=os.environ, cwd=folder)
    output_of("git", "checkout", "--quiet", "-B", "main", env=os.environ, cwd=folder / "reel")
    return folder / "reel"


@functools.cache
def archive() -> Path:
    source, env = repository(), gcc()
    output_of(meson(), "setup", *LIBRARY_ONLY, "build", env=env, cwd=source)
    output_of(meson(), "dist", "-C", "build", "--no-tests", "--formats", "gztar", env=env, cwd=source)
    return next(source.glob("build/meson-dist/reel-*.tar.gz"))


def release() -> str:
    return archive().name.removeprefix("reel-").removesuffix(".tar.gz")


def unpacked() -> Path:
    folder = scratch()
    output_of("tar", "xf", archive(), env=os.environ, cwd=folder)
    return folder / f"reel-{release()}"


def install(env: Variables, *options: str) -> Path:
    """From the archive. The result has been moved, and its sources and build folder are gone."""
    source, first, moved = unpacked(), scratch() / "first", scratch() / "moved"
    usual = ["--libdir=lib", "-Doptimization=0", *LIBRARY_ONLY]
    build = build_with_meson(source, env, f"--prefix={first}", *usual, *options)
    output_of(meson(), "install", "--no-rebuild", env=env, cwd=build)
    shutil.rmtree(source)
    first.rename(moved)
    holds_no_path(moved, source, first)
    return moved


@functools.cache
def installed() -> Path:
    return install(gcc(), "-Dcommand=enabled")


def finding(prefix: Path, env: Variables) -> dict[str, str]:
    folders = [prefix / "lib" / "pkgconfig", prefix / "share" / "pkgconfig", env.get("PKG_CONFIG_PATH")]
    return {**env, "PKG_CONFIG_PATH": os.pathsep.join(str(folder) for folder in folders if folder)}


def serves_pkg_config(prefix: Path, env: Variables) -> None:
    env = finding(prefix, env)
    picks_its_kernels(build_with_pkg_config("reel", PROJECT / "main.cpp", env))
    runs_a_graph(build_with_pkg_config("reel-c", ROOT / "samples" / "while_function.c", env))


def check_headers() -> None:
    """The command of docs/building.md, with the system's compiler."""
    folder, include = strangers_project(), unpacked() / "include"
    paths = [f"-I{include}", f"-I{LIBRARIES / 'include'}", f"-L{LIBRARIES / 'lib'}", f"-Wl,-rpath,{LIBRARIES / 'lib'}"]
    command = ["g++", "-std=c++20", "-O2", "-march=native", *paths, "main.cpp", "-ltbb", "-lz"]
    output_of(*command, env=without_conda(), cwd=folder)
    trains(folder / "a.out", "header-only")


def check_dist() -> None:
    """The other checks build from the archive."""
    tracked = output_of("git", "ls-tree", "-r", "--name-only", "HEAD", env=os.environ, cwd=ROOT).splitlines()
    source = unpacked()
    packed = [str(file.relative_to(source)) for file in source.rglob("*") if file.is_file()]
    if different := set(tracked) ^ set(packed):
        raise DevError(f"the archive and the repository differ in {', '.join(sorted(different))}")
    output_of(meson(), "setup", "--wrap-mode=nofallback", "build", env=gcc(), cwd=source)


def check_pkg_config() -> None:
    prefix = installed()
    env = finding(prefix, gcc())
    serves_pkg_config(prefix, env)
    trains(build_with_pkg_config("reel-header-only", PROJECT / "main.cpp", env), "header-only")
    extras = build_with_pkg_config("reel-images reel-distributed xsimd", PROJECT / "extras.cpp", env, "-march=native")
    for _, hidden in KERNELS.values():
        output_of(extras, env={"GLIBC_TUNABLES": f"glibc.cpu.hwcaps={hidden}"}, cwd=extras.parent)
    expect(f"reel {release()}", output_of(prefix / "bin" / "reel", "--version", env={}, cwd=prefix))


def levels_are_alike(prefix: Path) -> None:
    """A program that was linked with one level must start with any, and dlopen must find room for each."""
    libdir = prefix / "lib"
    exports = set()
    for library in libdir.glob("**/libreel.so"):
        symbols = output_of("nm", "-D", "--defined-only", library, env=os.environ, cwd=libdir)
        exports.add(frozenset(re.findall(r"(?m) [TDBR] (.*)", symbols)))
        segments = output_of("readelf", "-lW", library, env=os.environ, cwd=libdir)
        thread_local = int(segments.partition(" TLS ")[2].split()[4], 16)
        if thread_local > 256:
            raise DevError(f"{library} has {thread_local} bytes of thread-local variables; move some to the heap")
    if len(exports) != 1:
        raise DevError(f"only some levels define {frozenset.union(*exports) - frozenset.intersection(*exports)}")
    loading = "import ctypes; ctypes.CDLL('libreel.so'); ctypes.CDLL('libreel_c.so').reel_status_new()"
    output_of(sys.executable, "-c", loading, env={**os.environ, "LD_LIBRARY_PATH": str(libdir)}, cwd=libdir.parent)


def serves_cmake(prefix: Path, env: Variables) -> None:
    options = [f"-DCMAKE_PREFIX_PATH={prefix};{LIBRARIES}", f"-DREEL_VERSION={release()}"]
    build = build_with_cmake(env, *options)
    picks_its_kernels(build / "compiled")
    trains(build / "header_only", "header-only")
    runs_a_graph(build / "in_c")


def check_find_package() -> None:
    serves_cmake(installed(), gcc())


def check_fetch_content() -> None:
    options = [
        f"-DREEL_URL={repository().as_uri()}",
        f"-DREEL_PACKAGE_CACHE={PACKAGE_CACHE}",
        "-DCMAKE_BUILD_TYPE=None",
    ]
    for name, folder in {"NLOHMANN_JSON": "json-*", "XSIMD": "xsimd-*", "TBB": "oneTBB-*"}.items():
        # Meson's cache may hold a release unpacked.
        options += [f"-DFETCHCONTENT_SOURCE_DIR_{name}={path}" for path in PACKAGE_CACHE.glob(folder) if path.is_dir()]
    build = build_with_cmake(without_conda(), *options)
    trains(build / "compiled", "compiled library")
    trains(build / "header_only", "header-only")


def check_subproject() -> None:
    source = strangers_project()
    (source / "subprojects").mkdir()
    provide = "[provide]\ndependency_names = reel, reel-header-only\n"
    wrap = f"[wrap-git]\nurl = {repository().as_uri()}\nrevision = main\n{provide}"
    (source / "subprojects" / "reel.wrap").write_text(wrap)
    build = build_with_meson(source, without_conda(), "-Ddebug=false")
    trains(build / "compiled", "compiled library")
    trains(build / "header_only", "header-only")


def check_conda() -> None:
    source, channel, prefix = unpacked(), scratch(), scratch() / "environment"
    options = [
        "--experimental",
        "--recipe",
        "packaging/conda",
        "--channel",
        "conda-forge",
        "--output-dir",
        str(channel),
    ]
    output_of(
        packaging_tool("rattler-build"), "build", *options, env={**os.environ, "CPU_COUNT": str(JOBS)}, cwd=source
    )
    channels = ["--override-channels", "--channel", channel.as_uri(), "--channel", "conda-forge"]
    output_of(
        conda(), "create", "--yes", "--prefix", prefix, *channels, f"reel={release()}", env=os.environ, cwd=channel
    )
    shutil.rmtree(channel)
    holds_no_path(prefix, source, channel / "bld" / "rattler-build")
    levels_are_alike(prefix)
    serves_pkg_config(prefix, gcc())
    serves_cmake(prefix, gcc())


def check_dev_without_conda() -> None:
    output = output_of(sys.executable, "dev", "mnist", "--data", mnist(), env=without_conda(), cwd=repository())
    expect("accuracy", output)


def check_meson_without_conda() -> None:
    env = without_conda()
    serves_pkg_config(install(env, "-Dcuda=disabled"), env)


CHECKS = {
    "install-headers": check_headers,
    "install-dist": check_dist,
    "install-pkg-config": check_pkg_config,
    "install-libraries": lambda: levels_are_alike(installed()),
    "install-find-package": check_find_package,
    "install-conda": check_conda,
    # These take what the system lacks from the package cache or the network.
    "install-wraps-cmake": check_fetch_content,
    "install-wraps-subproject": check_subproject,
    "install-wraps-dev": check_dev_without_conda,
    "install-wraps-install": check_meson_without_conda,
}
