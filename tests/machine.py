"""All that the tests know about each CPU."""
import platform
from typing import NamedTuple


class Machine(NamedTuple):
    libc: str
    compiler_32: str  # builds for its 32-bit forerunner
    signing_flag: str  # makes a compiler sign return addresses, if the CPU can
    branch_flags: str  # make the compiler mark where branches may land, and then the linker
    multiply: str  # how a listing shows the multiplication in BURN
    system_calls: dict  # the numbers of those that tests deny


MACHINES = {
    "x86_64": Machine(
        libc="/usr/lib/x86_64-linux-gnu/libc.so.6",
        compiler_32="gcc -m32",
        signing_flag="",
        branch_flags="-fcf-protection -Wl,-z,ibtplt",
        multiply="imul",
        system_calls={"ioctl": 16, "ptrace": 101, "sched_setaffinity": 203, "perf_event_open": 298,
                      "process_vm_readv": 310, "sched_setattr": 314}),
    "aarch64": Machine(
        libc="/usr/lib/aarch64-linux-gnu/libc.so.6",
        compiler_32="clang --target=armv7-linux-gnueabihf -fuse-ld=lld",
        signing_flag="-mbranch-protection=standard",
        branch_flags="-mbranch-protection=standard",
        multiply="madd",
        system_calls={"ioctl": 29, "ptrace": 117, "sched_setaffinity": 122, "perf_event_open": 241,
                      "process_vm_readv": 270, "sched_setattr": 274}),
}
CPU = platform.machine()
MACHINE = MACHINES[CPU]


def denials(**errors):
    """The rules that make the program `deny` fail each named system call with that error."""
    return ",".join(f"{MACHINE.system_calls[name]}:{error}" for name, error in errors.items())
