"""Wall-clock profiles, under both samplers and without privileges."""
import os
import platform
import re
import signal
import time

import pytest

from harness import require, wait_for
from truth import Between

pytestmark = pytest.mark.usefixtures("sampler")

ROOTED = r"^_start;.*main;"


def seconds(stacks, pattern):
    return stacks.count(pattern) / 999


@pytest.mark.parametrize("level", ["-O2", "-O0"])
def test_each_wait_is_charged_to_its_whole_stack(sprof, program, level):
    user = sprof.unprivileged()
    truths = user.record(program("waits", level), flags=["--wall"]).stdout.split()
    stacks = user.folded()
    waits = [("wait_lock", "futex"), ("backoff", "clock_nanosleep"), ("read_pipe", "read")]
    for (function, call), truth in zip(waits, map(float, truths), strict=True):
        blocked = seconds(stacks, rf"{ROOTED}{function};.*;sys_{call}_\[k\];\[blocked\]$")
        assert blocked == pytest.approx(truth, rel=0.05), function
    assert stacks.share(r"^\[truncated\]") < 0.01
    assert re.search(r"sys_futex_\[k\] +wait_lock\n", user.run("report").stdout)


@pytest.mark.parametrize("flags", ["-O2", "-O0", "-fno-omit-frame-pointer"])
def test_short_waits_and_awkward_frames(sprof, program, flags):
    user = sprof.unprivileged()
    truths = user.record(program("naps", flags), flags=["--wall"]).stdout.splitlines()
    stacks = user.folded()
    # The naps' thousands of system calls use CPU time that this user may not sample. The rest of
    # such time is what the samples miss of main's own work.
    missed = max(user.spent("main").cpu - seconds(stacks, r";main$"), 0)
    in_kernel = seconds(stacks, r"^\[not sampled\]$") - missed
    for function, truth in map(str.split, truths):
        seen = seconds(stacks, ROOTED + function) + (in_kernel if function == "short_naps" else 0)
        assert seen == pytest.approx(float(truth), rel=0.1)
    assert seconds(stacks, r"short_naps;.*\[blocked\]") > 0.5
    assert stacks.count(r"litter.*\[blocked\]") == 0


def test_the_caller_of_a_waiting_leaf_is_right_or_said_to_be_unknown(sprof, program):
    sprof.record(program("leaf_waits", "-foptimize-sibling-calls"), flags=["--wall"])
    stacks = sprof.folded()
    sure = ["direct", "same_shape", "by_tail_call"]
    hidden = ["by_pointer", "twins;first_twin", "twins;second_twin"]
    if platform.machine() == "aarch64":
        hidden = [r"\[unknown\]", r"twins;\[unknown\]"]
    counts = [stacks.count(rf"{ROOTED}{way};syscall;.*\[blocked\]$") for way in sure + hidden]
    assert min(counts) > 100 and sum(counts) == stacks.count(r";syscall;.*\[blocked\]$")


@pytest.mark.parametrize("compiler", ["gcc", "musl-gcc"])
def test_a_parent_waiting_in_vfork_keeps_its_callers(sprof, compiler):
    require(compiler)
    if compiler == "musl-gcc" and platform.machine() == "aarch64":
        pytest.skip("musl's vfork is a plain fork on this CPU")
    (sprof.dir / "run.c").write_text("""#include <unistd.h>
        void spawn(void) { if (!vfork()) _exit(usleep(200000)); }
        int main(void) { spawn(); }""")
    sprof.shell(f"{compiler} -O0 run.c -o run")
    sprof.record("./run", flags=["--wall"])
    stacks = sprof.folded()
    assert stacks.count(r"^_start;.*main;spawn;\w*vfork;.*\[blocked\]$") > 150
    # In musl, hidden code makes the system call, and follows a memset that has no size.
    assert stacks.count("spawn;usleep;.*sys_") > 150 and stacks.count("memset;sys_") == 0


