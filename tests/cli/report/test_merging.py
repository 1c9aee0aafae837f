"""Several files read as one profile."""
import pytest


def test_files_merge(phases, program):
    one = phases.folded().count("changing")
    phases.record(program("spin"), 100, flags=["-F", 500, "-o", "other"])
    merged = phases.folded("sprof.data", "other")
    assert merged.count("changing") == pytest.approx(one, abs=1)
    assert merged.count("leaf") == pytest.approx(
        phases.folded("other").count("leaf") * 999 / 500, abs=2) and merged.count("leaf") > 0
    phases.record("true", flags=["--wall", "-o", "wall"])
    assert "cannot be merged" in phases.run("report", "other", "wall", status=1).stderr


def test_cpu_time_merges_with_and_without_waiting(phases, program):
    phases.record(program("spin"), 100, flags=["--wall", "-o", "wall.data"])
    apart = [phases.folded(name, "--value", "cpu") for name in ("sprof.data", "wall.data")]
    for files in (["sprof.data", "wall.data"], ["wall.data", "sprof.data"]):
        assert "--value cpu" in phases.run("report", *files, status=1).stderr
        merged = phases.folded(*files, "--value", "cpu")
        assert merged.count() == pytest.approx(sum(each.count() for each in apart), abs=1)
        assert merged.count(r"\[(blocked|runnable)\]") == 0


def test_the_header_says_what_it_leaves_out_of_a_merge(phases):
    phases.run("convert", "--pprof")
    alone = phases.run("report").stdout.splitlines()
    merged = phases.run("report", "sprof.data", "sprof.pb.gz").stdout
    assert merged.splitlines()[:3] == alone[:3]
    assert "leave out the files in pprof" in merged and "different rates" not in merged
