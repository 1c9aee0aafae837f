"""Shares against what a program measured of itself: within 5 points, or as far as is admitted."""
import os
import re
from collections import Counter

import pytest

from harness import crowd, matrix

MAX_RUNS = 4


def admitted_error(sprof):
    header = sprof.run("report").stdout
    stated = re.findall(r"off by up to (\d+) points|([\d.]+)% not sampled", header)
    return sum(float(points or share) for points, share in stated) / 100


def assert_true_shares(sprof, command, flags, column, parts):
    """Runs add up until chance is no excuse. A bias does not shrink that way."""
    truth, seen, admitted = Counter(), Counter(), []
    for _ in range(MAX_RUNS):
        rows = [line.split() for line in sprof.record(*command, flags=flags).stdout.splitlines()]
        truth.update({row[0]: int(row[column]) for row in rows if row[0] in parts})
        stacks = sprof.folded()
        seen.update({part: stacks.count(rf";main;{part}\b") for part in parts})
        admitted.append(admitted_error(sprof) if "--no-kernel" not in flags else 0)
        error = max(abs(seen[part] / seen.total() - truth[part] / truth.total()) for part in parts)
        if error <= 0.05 + sum(admitted) / len(admitted):
            return
    pytest.fail(f"off by {error:.3f}, with {admitted} admitted: {seen} for {truth}")


@pytest.mark.parametrize("is_crowded", [False, True], ids=["idle", "crowded"])
@pytest.mark.parametrize("wall", [False, True], ids=["cpu", "wall"])
@pytest.mark.parametrize("user", ["own", matrix("nobody")])
def test_computing_calling_and_waiting(sprof, sampler, program, user, wall, is_crowded):
    sprof = crowd(sprof) if is_crowded else sprof
    assert_true_shares(sprof.unprivileged() if user == "nobody" else sprof,
                       [program("splits"), 1200, 3000, 1500, 100, 1500], ["--wall"] * wall,
                       2 if wall else 1, ["compute", "call", "short_wait", "long_wait"])


@pytest.mark.parametrize("user", ["own", "nobody"])
def test_time_in_system_calls_on_the_pollers_cpu(sprof, program, user):
    pinned = sprof.under("taskset", "-c", min(os.sched_getaffinity(0)))
    assert_true_shares(pinned.unprivileged() if user == "nobody" else pinned,
                       [program("splits"), 700, 500, 3000, 0, 0], ["--sampler", "ptrace"], 1,
                       ["compute", "call"])


def test_system_calls_do_not_attract_stops(sprof, program):
    """A stop may take a good part of the time between two calls to reach another CPU."""
    spent = sprof.record(program("brief_calls"), flags=["--sampler", "ptrace"]).stdout
    user, kernel = map(int, spent.split())
    assert sprof.folded().share(r"sys_\w+_\[k\]$") < kernel / (user + kernel) + 0.1


def test_short_waits_keep_their_turns_in_the_queue(sprof, sampler, program):
    assert_true_shares(crowd(sprof), [program("splits"), 700, 0, 0, 50, 900], ["--wall"], 2,
                       ["short_wait", "long_wait"])


@pytest.mark.parametrize("user", ["own", matrix("nobody")])
def test_user_time_alone_on_a_crowded_cpu(sprof, program, user):
    """One part follows system calls, and must not inherit their time."""
    crowded = crowd(sprof)
    assert_true_shares(crowded.unprivileged() if user == "nobody" else crowded,
                       [program("splits"), 1500, 3000, 1500, 0, 0, 1000],
                       ["--sampler", "ptrace", "--no-kernel"], 1, ["compute", "compute_more"])
