"""Each program of tests/cases, under both samplers."""
import errno

import pytest

from harness import PERF_IS_DENIED, matrix
from known_stacks import CASES, applies, build_case, check_case, options_of, uses_compiler
from machine import MACHINE, denials


def builds():
    """Each case as it is, and again with signed return addresses if it has code to compile so."""
    for case in sorted(path.parent for path in CASES.glob("*/expect") if applies(path.parent)):
        param = matrix if (case / "matrix").exists() else pytest.param
        yield param(case.name, None, id=case.name)
        if MACHINE.signing_flag and uses_compiler(case):
            yield matrix(case.name, MACHINE.signing_flag, id=f"{case.name}-signed")


@pytest.mark.parametrize("name, compiler_flag", list(builds()))
def test_case(sprof, program, name, compiler_flag):
    build_case(sprof, name, compiler_flag)
    sprof.record_flags = options_of(name)
    check_case(name, sprof.profile("./run"))
    assert sprof.info()["sampler"] == ("ptrace" if PERF_IS_DENIED else "perf")
    if PERF_IS_DENIED:
        return

    sprof.forget_cache()
    denied = sprof.under(program("deny"), denials(perf_event_open=errno.EPERM))
    check_case(name, denied.profile("./run"))
    assert sprof.info()["sampler"] == "ptrace"
