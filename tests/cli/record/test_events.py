"""Several events at once, and calls of a function. Whatever needs tracefs runs in a guest."""
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import (FOREVER, GUEST, KERNEL_FRAME, PROGRAMS, json_report, require_root,
                     wait_for, wait_for_line)

N = 200
CALLERS = {"main;few": N, "main;many": 3 * N, "start_thread;in_thread": 2 * N, "main;in_child": N}
PRICE = "call:shop::price(int)"
TRACEFS = Path("/sys/kernel/tracing")
guest = pytest.mark.guest


@pytest.fixture
def callers(made_once):
    def build(folder):
        for name, flags in ("callers", []), ("libplug.so", ["-shared", "-fPIC"]):
            subprocess.run(["g++", "-O2", "-g", "-fno-optimize-sibling-calls", "-pthread", *flags,
                            PROGRAMS / "callers.cpp", "-o", folder / name], check=True)

    return made_once("callers", build) / "callers"


@pytest.fixture(params=["breakpoint", pytest.param("uprobe", marks=guest)])
def who(request, sprof):
    if request.param == "breakpoint":
        return sprof.unprivileged()
    require_root()
    return sprof


def check_count(sprof, seen, truth):
    """It is short by no more than what sprof says was lost."""
    assert 0 <= truth - seen <= sprof.info()["quality"]["lost_samples"]


def check_callers(sprof, event, leaf):
    """What no stack has is accounted for."""
    stacks = sprof.folded("--value", event, "--hide", KERNEL_FRAME)
    seen = [stacks.count(rf"{caller};{leaf}$") for caller in CALLERS]
    assert all(count <= truth for count, truth in zip(seen, CALLERS.values()))
    assert sum(seen) + stacks.count(r"^\[not sampled\]") == sum(CALLERS.values())
    assert seen == list(CALLERS.values()) or sprof.info()["quality"]["lost"] > 0


def test_calls_are_counted_by_caller(who, callers):
    who.record(callers, N, flags=["-e", PRICE, "-c", 1])
    check_callers(who, PRICE, "shop::price")


def test_calls_are_counted_after_attaching(who, callers):
    target = who.spawn_ready(callers, N)
    recorder = who.attach("-e", PRICE, "-p", target.pid)
    who.finish(target, stdin="go\n")
    who.finish(recorder)
    check_callers(who, PRICE, "shop::price")


def test_a_period_samples_some_calls_and_counts_all(who, callers):
    said = who.record("env", callers, N, flags=["-e", "call:shop::price", "-c", 16]).stderr
    surplus = sum(map(int, re.findall(r"is (\d+) too high", said)))
    assert GUEST == "5.10" or not surplus
    assert json_report(who)["total"] - surplus == 7 * N + 1
    assert 7 * N / 16 - 16 <= who.info()["samples"] <= (7 * N + surplus) / 16 + 1


def test_a_function_is_found_in_a_library_that_comes_later(who, callers):
    event = "call:plug_in@libplug"
    recorder = who.start("record", "-e", event, callers, N, callers.parent / "libplug.so")
    assert recorder.stdout.readline() == "ready\n"
    recorder.stdin.write("go\n")
    recorder.stdin.flush()
    assert recorder.stdout.readline() == "ready\n"
    wait_for(lambda: "could be watched only" in who.start("info").communicate()[0],
             "the note that it is watched")
    who.finish(recorder, stdin="go\n")
    check_count(who, who.folded().count("main;plug_in$"), N)


def test_what_cannot_be_counted_is_said(who, callers):
    said = who.record(callers, 1, flags=["-e", "call:absent,call:memcpy@libc"]).stderr
    assert "no function absent was found" in said
    assert "memcpy in libc.so.6 only chooses among implementations" in said


def test_frequent_calls_are_said_to_slow_the_target(sprof, callers):
    said = sprof.unprivileged().record(callers, 10 * N, flags=["-e", PRICE]).stderr
    assert re.search(r"watching 14,000 calls of .* made the target (about|many times)", said)


def test_each_event_has_its_own_value(sprof, program):
    code = "import mmap; m = mmap.mmap(-1, 2000 * mmap.PAGESIZE)\n" \
           "for i in range(2000): m[i * mmap.PAGESIZE] = 1"
    user = sprof.unprivileged()
    user.record("sh", "-c", f"{program('spin')} 100; /usr/bin/python3 -Sc '{code}'; sleep 0.1",
                flags=["-e", "page-faults", "-c", 7, "-e", "cpu-clock", "--wall"])
    faults, cpu = user.folded("--value", "page-faults"), user.folded("--value", "cpu")
    assert 2000 < json_report(user, "--value", "page-faults")["total"] < 4000
    assert faults.count(";leaf") == faults.count(r"\[blocked\]") == 0
    assert cpu.count("leaf") > 50 and user.folded().count(r"nanosleep.*\[blocked\]") > 90


