"""What the cases cannot say of stacks that lead across a switch, or by an unusual rule."""
import errno
import os

import pytest

from interpreters import others
from known_stacks import build_case, check_case
from machine import denials

GO_CASES = ["cgo-calls", "cgo-nesting", "go-system-stack", "go-clock-and-growth"]


@pytest.mark.matrix
@pytest.mark.parametrize("go", others("go"))
@pytest.mark.parametrize("name", GO_CASES)
def test_the_newest_go(sprof, program, go, name):
    sprof.env["PATH"] = f"{go.parent}{os.pathsep}{sprof.env['PATH']}"
    build_case(sprof, name)
    check_case(name, sprof.profile("./run"))
    denied = sprof.under(program("deny"), denials(perf_event_open=errno.EPERM))
    check_case(name, denied.profile("./run"))


def test_unusual_rules_are_applied_and_not_guessed_at(sprof):
    build_case(sprof, "moving-frames")
    sprof.record_flags = ["--sampler", "ptrace"]
    stacks = sprof.profile("./run")
    assert stacks.share(r";by_(count|saved_word)$") > 0.8
    assert stacks.share(r"^\[truncated\];by_") == 0
    assert sprof.info()["quality"]["guessed"] < 0.05


def test_a_fiber_without_a_return_address_counts_as_guessed(sprof):
    build_case(sprof, "stack-segments")
    stacks = sprof.profile("./run")
    assert sprof.info()["quality"]["guessed"] + 0.001 >= stacks.share("^fiber;leaf$") > 0.2
