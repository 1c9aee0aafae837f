"""What the kernel's events miss or shift: CPUs, clocks, new threads and build IDs."""
import errno
import os
import re
import signal
import time

import pytest

from harness import (FOREVER, KERNEL_FRAME, LEAF, json_report, matrix, require, require_root,
                     wait_for_cpu)
from machine import denials


def two_cpus():
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    return cpus[:2]


def with_online_list(sprof, text):
    require_root()
    (sprof.dir / "online").write_text(f"{text}\n")
    return sprof.under("unshare", "--mount", "--propagation", "private", "sh", "-c",
                       'mount --bind online /sys/devices/system/cpu/online && exec "$@"', "sh")


def findings(sprof, *arguments):
    return " ".join(sprof.info(*arguments)["quality"]["findings"])


@pytest.mark.parametrize("listed", ["{}", matrix("{},8000-8001")])
def test_a_cpu_that_is_not_listed_is_sampled(sprof, program, listed):
    first, second = two_cpus()
    confined = with_online_list(sprof, listed.format(first)).under("taskset", "-c", first)
    stacks = confined.cpu_profile("taskset", "-c", second, program("spin"), 200)
    assert stacks.count(LEAF) == sprof.samples_of("leaf", 0.2)
    assert "offline" not in findings(sprof)


@pytest.mark.parametrize("event, said", [("cpu-clock", "CPUs that were offline"),
                                         ("page-faults", "Counts are estimates")])
def test_time_on_a_cpu_that_comes_later_is_admitted(sprof, program, event, said):
    first, second = two_cpus()
    target = sprof.spawn_ready("taskset", "-c", first, program("spin"), FOREVER)
    confined = with_online_list(sprof, first).under(
        "taskset", "-c", first, program("deny"), denials(sched_setaffinity=errno.EPERM))
    os.kill(target.pid, signal.SIGSTOP)
    recorder = confined.attach("-e", event, "-p", target.pid)
    os.sched_setaffinity(target.pid, {second})
    os.kill(target.pid, signal.SIGCONT)
    wait_for_cpu(target.pid, 0.2)
    recorder.send_signal(signal.SIGINT)
    sprof.finish(recorder)
    assert said in findings(sprof)
    assert event != "cpu-clock" or sprof.info()["quality"]["not_sampled"] > 0.9


def shifted(seconds):
    """A prefix that runs a command in a time namespace. No clock may start below zero."""
    require_root()
    seconds = max(seconds, 1 - int(time.monotonic()))
    return ["unshare", "--time", "--fork", f"--monotonic={seconds}", f"--boottime={seconds}"]


@pytest.mark.parametrize("offset, flags", [(-9000, []), (9000, ["--wall"])])
def test_in_a_time_namespace(sprof, sampler, program, offset, flags):
    began = time.monotonic()
    sprof.under(*shifted(offset)).record(program("spin"), 100, flags=flags)
    span = f"0s,{int(time.monotonic() - began) + 1}s"
    assert sprof.folded("--time", span).count() == sprof.folded().count() > 50
    assert json_report(sprof)["total"] < (time.monotonic() - began) * 2e9


@pytest.mark.parametrize("own, targets", [(0, 9000), matrix(9000, 9000), matrix(9000, -9000)])
def test_a_jitdump_has_the_clock_of_its_writer(sprof, program, own, targets):
    sprof.under(*shifted(own)).record(*shifted(targets), program("jit"), "dump")
    stacks = sprof.folded("--hide", KERNEL_FRAME)
    assert stacks.count("main;run;first kind$") == sprof.samples_of("first", 0.2)
    assert stacks.count("main;run;second, kind$") == sprof.samples_of("second", 0.2)


@pytest.mark.matrix
def test_a_perf_map_from_before_the_namespace_began(sprof, program):
    require_root()
    target = sprof.spawn_ready("sh", "-c", f"echo ready; read go; exec {program('jit')} map")
    time.sleep(1)  # its start must lie before the zero of a clock that is set in whole seconds
    uptime = int(time.clock_gettime(time.CLOCK_BOOTTIME))
    recorder = sprof.under("unshare", "--time", "--fork", f"--boottime=-{uptime}").attach(
        "-p", target.pid)
    path = sprof.finish(target, stdin="\n").stdout.strip()
    sprof.finish(recorder)
    os.unlink(path)
    assert sprof.folded().count("main;run;second, kind") > 100


def points_off(sprof, *arguments):
    found = re.search(r"off by up to (\d+) points: many threads", findings(sprof, *arguments))
    return int(found[1]) if found else 0


@pytest.mark.parametrize("kind", ["threads", matrix("processes")])
def test_short_lives_are_marked_with_how_far_shares_may_be_off(sprof, program, kind):
    sprof.profile(program("halves"), kind, 200, 900, 20)
    assert points_off(sprof) >= 20
    sprof.run("convert", "sprof.data", "sprof.data", "--packed", "-o", "merged")
    assert points_off(sprof, "merged") == points_off(sprof)


def test_a_few_threads_are_not_marked(sprof, program):
    sprof.profile(program("halves"), "threads", 8, 5000)
    assert points_off(sprof) == 0


def test_build_ids_are_not_asked_of_a_kernel_that_would_spoil_others_records(sprof):
    require("strace", "setarch")
    sprof.env["ASAN_OPTIONS"] += ":detect_leaks=0"  # that check cannot run under a tracer
    sprof.under("setarch", "--uname-2.6", "strace", "-v", "-e", "perf_event_open", "-o",
                "calls").record("true")
    calls = (sprof.dir / "calls").read_text()
    assert "mmap2=1" in calls and "build_id=1" not in calls
