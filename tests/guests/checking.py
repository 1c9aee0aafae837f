"""Runs a selection of the tests in several guests, as many at once as there are CPUs."""
import argparse
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from catalog import GUESTS
from selections import SELECTIONS
from store import SOURCE

TESTS = SOURCE / "tests/cli"
NO_TESTS = 5  # pytest's status


def marked_for(guest, marker):
    """The tests that bear the marker. Their parameters may differ there, and are left off."""
    listed = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "--collect-only", "-q", "-m",
         marker], cwd=TESTS, env=dict(os.environ, SPROF_GUEST=guest), stdout=subprocess.PIPE,
        text=True)
    if listed.returncode not in (0, NO_TESTS):
        sys.exit(listed.stdout)
    return sorted({line.removeprefix("cli/").partition("[")[0]
                   for line in listed.stdout.splitlines() if line.startswith("cli/")})


def passes(run, selection):
    began = time.monotonic()
    # Root's tests become another user to use perf_event without privileges.
    who = ["--paranoid=2"] if run.is_root else ["--user"]
    marked = marked_for(run.guest, run.marker) if run.marker else []
    pace = "--cpus=2" if run.has_two_cpus else f"--icount={selection.icount}"
    done = subprocess.run(
        [SOURCE / "tests/guests/run", run.guest, pace,
         f"--timeout={selection.timeout}", "-m", "", *who, *marked, *run.tests],
        cwd=TESTS, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
    print(f"-- {run.guest}, as {'root' if run.is_root else 'a user'}: "
          f"{'FAILED' if done.returncode else 'passed'} in {time.monotonic() - began:.0f} s\n"
          f"{done.stdout}", end="", flush=True)
    return done.returncode == 0


def main():
    parser = argparse.ArgumentParser(prog="tests/guests/check", description=__doc__)
    parser.add_argument("selection", choices=SELECTIONS)
    parser.add_argument("guests", nargs="*", metavar="GUEST", help="only in these")
    options = parser.parse_args()
    selection = SELECTIONS[options.selection]
    if absent := set(options.guests) - {run.guest for run in selection.runs}:
        parser.error(f"the {options.selection} selection has nothing for {min(absent)}")
    runs = [run for run in selection.runs if run.guest in (options.guests or GUESTS)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda run: passes(run, selection), runs))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
