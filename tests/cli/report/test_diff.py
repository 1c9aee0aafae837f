"""Comparing two profiles."""
import json
import re
import shutil

import pytest


@pytest.fixture
def versions(sprof, program, recording, made_once):
    """The second is rebuilt, renamed, sampled at another rate, and faster in one function.

    The ptrace sampler weights by the clock that the program works by, whatever the host steals.
    """
    rebuilt = program("phases", "-O1")
    renamed = made_once("renamed", lambda to: shutil.copy(rebuilt, to / "renamed")) / "renamed"
    recording(program("phases"), 600, 300, flags=["--sampler", "ptrace"], name="slow")
    recording(renamed, 200, 300, flags=["--sampler", "ptrace", "-F", 2500], name="fast")
    return sprof


def test_diff_blames_only_what_changed(versions):
    rows = json.loads(versions.run("diff", "--json", "slow", "fast").stdout)["rows"]
    by_name = {row["name"]: row for row in rows}
    assert rows[0]["name"] == "changing" and not rows[0]["self"]["noise"]
    assert rows[0]["self"]["change"] / 1e6 == pytest.approx(-400, rel=0.12)
    assert by_name["steady"]["self"]["noise"]
    assert by_name["by_proxy"]["total"]["change"] / 1e6 == pytest.approx(-100, rel=0.2)
    text = versions.run("diff", "slow", "fast").stdout
    assert re.search(r"Total: \d+\.\d ms before, \d+\.\d ms after: -\d+\.\d ms \(-\d+\.\d%\)", text)
    assert re.search(r"(?m)^ +[-+][\d.]+ ms~ .* steady$", text)


def test_diff_matches_threads_by_name(sprof, program):
    for name in ("a", "b"):
        sprof.record(program("spin"), 50, flags=["-o", name])
    shown = json.loads(sprof.run("diff", "--json", "--group-by", "thread", "a", "b").stdout)
    [row] = (row for row in shown["rows"] if row["name"] == "spin (thread)")
    assert row["total"]["before"] > 0 < row["total"]["after"]


def test_fail_above(versions):
    versions.run("diff", "--fail-above", 5, "slow", "fast")
    versions.run("diff", "--fail-above", 0, "slow", "slow")
    versions.run("diff", "--fail-above", "150%", "fast", "slow")
    failed = versions.run("diff", "--fail-above", 50, "fast", "slow", status=1)
    assert "regression" in failed.stderr and "changing" in failed.stdout
    mistyped = versions.run("diff", "--fail-above", 5, "--focus", "stedy", "fast", "slow", status=1)
    assert "nothing was checked" in mistyped.stderr
    assert "two profiles" in versions.run("diff", "slow", status=2).stderr


def test_fail_above_sees_kernel_time_that_this_user_may_not_sample(sprof, program):
    user = sprof.unprivileged()
    work = f"{program('spin')} 300"
    reads = "dd if=/dev/zero of=/dev/null bs=1M"
    user.record("sh", "-c", work, flags=["-o", "before"])
    user.record("sh", "-c", f"{work}; ulimit -t 1; {reads}; true", flags=["-o", "after"])
    failed = user.run("diff", "--fail-above", 100, "before", "after", status=1)
    assert "not sampled" in failed.stderr
    user.run("diff", "--fail-above", 100, "--focus", "leaf", "before", "after")


@pytest.mark.matrix
def test_the_kernels_time_in_only_one_profile_is_no_regression(sprof):
    command = ["sh", "-c", "ulimit -t 1; dd if=/dev/zero of=/dev/null bs=1M; true"]
    sprof.record(*command, flags=["--no-kernel", "-o", "before"])
    sprof.record(*command, flags=["-o", "after"])
    shown = sprof.run("diff", "--fail-above", 99, "before", "after").stdout
    assert "Only the second profile sampled the kernel" in shown
    refused = sprof.run("diff", "--fail-above", 99, "--ignore", "read", "before", "after", status=1)
    assert "cannot be compared" in refused.stderr and "regression" not in refused.stderr
