"""What is particular to sampling by ptrace."""
import ctypes
import errno
import os
import random
import shutil
import signal
import threading
import time
from pathlib import Path

import pytest

from harness import FOREVER, matrix, require, stat_fields, wait_for, wait_for_cpu
from known_stacks import build_case, check_case
from machine import denials

EXEC = 6  # a kind of record


@pytest.fixture(autouse=True)
def by_ptrace(sprof):
    sprof.record_flags += ["--sampler", "ptrace"]


def test_fallback_says_so_in_one_line(sprof, program):
    denied = sprof.under(program("deny"), denials(perf_event_open=errno.EACCES)).unprivileged()
    lines = denied.record(program("spin"), 100, flags=["--sampler", "auto"]).stderr.splitlines()
    assert len(lines) == 2 and "sampling by ptrace" in lines[0] and "seccomp" in lines[0]
    assert denied.folded().count("leaf") == denied.samples_of("leaf", 0.15)


def test_both_denied(sprof, program):
    sprof.env["ASAN_OPTIONS"] += ":detect_leaks=0"  # that needs ptrace too
    rules = denials(perf_event_open=errno.EPERM, ptrace=errno.EPERM)
    done = sprof.under(program("deny"), rules).run("record", "--sampler=auto", "true", status=125)
    assert "perf_event is denied" in done.stderr and "ptrace is denied" in done.stderr


def test_another_tracer_is_named(sprof, program):
    require("strace")
    target = sprof.spawn_ready(program("spin"), FOREVER)
    tracer = sprof.spawn("strace", "-o", "/dev/null", "-p", target.pid)
    assert "attached" in tracer.stderr.readline()
    errors = sprof.run("record", "-p", target.pid, status=125).stderr
    assert f"traced by strace (pid {tracer.pid})" in errors


def test_libraries_come_and_go_on_a_kernel_that_cannot_be_queried(sprof, program):
    build_case(sprof, "dlopen-reuse")
    stacks = sprof.under(program("deny"), denials(ioctl=errno.ENOTTY)).profile("./run")
    check_case("dlopen-reuse", stacks)


@pytest.mark.parametrize("can_query, work, files", [
    (False, "callback", "apart"), matrix(False, "own", "apart"), matrix(False, "wait", "apart"),
    matrix(True, "callback", "apart"), matrix(True, "wait", "apart"),
    (False, "blink", "apart"),
    matrix(False, "callback", "rewritten"), matrix(True, "own", "rewritten")])
def test_no_frame_is_named_from_the_library_that_was_there_before(sprof, program, can_query, work,
                                                                  files):
    for name in ("apple", "berry"):
        shutil.copy(program("plugins", "-shared", "-fPIC", f"-DENTRY={name}"),
                    sprof.dir / f"lib{name}.so")
    recorder = sprof.unprivileged()
    if not can_query:
        recorder = recorder.under(program("deny"), denials(ioctl=errno.ENOTTY))
    stacks = recorder.profile(program("plugins"), work, files,
                              flags=["--wall"] * (work in ("wait", "blink")))
    assert stacks.count("with_apple;use;berry|with_berry;use;apple") == 0, stacks
    # Of a file that is rewritten, only the last contents are left to give names.
    assert stacks.count("with_berry;use;berry") > 0, stacks
    assert stacks.count("with_apple;use;apple") > 0 or files == "rewritten", stacks


def test_vfork_and_exec_from_any_thread(sprof, program):
    assert "tracing" not in sprof.run("record", program("relay"), status=5).stderr
    stacks = sprof.folded()
    assert stacks.count("main;after_vfork") == sprof.samples_of("after_vfork", 0.2)
    assert stacks.count("main;after_exec") == sprof.samples_of("after_exec", 0.09)
    assert stacks.share(r"^\[truncated\]") < 0.05


def test_each_process_has_its_own_programs_name(sprof, program):
    """At this rate the shell is seldom sampled, and its children are found after their exec."""
    sprof.record("sh", "-c", f"{program('spin')} 200; {program('phases')} 0 200; true",
                 flags=["-F", 50])
    named = sprof.folded("--group-by", "process")
    assert named.count(r"^spin \(.*;leaf") == named.count(";leaf") > 0
    assert named.count(r"^phases \(.*;steady") == named.count(";steady") > 0


def test_attaching_is_not_taken_for_an_exec(sprof, program):
    target = sprof.spawn_ready(program("spin"), FOREVER)
    sprof.run("record", "--wall", "-d", "300ms", "-p", target.pid)
    assert [thread["process"] for thread in sprof.info()["threads"]] == ["spin"]
    assert EXEC not in sprof.record_kinds("sprof.data")


