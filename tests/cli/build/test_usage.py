"""--version, and mistakes on the command line."""
import re

import pytest

from harness import TESTS


def test_version_lists_every_optional_library(sprof):
    first, *rest = sprof.run("--version").stdout.splitlines()
    optional = re.findall(
        r"(?m)^(?:SPROF_OPTIONAL|AC_ARG_WITH)\(\[(\w+)", (TESTS.parent / "configure.ac").read_text()
    )
    assert re.fullmatch(r"sprof [\d.]+", first)
    assert sorted(name for line in rest for name in line.split(":")[1].split()) == sorted(optional)


@pytest.mark.parametrize("arguments, message", [
    ([], "Usage"),
    (["reprot"], "did you mean 'report'"),
    (["report", "--foled"], "did you mean '--folded'"),
    (["report", "--top"], "needs a value"),
    (["report", "--folded", "--pprof"], "only one format"),
    (["convert"], "choose a format"),
])
def test_usage_errors(sprof, arguments, message):
    assert message in sprof.run(*arguments, status=2).stderr
