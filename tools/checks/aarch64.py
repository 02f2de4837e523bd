"""The kernels' tests with NEON, cross-compiled and run under qemu. The target's libraries are Debian's, through apt."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path

from tools.checks.variants import LIBRARIES, Variant, conda, gcc
from tools.environments import ENVIRONMENTS, STAMP, conda_environment, read_stamp
from tools.process import DevError, capture, run

KERNEL_TESTS = ("kernels", "ops", "convolution", "recurrent", "attention", "norms", "runtime", "data-tfrecord")
LIKE_NAMED = ("data-images-ops", "data-tfrecord-peer", "data-tfrecord-real-peer")
SOURCE = "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] http://deb.debian.org/debian trixie main"
PACKAGES = "libc6 libc6-dev linux-libc-dev libtbb12 libtbb-dev libcatch2-dev zlib1g zlib1g-dev"
SYSROOT = ENVIRONMENTS / "aarch64-sysroot"
TARGET_LIBRARIES = SYSROOT / "usr/lib/aarch64-linux-gnu"


def unpack_sysroot() -> None:
    """apt keeps its lists in a scratch folder, so this needs no root and installs nothing."""
    wanted = f"{SOURCE}\n{PACKAGES}"
    if read_stamp(SYSROOT) == wanted:
        return
    shutil.rmtree(SYSROOT, ignore_errors=True)
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "sources.list").write_text(SOURCE)
        Path(scratch, "lists").mkdir()
        settings = {
            "APT::Architecture": "arm64",
            "APT::Architectures": "arm64",
            "Dir::Etc::SourceList": f"{scratch}/sources.list",
            "Dir::Etc::SourceParts": "-",
            "Dir::State::Lists": f"{scratch}/lists",
            "Dir::State::Status": "/dev/null",
            "Dir::Cache": scratch,
        }
        for step in (["update"], ["download", *PACKAGES.split()]):
            result = capture(["apt-get", *(f"-o{k}={v}" for k, v in settings.items()), *step], cwd=Path(scratch))
            if result.returncode != 0:
                raise DevError(f"apt cannot get Debian's libraries for arm64:\n{result.stdout}")
        for package in Path(scratch).glob("*.deb"):
            run(["dpkg-deb", "--extract", package, SYSROOT])
    (SYSROOT / "lib").symlink_to("usr/lib")
    (SYSROOT / STAMP).write_text(wanted)


def aarch64() -> Variant:
    prefix = conda_environment(conda(), "aarch64", Path(__file__).with_name("aarch64-environment.yml"))
    unpack_sysroot()
    tool = f"{prefix}/bin/aarch64-conda-linux-gnu-"
    runtime = Path(capture([f"{tool}g++", "-print-libgcc-file-name"]).stdout.strip()).parent
    # Libraries that are all headers are the host's. They come last, behind the target's own oneTBB and Catch2.
    compile_args = [
        f"--sysroot={SYSROOT}",
        f"-idirafter{SYSROOT}/usr/include/aarch64-linux-gnu",
        f"-idirafter{LIBRARIES}/include",
        "-march=armv8-a+crc",
        "-Wno-psabi",  # notes on how g++ 9 passed structs of vectors
    ]
    link_args = [f"--sysroot={SYSROOT}", f"-B{TARGET_LIBRARIES}"]
    link_args += [f"-Wl,{option},{TARGET_LIBRARIES}:{runtime}" for option in ("-rpath", "-rpath-link")]
    search = [TARGET_LIBRARIES / "pkgconfig", SYSROOT / "usr/share/pkgconfig", LIBRARIES / "share/pkgconfig"]
    cross_file = prefix / "cross.ini"
    text = f"""
[binaries]
c = '{tool}gcc'
cpp = '{tool}g++'
ar = '{tool}ar'
strip = '{tool}strip'
pkg-config = 'pkg-config'

[properties]
sys_root = '{SYSROOT}'
pkg_config_libdir = {list(map(str, search))}

[built-in options]
c_args = {compile_args}
cpp_args = {compile_args}
c_link_args = {link_args}
cpp_link_args = {link_args}

[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
"""
    if not cross_file.exists() or cross_file.read_text() != text:
        cross_file.write_text(text)
    env = {**gcc(), "PKG_CONFIG_PATH": "", "QEMU_LD_PREFIX": str(SYSROOT), "QEMU_EXECVE": "1"}
    options = [f"--cross-file={cross_file}", "-Dauto_features=disabled", "-Dsamples=false", "-Dbenchmarks=false"]
    return Variant("aarch64", env, options=options, emulator=[str(prefix / "bin/qemu-execve-aarch64")])


CHECKS = {"portable-aarch64": lambda: aarch64().test(KERNEL_TESTS, without=LIKE_NAMED, slowdown=10)}