def test_shares_hold_when_threads_outnumber_cores(sprof, program):
    stacks = sprof.cpu_profile(program("shares"))  # threads are often preempted in a system call
    heavy, light = sprof.spent("heavy").cpu, sprof.spent("light").cpu
    assert stacks.share("heavy") == pytest.approx(heavy / (heavy + light), abs=0.06)
    assert stacks.count() / 999 == pytest.approx(heavy + light, rel=0.2)


def test_rate_is_lowered_and_said(sprof, program):
    assert "lowered the rate" in sprof.record(program("spin"), 300, flags=["-F", 100_000]).stderr
    assert "lowered the rate" in sprof.run("report").stdout
    assert sprof.folded().count("leaf") == sprof.samples_of("leaf", 0.1, frequency=100_000)


def test_no_eintr_and_no_restarted_timeout(sprof, program):
    done = sprof.record(program("patient"), flags=["-F", 5000])
    interruptions, signals_during_wait = map(int, done.stdout.split())
    assert interruptions == 0
    assert signals_during_wait < 100  # at one in 10 ms at most, against a timeout of 300 ms


def test_a_sandbox_that_forbids_restarted_calls_survives(sprof, program):
    sprof.record(program("sandboxed"), flags=["-F", 10_000])
    assert sprof.folded().count("main;work") > 0


@pytest.mark.parametrize("call", ["send", "writev", "recv"])
def test_long_transfers_are_not_cut_short(sprof, program, call):
    """Only one that comes before sprof has seen any can be."""
    assert int(sprof.record(program("streams"), call, 1000).stdout) <= 6


def test_long_transfers_are_sampled_on_request(sprof, program):
    sprof.record(program("streams"), "send", 1000, flags=["--allow-short-io"])
    assert sprof.folded().count(r"main;.*sys_sendto_\[k\]") > 10


def test_stop_and_continue(sprof, program):
    target = sprof.spawn_ready(program("spin"), FOREVER)
    sprof.attach("-F", 5000, "-p", target.pid)
    for _ in range(30):
        target.send_signal(signal.SIGSTOP)
        assert os.WIFSTOPPED(os.waitpid(target.pid, os.WUNTRACED)[1])
        time.sleep(0.01)
        wait_for(lambda: stat_fields(target.pid)[0] == "T", "the target to stay stopped")
        target.send_signal(signal.SIGCONT)
        wait_for_cpu(target.pid, 0.01)


def test_suspending_sprof_does_not_suspend_the_target(sprof, program):
    target = sprof.spawn_ready(program("spin"), FOREVER)
    # SIGTSTP stops only a process whose group has a parent in its session.
    shell = sprof.spawn("bash", "-c", 'set -m; "$@" & echo $!; read', "bash", sprof.path, "record",
                        "--sampler=ptrace", "-F", 20_000, "-p", target.pid)
    recorder = int(shell.stdout.readline())
    assert "recording" in shell.stderr.readline()
    for _ in range(20):
        os.kill(recorder, signal.SIGTSTP)
        wait_for(lambda: stat_fields(recorder)[0] == "T", "sprof to stop")
        wait_for_cpu(target.pid, 0.01)
        os.kill(recorder, signal.SIGCONT)
        wait_for_cpu(target.pid, 0.02)
    os.kill(recorder, signal.SIGKILL)


def held_threads(pid):
    held = []
    for status in Path(f"/proc/{pid}/task").glob("*/status"):
        try:
            text = status.read_text()
        except OSError:
            continue
        if "State:\tt" in text or "State:\tT" in text or "TracerPid:\t0\n" not in text:
            held.append(status)
    return held


def test_500_attaches_lose_no_signal_and_leave_nothing_stopped(sprof, program):
    target = sprof.spawn_ready(program("restless"))
    sigqueue = ctypes.CDLL(None).sigqueue
    sent, done = [0], threading.Event()

    def send():
        while not done.wait(0.0002):
            sent[0] += sigqueue(target.pid, int(signal.SIGRTMIN), None) == 0

    sender = threading.Thread(target=send)
    sender.start()
    try:
        chance = random.Random(3)
        for _ in range(500):
            recorder = sprof.attach("-F", 10_000, "-o", "/dev/null", "-p", target.pid)
            time.sleep(chance.uniform(0, 0.008))
            killed = chance.random() < 0.4
            recorder.send_signal(signal.SIGKILL if killed else signal.SIGINT)
            sprof.finish(recorder, status=-9 if killed else 0)
            assert not held_threads(target.pid)
    finally:
        done.set()
        sender.join()
    assert sent[0] > 1000
    assert sprof.finish(target, stdin=f"{sent[0]}\n").stdout == f"{sent[0]} 0\n"
