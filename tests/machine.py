"""All that the tests know about each CPU."""
import platform
from typing import NamedTuple


class Machine(NamedTuple):
    libc: str
    system_calls: dict  # the numbers of those that tests deny


MACHINES = {
    "x86_64": Machine(
        libc="/usr/lib/x86_64-linux-gnu/libc.so.6",
        system_calls={"ioctl": 16, "ptrace": 101, "sched_setaffinity": 203, "perf_event_open": 298,
                      "process_vm_readv": 310, "sched_setattr": 314}),
}
MACHINE = MACHINES[platform.machine()]


def denials(**errors):
    """The rules that make the program `deny` fail each named system call with that error."""
    return ",".join(f"{MACHINE.system_calls[name]}:{error}" for name, error in errors.items())
