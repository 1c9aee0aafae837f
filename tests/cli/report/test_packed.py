"""Packed files: a profile that needs no binaries."""
import shutil

import pytest

from harness import TESTS

REPORTS = [["report", "--top", "0"], ["report", "--tree"], ["report", "--folded", "--lines"],
           ["report", "--folded", "--no-inline", "--group-by", "thread", "--time", "50ms,200ms"],
           ["convert", "--pprof", "--quiet", "-o", "-"]]


@pytest.mark.parametrize("flags", [[], ["--wall"]])
def test_same_reports_without_the_binaries(sprof, sampler, program, flags):
    shutil.copy(program("tangle"), sprof.dir / "run")
    sprof.record("./run", flags=flags)
    assert "sprof.packed" in sprof.run("convert", "--packed").stderr
    before = [sprof.run(*report, text=False).stdout for report in REPORTS]
    sprof.shell("rm -r run cache sprof.data")
    assert [sprof.run(*report, "sprof.packed", text=False).stdout for report in REPORTS] == before
    assert b"leaf (tangle.c:" in before[2]


def test_a_further_sample_costs_at_most_8_bytes(sprof, sampler, program):
    sizes = []
    for ms in (200, 1200):
        sprof.record(program("spin"), ms, flags=["--no-kernel", "-F", 4000])
        sprof.run("convert", "--packed", "--focus", "^leaf$")
        sizes.append(((sprof.dir / "sprof.packed").stat().st_size, sprof.info()["samples"]))
    assert (sizes[1][0] - sizes[0][0]) / (sizes[1][1] - sizes[0][1]) <= 8


def test_cut_and_damaged(sprof):
    data = (TESTS / "data/version-1.packed").read_bytes()
    (sprof.dir / "cut").write_bytes(data[:-3])
    assert "cut short" in sprof.run("report", "cut").stdout
    (sprof.dir / "damaged").write_bytes(data[:100] + b"?" + data[101:])
    assert "damaged in its tables" in sprof.run("report", "damaged", status=1).stderr


def test_format_version_1_still_opens(sprof):
    stacks = sprof.folded("--lines", TESTS / "data/version-1.packed")
    assert stacks.count(r";wait_lock \(waits\.c:\d+\);.*sys_futex_\[k\];\[blocked\]$") == 199
    assert stacks.count() == 822
