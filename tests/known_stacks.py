"""Programs whose true stacks are known.

A case is a folder with `build.sh`, which makes `./run` (exit 77: a tool is missing), and `expect`.
Each line of that is `MIN MAX REGEX`: from MIN to MAX percent of the stacks must match.
A file named `matrix` leaves the case to CI, and says why.
Sources that several cases build are in `common`, whose files are copied beside those of each case.
"""
import shutil

import pytest

from harness import HANG, TESTS

CASES = TESTS / "cases"


def build_case(sprof, name):
    for source in [*(CASES / "common").iterdir(), *(CASES / name).iterdir(), CASES / "burn.h"]:
        shutil.copyfile(source, sprof.dir / source.name)
    builder = sprof.spawn("env", "-u", "XDG_CACHE_HOME", "sh", "build.sh")
    _, errors = builder.communicate(timeout=HANG)
    if builder.returncode == 77:
        pytest.skip(f"a tool that {name} needs is missing")
    assert builder.returncode == 0, errors


def check_case(name, stacks):
    assert stacks.count() >= 200
    for line in (CASES / name / "expect").read_text().splitlines():
        if line and not line.startswith("#"):
            low, high, pattern = line.split(" ", 2)
            assert float(low) <= 100 * stacks.share(pattern) <= float(high), f"{line}\n{stacks}"
