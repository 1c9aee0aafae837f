"""Runs one command in a guest that has no network."""
import shlex
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from boot import initramfs, kernel
from host_tools import HostTools
from store import Failure, say
from sysroot import sysroot

TIMED_OUT = 124
KERNEL_OPTIONS = "quiet panic=-1 mitigations=off cryptomgr.notests"


class Share(NamedTuple):
    host: Path
    guest: Path
    options: str  # for mount

    @classmethod
    def read_only(cls, host, guest=None):
        return cls(host, guest or host, "ro,cache=loose")

    @classmethod
    def writable(cls, host, guest=None):
        return cls(host, guest or host, "cache=mmap")


def system_shares(cpu):
    root = sysroot(cpu)
    folders = [root / "usr", *root.glob("etc/alternatives"), *root.glob("etc/java-*")]
    return [Share.read_only(folder, "/" / folder.relative_to(root)) for folder in folders]


def qemu_command(guest, job, shares, cpus, icount):
    command = [f"qemu-system-{guest.cpu.name}", *guest.cpu.qemu_options, "-accel", "tcg",
               "-smp", str(cpus), "-m", "3072", "-nic", "none", "-nodefaults", "-no-reboot",
               "-display", "none", "-serial", f"file:{job}/console",
               "-kernel", kernel(guest) / "image", "-initrd", job / "initramfs",
               "-append", f"{guest.cpu.kernel_options} {KERNEL_OPTIONS}"]
    if icount is not None:
        # With sleep=off, each wait for a shared file would last until the guest's next timer.
        command += ["-icount", f"shift={icount},sleep=on"]
    for tag, share in enumerate(shares):
        command += ["-virtfs", f"local,path={str(share.host).replace(',', ',,')},mount_tag=s{tag},"
                    "security_model=none,multidevs=remap"
                    + (",readonly=on" if share.options.startswith("ro,") else "")]
    return command


def follow(qemu, job, tools, timeout):
    """Passes on the command's output until the guest ends. False if it does not in time."""
    deadline = time.monotonic() + timeout
    with open(job / "out", "rb") as out, open(job / "err", "rb") as err:
        while True:
            ended = qemu.poll() is not None
            for source, sink in (out, sys.stdout.buffer), (err, sys.stderr.buffer):
                sink.write(source.read())
                sink.flush()
            if ended or time.monotonic() > deadline:
                return ended
            tools.serve()
            time.sleep(0.02)


def run_guest(guest, private, scratch, *, setup, command, shares, cpus, icount, timeout):
    """Runs the lines of `setup` and then `command` in busybox's shell, and returns the status.

    `private` and `scratch` are empty folders. The second is the guest's TMPDIR.
    """
    job = private / "job"
    job.mkdir()
    job.chmod(0o755)
    tools = HostTools(guest.cpu, calls=job / "calls", programs=private / "bin", scratch=scratch,
                      shared=[share.host for share in shares])
    setup = [shlex.join(["forward_to_host", str(scratch), *tools.names]), *setup]
    shares = [*system_shares(guest.cpu), Share(job, Path("/job"), "cache=none"),
              *sorted(shares, key=lambda share: share.guest)]
    mounts = [shlex.join(["share", f"s{tag}", str(share.guest), share.options])
              for tag, share in enumerate(shares)]
    arguments = qemu_command(guest, job, shares, cpus, icount)
    (job / "initramfs").write_bytes(initramfs(guest, {
        **{name: Path(__file__).with_name(f"{name}.sh").read_bytes()
           for name in ("init", "forward")},
        "command": command.encode(),
        "setup": "\n".join([f"date -s @{int(time.time()) + 1}", *mounts, *setup]).encode()}))
    for name in "out", "err", "console", "status":
        (job / name).touch()
    with subprocess.Popen(arguments, stdin=subprocess.DEVNULL) as qemu:
        try:
            ended = follow(qemu, job, tools, timeout)
        finally:
            qemu.kill()
    if status := (job / "status").read_text():
        return int(status)
    console = (job / "console").read_text(errors="replace")[-4000:]
    if ended:
        raise Failure(f"the guest ended before its command did. Its console said:\n{console}")
    say(f"stopped the guest after {timeout:g} s. Its console said:\n{console}")
    return TIMED_OUT
