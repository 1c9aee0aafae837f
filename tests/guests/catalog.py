"""The guests, and the CPUs that they have."""
import platform
from typing import NamedTuple

RELEASE = "bookworm"  # of the programs and libraries in a sysroot


class Cpu(NamedTuple):
    name: str  # as uname has it
    debian: str
    qemu_package: str
    qemu_options: tuple
    kernel_options: str

    @property
    def triplet(self):
        return f"{self.name}-linux-gnu"

    @property
    def is_foreign(self):
        return self.name != platform.machine()


class Guest(NamedTuple):
    cpu: Cpu
    release: str
    flavour: str  # the package linux-image-FLAVOUR depends on the release's kernel


# With a newer CPU, or without tsc=reliable, the clock is the HPET, which the vDSO cannot read.
X86_64 = Cpu("x86_64", "amd64", "qemu-system-x86", ("-cpu", "Nehalem"),
             "console=ttyS0 tsc=reliable")
# The standard cipher for pointers is slow to emulate, and with SVE perf cannot sample cpu-clock.
ARM64 = Cpu("aarch64", "arm64", "qemu-system-arm",
            ("-M", "virt", "-cpu", "max,pauth-impdef=on,sve=off"), "console=ttyAMA0")

GUESTS = {
    "5.10": Guest(X86_64, "bullseye", "amd64"),
    "6.1": Guest(X86_64, "bookworm", "amd64"),
    "6.12": Guest(X86_64, "trixie", "amd64"),
    "arm64": Guest(ARM64, "bookworm", "arm64"),
    "arm64-16k": Guest(ARM64, "trixie", "arm64-16k"),
}