def test_short_waits_are_not_overcounted_on_a_crowded_cpu(sprof, program):
    require("taskset")
    crowded = sprof.unprivileged().under("taskset", "-c", min(os.sched_getaffinity(0)))
    for _ in range(3):
        crowded.spawn_ready(program("spin"), 600_000)
    truth = crowded.record(program("naps"), "short", flags=["--wall"]).stdout.split()[1]
    assert seconds(crowded.folded(), "short_naps") < float(truth) * 1.03


def test_all_of_each_threads_time_is_charged(sprof, program):
    require("taskset")
    user = sprof.unprivileged()
    script = f"{program('spin')} 300 & exec {program('syscalls')}"
    user.record("taskset", "-c", min(os.sched_getaffinity(0)), "sh", "-c", script, flags=["--wall"])
    recorded = user.info()
    pid = next(each["pid"] for each in recorded["threads"] if each["name"] == "syscalls")
    stacks = user.folded("--pid", pid)
    # The thread lived for longer than its main function, and no longer than the recording.
    main = user.spent("main")
    assert seconds(stacks, "") == Between(0.9 * main.wall, 1.1 * recorded["wall_seconds"])
    assert seconds(stacks, r";\[runnable\]$") > 2 / 3 * main.queued > 0.1


def test_values_and_time(sprof, program):
    require("go")
    sprof.record("sh", "-c", f"sleep 1.1; exec {program('spin')} 200", flags=["--wall"])
    cpu, wait, wall = (sprof.folded("--value", value) for value in ("cpu", "wait", "wall"))
    assert cpu.count(r"\[(blocked|runnable)\]") == 0 and cpu.count("leaf") > 150
    assert wait.share(r"\[(blocked|runnable)\]$") == 1
    assert wall.count() == pytest.approx(cpu.count() + wait.count(), abs=2)
    assert wall == sprof.folded()
    part = sprof.folded("--time", "950ms,1050ms", "--focus", "nanosleep")
    assert part.count() == pytest.approx(100, abs=2)
    sprof.run("convert", "--pprof")
    assert "cpu/nanoseconds wait/nanoseconds wall/nanoseconds[dflt]" in sprof.shell(
        "go tool pprof -raw sprof.pb.gz")


def test_idle_threads_are_not_woken_and_cost_few_bytes(sprof, program):
    target = sprof.spawn_ready(program("family"))
    tid = target.stdout.readline().strip()

    def slices():
        with open(f"/proc/{target.pid}/task/{tid}/schedstat") as file:
            return file.read().split()[2]

    wait_for(lambda: "futex" in open(f"/proc/{tid}/wchan").read(), "the thread to block")
    before = slices()
    recorder = sprof.attach("--wall", "-p", target.pid)
    time.sleep(1.5)
    recorder.send_signal(signal.SIGINT)
    sprof.finish(recorder)
    assert slices() == before
    recorded = sprof.info()
    assert recorded["samples"] <= 4 + 3 * recorded["wall_seconds"]
    waited = seconds(sprof.folded(), r"in_old_thread;.*\[blocked\]$")
    assert waited == pytest.approx(recorded["wall_seconds"], rel=0.1)


def test_cpu_profile_of_a_waiting_program_suggests_wall(sprof):
    sprof.record("sleep", "0.4")
    assert "record with --wall" in sprof.run("report").stdout
    assert "record with --wall" in sprof.run("report", "--value", "wait", status=1).stderr


def test_hundreds_of_threads_keep_their_time(sprof, program):
    printed = sprof.record(program("crowd"), 1, 600, flags=["--wall"]).stdout
    lifetime = 0.2 + float(printed.split()[0])  # the program's pause and its work, by its own clock
    assert seconds(sprof.folded(), ";idle;") >= 0.95 * 600 * lifetime


def test_running_out_of_descriptors_is_said(sprof, program):
    sprof.under("prlimit", "--nofile=200").record(program("crowd"), 1, 200, flags=["--wall"])
    assert "ulimit -n" in sprof.run("report").stdout
