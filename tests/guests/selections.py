"""Which tests run in which guest. Tests marked `guest` are added to each run as root."""
from typing import NamedTuple

from catalog import GUESTS


class Run(NamedTuple):
    guest: str
    is_root: bool  # otherwise a user, whom Debian's default denies perf_event
    tests: list  # pytest's arguments, in tests/cli


class Selection(NamedTuple):
    runs: list
    icount: int
    timeout: int  # seconds for each run; only a hang gets this far


def cases(*names):
    return [f"record/test_cases.py::test_case[{name}]" for name in names]


ATTACHING = "record/test_launch_and_attach.py::test_attach_leaves_the_target_running"
KERNEL_NAMES = "record/test_perf.py::test_kernel_frames_are_named"
CYCLES = "record/test_perf.py::test_hardware_event_works_or_says_why_not"
WAITING = "record/test_wall.py::test_a_parent_waiting_in_vfork_keeps_its_callers"
PYTHON = "record/test_scripts.py::test_a_throw_through_generators[python]"

# The longest come first. None may time a wait closely: an idle guest's clock is the host's.
SHORT = [
    Run("arm64", True, [*cases("link-register-signed", "blocked-leaves", "signal-handler", "vdso",
                               "plt-stub"), PYTHON, CYCLES]),
    Run("5.10", True, [*cases("dlopen-reuse", "huge-frame"), f"{WAITING}[perf-gcc]", KERNEL_NAMES]),
    Run("6.1", True, [*cases("sigaltstack", "vdso"), f"{ATTACHING}[perf]"]),
    Run("6.1", False, [*cases("dlopen-reuse"), f"{WAITING}[ptrace-gcc]", f"{ATTACHING}[ptrace]"]),
]

# A case whose compiler cannot build for the guest is skipped.
FOR_ANYONE = [ATTACHING, WAITING, PYTHON,
              "record/test_wall.py::test_each_wait_is_charged_to_its_whole_stack"]
FOR_A_USER = [*FOR_ANYONE, *cases("dlopen-reuse", "huge-frame", "short-children", "signal-handler")]
FOR_ROOT = [*FOR_ANYONE, KERNEL_NAMES, CYCLES, "record/test_cases.py", "record/test_other_users.py",
            "record/test_scripts.py::test_each_version",
            "record/test_scripts.py::test_the_known_profile_without_privileges"]
WIDE = [*(Run(guest, True, FOR_ROOT) for guest in reversed(GUESTS)),
        *(Run(guest, False, FOR_A_USER) for guest in reversed(GUESTS))]

# Targets work for a set CPU time, so a slower CPU is done sooner, but starting up weighs more.
SELECTIONS = {"short": Selection(SHORT, icount=2, timeout=1200),
              "wide": Selection(WIDE, icount=1, timeout=4 * 3600)}
