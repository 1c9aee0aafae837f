"""Includes point one way: see docs/architecture.md."""
import re

import pytest

from harness import TESTS

ROOT = TESTS.parent
LEVELS = {"format/base": 0, "format": 1, "symbol": 2, "unwind": 2, "record": 3, "report": 3,
          "cli": 4}


def layer_of(path):
    return next(layer for layer in LEVELS if path.startswith(layer + "/"))


def may_include(source, header):
    own, other = layer_of(source), layer_of(header)
    return own == other or LEVELS[other] < LEVELS[own]


def test_includes_point_to_lower_layers():
    sources = [path for layer in LEVELS for path in (ROOT / layer).rglob("*.[ch]")]
    assert len(sources) > 50
    for path in sources:
        source = str(path.relative_to(ROOT))
        for header in re.findall(r'^#include "(.*)"', path.read_text(), re.M):
            assert ".." not in header
            assert header == "config.h" or may_include(source, header), f"{source}: {header}"


@pytest.mark.parametrize("source, header", [
    ("format/base/vec.c", "format/event/event.h"),
    ("symbol/module/maps.c", "unwind/walk.h"),
    ("record/session.c", "report/load/load.h"),
    ("report/load/load.c", "cli/output/messages.h"),
])
def test_the_rule_forbids(source, header):
    assert not may_include(source, header)
