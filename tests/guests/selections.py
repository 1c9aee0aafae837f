"""Which tests run in which guest. """
from typing import NamedTuple

from catalog import GUESTS


class Run(NamedTuple):
    guest: str
    is_root: bool  # otherwise a user, whom Debian's default denies perf_event
    tests: list  # pytest's arguments, in tests/cli
    marker: str = ""  # all the tests that bear it are added
    has_two_cpus: bool = False  # and so a clock that follows the host's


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

RUNTIMES = "record/test_runtimes.py::test_calls_and_lines"

TASKS = "record/test_tasks.py::test_a_task_that_awaits_others_is_their_caller[python]"

HEAP = [f"record/test_heap.py::test_{name}" for name in (
    "a_riot_of_threads_signals_and_forks", "c_with_threads_and_a_fork")]

SYSTEM = [f"record/test_system.py::test_{name}" for name in (
    "all_that_runs_is_sampled[root]", "a_name_finds_processes_now_and_later[user]",
    "a_cgroup_takes_what_is_in_it_and_what_joins[root]")]
TRACING = [f"record/test_events.py::test_{name}" for name in (
    "calls_are_counted_by_caller[uprobe]", "a_system_calls_tracepoint_is_counted_by_caller",
    "no_probe_outlives_a_killed_recorder")]
WAKERS = [f"record/test_waits.py::test_a_{thing}_is_blamed_on_its_waker"
          for thing in ("condition", "rust_mutex")]

# The longest come first. None may time a wait closely: an idle guest's clock is the host's.
SHORT = [
    Run("arm64", True, [*cases("link-register-signed", "blocked-leaves", "signal-handler", "vdso",
                               "plt-stub"), PYTHON, RUNTIMES, CYCLES, HEAP[0],
                        *cases("ruby-method-names"), TRACING[1]]),
    Run("5.10", True, [*cases("dlopen-reuse", "huge-frame"), f"{WAITING}[perf-gcc]", KERNEL_NAMES]),
    Run("6.1", True, [*cases("sigaltstack", "vdso"), f"{ATTACHING}[perf]", *SYSTEM, *TRACING,
                      *WAKERS]),
    Run("6.1", False, [*cases("dlopen-reuse"), f"{WAITING}[ptrace-gcc]", f"{ATTACHING}[ptrace]"]),
]

# A case whose compiler cannot build for the guest is skipped.
FOR_ANYONE = [ATTACHING, WAITING, PYTHON, RUNTIMES, TASKS, *HEAP,
              "record/test_wall.py::test_each_wait_is_charged_to_its_whole_stack"]
FOR_A_USER = [*FOR_ANYONE, *cases("dlopen-reuse", "huge-frame", "short-children", "signal-handler")]
FOR_ROOT = [*FOR_ANYONE, KERNEL_NAMES, CYCLES, "record/test_cases.py", "record/test_other_users.py",
            "compat/test_other_cpus.py", "record/test_scripts.py::test_each_version",
            "record/test_scripts.py::test_the_known_profile_without_privileges"]
# Go 1.19 has a wrong GNU hash for the vDSO's clock on arm64, and Linux 6.12 has no other table.
LEFT_OUT = {"arm64-16k": ["-k", "not go-clock-and-growth"]}
WIDE = [*(Run(guest, True, [*FOR_ROOT, *LEFT_OUT.get(guest, [])], "guest")
          for guest in reversed(GUESTS)),
        *(Run(guest, True, [], "two_cpus", has_two_cpus=True) for guest in reversed(GUESTS)),
        *(Run(guest, False, FOR_A_USER) for guest in reversed(GUESTS))]

# Targets work for a set CPU time, so a slower CPU is done sooner, but starting up weighs more.
SELECTIONS = {"short": Selection(SHORT, icount=2, timeout=1200),
              "wide": Selection(WIDE, icount=1, timeout=4 * 3600)}