def test_the_list_says_what_this_user_can_have(sprof):
    available, missing = sprof.unprivileged().run("list").stdout.split("Not available here")
    assert "page-faults" in available and "hardware breakpoint" in available
    assert re.search("context-switches +needs root", missing) and "TRACEPOINT" in missing
    assert sprof.unprivileged().run("list", "m*-faults").stdout.count("faults") == 2


@pytest.mark.parametrize("flags, message", [
    (["-e", "page-fault"], "did you mean page-faults?"),
    (["-e", "cpu-clock,"], "unknown event ''"),
    (["-e", "call:"], "call:FUNCTION"),
    (["-e", "call:f@no/such"], "no/such"),
    (["-e", "kprobe:a b"], "one function"),
    (["-e", "nopmu/event=1/"], "no PMU 'nopmu'"),
    (["-e", "faults/period=x/"], "not a number"),
    (["-e", "sched:sched_switch"], "need root"),
    (["-e", "faults:k"], "inside the kernel"),
    (["-e", "faults", "--filter", "a == 1"], "must follow"),
    (["-c", "1"], "in nanoseconds"),
    (["-e", "cpu-clock,faults", "--sampler", "ptrace"], "cannot sample page-faults"),
    (["-e", ",".join(f"call:f{i}" for i in range(40))], "at most"),
])
def test_bad_events_stop_it_before_the_command_runs(sprof, flags, message):
    said = sprof.unprivileged().run("record", *flags, "touch", "ran", status=125).stderr
    assert message in said and not (sprof.dir / "ran").exists()


@guest
def test_a_system_calls_tracepoint_is_counted_by_caller(sprof, callers):
    event = "syscalls:sys_enter_write"
    sprof.record(callers, N, flags=["-e", event, "--filter", "count == 0", "-c", 1])
    check_callers(sprof, event, "shop::price;write")
    by_field = sprof.folded("--group-by", "label:fd")
    assert by_field.count("^fd=.*;many;") == by_field.count(r"^fd=(-2|\d*[46]);")
    check_count(sprof, by_field.count("^fd=.*;many;"), 3 * N)
    assert sprof.info()["quality"]["joined_samples"] < N  # the kernel has copied all of each stack


@guest
def test_a_wildcard_is_one_value_that_its_label_splits(sprof, callers):
    sprof.record(callers, N, flags=["-e", "syscalls:sys_*_write"])
    stacks = sprof.folded("--group-by", "label:event")
    for way in "enter", "exit":
        check_count(sprof, stacks.count(f"^event=syscalls:sys_{way}_write;.*;many;"), 3 * N)


@guest
def test_a_kprobe_has_script_frames(sprof):
    code = "import os\ndef ask():\n    for _ in range(50): os.umask(0)\nask()"
    entry = re.search(r"\b__(x|arm)64_sys_umask", Path("/proc/kallsyms").read_text())[0]
    sprof.record("/usr/bin/python3", "-Sc", code, flags=["-e", f"kprobe:{entry}"])
    assert sprof.folded().count(r"<module>[^;]*;ask[^;]*;.*umask") == 50


@guest
def test_the_whole_system_is_traced_without_sprof(sprof, callers):
    sprof.record(callers, N, flags=["-a", "-e", f"syscalls:sys_enter_ppoll,{PRICE}"])
    assert sprof.folded("--group-by", "command").count("^sprof") == 0


@guest
@pytest.mark.parametrize("flags, message", [
    (["-e", "sched:sched_swich"], "did you mean sched:sched_switch?"),
    (["-e", "sched:sched_switch", "--filter", "nope == 1"], "prev_pid"),
    (["-e", "kprobe:no_such_function"], "has no function"),
])
def test_bad_tracepoints_are_refused(sprof, flags, message):
    assert message in sprof.run("record", *flags, "true", status=125).stderr
    assert (TRACEFS / "dynamic_events").read_text() == ""


@guest
def test_no_probe_outlives_a_killed_recorder(sprof, program):
    target = sprof.spawn_ready(program("spin"), FOREVER)
    recorder = sprof.start("record", "-e", "kprobe:vfs_read,call:outer", "-p", target.pid)
    wait_for_line(recorder, "recording;")
    assert (TRACEFS / "dynamic_events").read_text().count("sprof_") == 2
    os.killpg(recorder.pid, signal.SIGKILL)
    wait_for(lambda: not (TRACEFS / "dynamic_events").read_text(), "the probes to go")
    assert target.poll() is None


@guest("arm64", "arm64-16k")
def test_hardware_events_go_by_number_too(sprof, program):
    [pmu] = (path.name for path in Path("/sys/bus/event_source/devices").glob("armv8*"))
    totals = []
    for event in "cycles", "r11", f"{pmu}/event=0x11/", f"{pmu}/cpu_cycles/u":
        sprof.record(program("spin"), 100, flags=["-e", f"cpu-clock,{event}"])
        totals.append(json_report(sprof, "--value", event)["total"])
    assert totals == [pytest.approx(totals[0], rel=0.2)] * 4 and totals[0] > 1e7
