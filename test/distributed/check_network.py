"""Two ranks on two hosts, which are network namespaces with a veth pair between them and no other way out."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from launch import MPIRUN, PROGRAM, on_ranks, output_of

SKIPPED = 77
IP = shutil.which("ip", path=f"{os.environ.get('PATH')}:/usr/sbin:/sbin") or "ip"
HOSTS = {f"reel-{os.getpid()}-{number}": f"192.0.2.{number}" for number in (1, 2)}
FIRST, SECOND = HOSTS
STEPS, GRADIENT_BYTES = 400, 4 * (7 * 64 + 65 * 3)


def remove(host: str) -> None:
    for process in output_of([IP, "netns", "pids", host]).split():
        with contextlib.suppress(ProcessLookupError):
            os.kill(int(process), signal.SIGKILL)
    output_of([IP, "netns", "delete", host])


@contextlib.contextmanager
def two_hosts() -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        try:
            for host in HOSTS:
                output_of([IP, "netns", "add", host])
                stack.callback(remove, host)
            output_of([IP, "-n", FIRST, "link", "add", "wire", "type", "veth", "peer", "wire", "netns", SECOND])
            output_of([IP, "netns", "exec", SECOND, "unshare", "--uts", "true"])
        except (AssertionError, OSError) as error:
            print(f"cannot make network namespaces, which takes iproute2 and root: {error}")
            sys.exit(SKIPPED)
        for host, address in HOSTS.items():
            output_of([IP, "-n", host, "address", "add", f"{address}/24", "dev", "wire"])
            for link in ("lo", "wire"):
                output_of([IP, "-n", host, "link", "set", link, "up"])
        yield


def bytes_across(steps: int) -> list[int]:
    """Trains on both hosts, and gives what the wire has carried each way since it was made."""
    # In place of ssh. Ranks with one host name would take each other for neighbours.
    agent = Path("agent").resolve()
    agent.write_text(f'#!/bin/sh\nshift\nexec {IP} netns exec {SECOND} unshare --uts sh -c "hostname {SECOND}; $*"\n')
    agent.chmod(0o755)
    Path("hosts").write_text("".join(f"{address} slots=1\n" for address in HOSTS.values()))
    options = ["--hostfile", "hosts", "--prtemca", "plm_ssh_agent", str(agent), "--mca", "btl", "self,tcp", "-n", "2"]
    output_of([IP, "netns", "exec", FIRST, *MPIRUN, *options, PROGRAM, "train", "sharded", str(steps), str(STEPS)])
    [wire] = json.loads(output_of([IP, "-n", SECOND, "-json", "-stats", "link", "show", "wire"]))
    return [wire["stats64"][way]["bytes"] for way in ("rx", "tx")]


def check() -> None:
    with two_hosts():
        starting = bytes_across(1)
        training = [total - 2 * start for total, start in zip(bytes_across(STEPS), starting)]
    print(f"{STEPS} steps sent {training} bytes each way")
    assert min(training) >= (STEPS - 1) * GRADIENT_BYTES
    assert not any(host in output_of([IP, "netns", "list"]) for host in HOSTS)
    over_tcp = Path("weights").read_bytes()
    Path("run").unlink()
    output_of(on_ranks(2, "train", "sharded", STEPS, STEPS))
    assert Path("weights").read_bytes() == over_tcp


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that the namespaces go
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        check()
