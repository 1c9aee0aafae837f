"""Which tests run in which guest. Tests marked `guest` are added to each run as root."""
from typing import NamedTuple

from catalog import GUESTS


class Run(NamedTuple):
    guest: str
    is_root: bool  # otherwise a user, whom Debian's default denies perf_event
    tests: list  # pytest's arguments, in tests/cli


def cases(*names):
    return [f"record/test_cases.py::test_case[{name}]" for name in names]


def waits(*samplers):
    return [f"record/test_wall.py::test_each_wait_is_charged_to_its_whole_stack[{sampler}--O2]"
            for sampler in samplers]


def script(sampler, language):
    return f"record/test_scripts.py::test_attaching_and_waiting[{sampler}-{language}]"


ATTACHING = "record/test_launch_and_attach.py::test_attach_leaves_the_target_running"
KERNEL_NAMES = "record/test_perf.py::test_kernel_frames_are_named"
CYCLES = "record/test_perf.py::test_hardware_event_works_or_says_why_not"

# The longest come first.
SHORT = [
    Run("arm64", True, [*cases("link-register-signed", "blocked-leaves", "signal-handler", "vdso",
                               "plt-stub"),
                        *waits("perf"), script("perf", "python"), script("ptrace", "ruby"), CYCLES]),
    Run("5.10", True, [*cases("dlopen-reuse", "huge-frame"), *waits("perf"), KERNEL_NAMES]),
    Run("6.1", True, [*cases("sigaltstack", "vdso"), f"{ATTACHING}[perf]"]),
    Run("6.1", False, [*cases("dlopen-reuse"), *waits("ptrace"), f"{ATTACHING}[ptrace]"]),
]

WIDE = []

SELECTIONS = {"short": SHORT, "wide": WIDE}
