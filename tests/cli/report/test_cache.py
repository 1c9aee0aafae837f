"""A second report comes from the cache, but only while it would be the same."""
import os
import shutil

import pytest

from harness import require


@pytest.fixture
def recorded(sprof, program):
    require("strace")
    # Static, since perf in another test hard-links the C library, which counts as a change to it.
    sprof.shell(f"cp {program('spin', '-static')} spin && "
                "objcopy --only-keep-debug spin names && strip spin && "
                "objcopy --add-gnu-debuglink=names spin && mv names hidden")
    sprof.run("record", "-F", 4000, "./spin", 80)
    return sprof


def report(sprof, *flags):
    """The output, and whether it was worked out afresh."""
    traced = sprof.under("strace", "-f", "-o", "calls", "-e", "openat", "-E",
                         "ASAN_OPTIONS=detect_leaks=0")
    output = traced.run("convert" if "-o" in flags else "report", *flags).stdout
    return output, '/spin"' in (sprof.dir / "calls").read_text()


@pytest.mark.parametrize("flags", [["--folded"], ["--text"], ["--json"], ["--folded", "--lines"],
                                   ["--folded", "--time", "50ms,"], ["--speedscope", "-o", "-"]])
def test_the_second_report_is_the_same(recorded, flags):
    first, is_fresh = report(recorded, *flags)
    assert is_fresh
    assert report(recorded, *flags) == (first, False)


def test_a_debug_file_that_appears_or_goes_is_noticed(recorded):
    unnamed, _ = report(recorded, "--folded")
    shutil.copy(recorded.dir / "hidden", recorded.dir / "names")
    named, is_fresh = report(recorded, "--folded")
    assert is_fresh and ";main" in named and ";main" not in unnamed
    os.unlink(recorded.dir / "names")
    assert report(recorded, "--folded") == (unnamed, True)


def test_another_recording_under_the_same_name_is_noticed(recorded):
    report(recorded, "--folded")
    recorded.run("record", "./spin", "20")
    assert report(recorded, "--folded")[1]


@pytest.mark.parametrize("damage", [lambda data: data[:-10], lambda data: data[:20],
                                    lambda data: data[:-30] + bytes(30), lambda data: b""])
def test_a_damaged_entry_is_replaced(recorded, damage):
    first, _ = report(recorded, "--text")
    [entry] = (recorded.dir / "cache/sprof/profiles").iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert report(recorded, "--text") == (first, True)
    assert report(recorded, "--text") == (first, False)


def test_the_cache_is_capped_and_can_be_turned_off(recorded):
    recorded.env["SPROF_CACHE_MB"] = "0"
    assert report(recorded)[1] and report(recorded)[1]
    recorded.env["SPROF_CACHE_MB"] = "1"
    for number in range(24):
        recorded.run("report", "--debug-dir", ".", "--sysroot", "/" + "./" * number)
    assert 8 < len(os.listdir(recorded.dir / "cache/sprof/profiles")) <= 16
