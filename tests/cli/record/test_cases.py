"""Each program of tests/cases, under both samplers."""
import errno

import pytest

from harness import matrix
from known_stacks import CASES, build_case, check_case
from machine import denials

NAMES = [matrix(path.parent.name) if path.with_name("matrix").exists() else path.parent.name
         for path in sorted(CASES.glob("*/expect"))]


@pytest.mark.parametrize("name", NAMES)
def test_case(sprof, program, name):
    build_case(sprof, name)
    check_case(name, sprof.profile("./run"))
    assert sprof.info()["sampler"] == "perf"

    sprof.forget_cache()
    denied = sprof.under(program("deny"), denials(perf_event_open=errno.EPERM))
    check_case(name, denied.profile("./run"))
    assert sprof.info()["sampler"] == "ptrace"
