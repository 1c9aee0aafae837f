"""Repeated runs: compare, and record --repeat with diff."""
import json
import re

import pytest


def test_a_regression_is_found_with_its_function(sprof, program):
    old, new = (f"{program('phases')} {ms} 30; echo noise" for ms in (30, 60))
    result = sprof.run("compare", "-n", 5, "--fail-above", 5, old, new, status=1)
    assert re.search(r"^CPU time: .* \+[3-6]\d% ±\d+%$", result.stdout, re.M)
    assert re.search(r"Function\n.* \+\d+% ±\d+% .* changing\n", result.stdout)
    assert "a regression" in result.stderr and "noise\n" not in result.stdout.split("Before")[0]


def test_a_stored_baseline(sprof, program):
    for name, ms in ("old", 20), ("new", 60):
        sprof.run("record", "--repeat", 4, "-F", 2000, "-o", name, "--", program("phases"), ms, 20)
    change = json.loads(sprof.run("diff", "--json", "old", "new").stdout)
    assert (change["runs_before"], change["runs_after"]) == (4, 4)
    first = change["rows"][0]
    assert first["name"] == "changing" and not first["self"]["noise"]
    assert first["self"]["change"] == pytest.approx(40e6, rel=0.25)
    assert 0 < first["self"]["margin"] < 30e6
    assert change["cpu_time"]["change"] == pytest.approx(40e6, rel=0.25)
    assert sprof.folded("old", "--label", "run=4").count() == pytest.approx(80, rel=0.3)
    sprof.run("diff", "--fail-above", 0, "old", "old")
    piped = sprof.shell(f"cat old | {sprof.path} diff --json - new")
    assert json.loads(piped)["rows"] == change["rows"]
    for flags in ["--by", "process"], ["--focus", "changing"]:
        part = json.loads(sprof.run("diff", "--json", *flags, "old", "new").stdout)
        assert part["runs_before"] == 4 and 0 <= part["rows"][0]["self"]["margin"] < 30e6
        assert not part["rows"][0]["self"]["noise"]


def test_runs_that_differ_widen_the_interval(sprof, program):
    varying = f"echo >> count; {program('spin')} $(($(wc -l < count) % 2 * 100 + 10))"
    said = sprof.run("compare", "-n", 4, "--fail-above", 5, f"{program('spin')} 40", varying).stdout
    assert re.search(r"^Total: .*±\d{3}%\), within noise$", said, re.M)


def test_one_run_cannot_tell_the_noise(sprof):
    (sprof.dir / "a").write_text("app 1 1.000000: 1000000 cpu-clock: 401 f (/app)\n" * 600
                                 + "app 1 1.000000: 1000000 cpu-clock: 402 g (/app)\n" * 400)
    text = (sprof.dir / "a").read_text()
    (sprof.dir / "slower").write_text(text.replace(" 1000000 ", " 1300000 "))
    (sprof.dir / "worse").write_text(
        text.replace("1000000 cpu-clock: 402", "2000000 cpu-clock: 402"))
    assert re.search("moved together.*\n.*noise is not known",
                     sprof.run("diff", "a", "slower").stdout)
    assert "moved together" not in sprof.run("diff", "a", "worse").stdout


def test_mistakes(sprof):
    sprof.env["TMPDIR"] = str(sprof.dir)
    assert "two commands" in sprof.run("compare", "true", status=2).stderr
    assert "'exit 3': it ended with status 3" in sprof.run("compare", "true", "exit 3",
                                                           status=1).stderr
    assert "needs a command" in sprof.run("record", "--repeat", 2, "-p", 1, status=125).stderr
    failing = sprof.run("record", "--repeat", 3, "sh", "-c", "mkdir once 2>/dev/null || exit 4",
                        status=4)
    assert "run 2" in failing.stderr and "wrote 1 run" in failing.stderr
    assert not list(sprof.dir.glob("sprof-*"))
