"""Programs whose true stacks are known.

A case is a folder with `build.sh`, which makes `./run` (exit 77: a tool is missing), and `expect`.
Each line of that is `MIN MAX REGEX`: from MIN to MAX percent of the stacks must match.
A file named `matrix` leaves the case to CI, and says why.
Sources that several cases build are in `common`, whose files are copied beside those of each case.
So are those in a case's folder for this CPU, such as `aarch64`.
A case that cannot apply to every CPU has a file named `only`: a line of its CPUs, and then why.
A file named `options` has more options for `sprof record`.
"""
import os
import shlex
import shutil

import pytest

from harness import HANG, TESTS
from machine import CPU

CASES = TESTS / "cases"
COMPILERS = "gcc", "g++", "clang", "musl-gcc", "gdc"


def applies(case):
    only = case / "only"
    return not only.exists() or CPU in only.read_text().splitlines()[0].split()


def options_of(name):
    options = CASES / name / "options"
    return options.read_text().split() if options.exists() else []


def uses_compiler(case):
    return not set(COMPILERS).isdisjoint((case / "build.sh").read_text().split())


def wrap_compilers(folder, flag):
    """Makes a folder for the front of PATH, whose compilers add the flag."""
    folder.mkdir()
    for name in COMPILERS:
        if real := shutil.which(name):
            (folder / name).write_text(f'#!/bin/sh\nexec {shlex.join([real, flag])} "$@"\n')
            (folder / name).chmod(0o755)


def build_case(sprof, name, compiler_flag=None):
    case = CASES / name
    for source in [*CASES.glob("common/*"), *case.glob("*"), *case.glob(f"{CPU}/*"),
                   CASES / "burn.h"]:
        if source.is_file():
            shutil.copyfile(source, sprof.dir / source.name)
    path = os.environ["PATH"]
    if compiler_flag:
        wrap_compilers(sprof.dir / "compilers", compiler_flag)
        path = f"{sprof.dir}/compilers:{path}"
    builder = sprof.spawn("env", "-u", "XDG_CACHE_HOME", f"PATH={path}", "sh", "build.sh")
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
