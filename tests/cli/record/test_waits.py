"""What threads wait on, for whom, and what made a run long."""
import collections
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import TESTS, crowd, json_report, require, require_root, stat_fields, wait_for

WAITING = TESTS / "targets/waiting"
ANY_LOCK = r"\[(lock|rwlock|interpreter lock)[^]]*\]"
STUCK_THREADS = 17

MAKEFILE = """all: third other
first: ; {stage} first 200 1 >/dev/null
second: first ; {stage} second 200 1 >/dev/null
third: second ; {stage} third 200 1 >/dev/null
other: ; {stage} bystander 60 1 >/dev/null
"""


@pytest.fixture
def user(sprof, sampler):
    return sprof.unprivileged()


@pytest.fixture
def cpp_convoy(made_once):
    def build(*flags):
        require("g++")
        command = f"g++ -std=c++17 -O2 -g -pthread -I{TESTS / 'cases'} {' '.join(flags)}"
        return made_once(command, lambda folder: shell_in(
            folder, f"{command} {WAITING / 'convoy.cpp'} -o convoy")) / "convoy"

    return build


def shell_in(folder, command):
    subprocess.run(command, shell=True, check=True, cwd=folder)


def blamed_share(sprof, waiter, holder):
    stacks = sprof.folded("--blame")
    waiting = rf"^[^[]*{waiter}[^[]*(_\[k\];[^[]*)*{ANY_LOCK}"
    assert stacks.count(waiting) > 300
    return stacks.count(rf"{waiting};\[thread [^]]*\];[^[]*{holder}") / stacks.count(waiting)


def answers(sprof, *flags):
    """The lines between the header and the tables."""
    return sprof.run("report", *flags).stdout.split("\n\n")[1]


def test_a_convoy_is_blamed_on_the_holder(user, program):
    user.record(program("convoy"), flags=["--wall"])
    assert blamed_share(user, "lookup", "flush_cache") >= 0.9
    assert answers(user).splitlines()[0].endswith(
        "s  lock cache_lock  in lookup (3 threads)  held by janitor in flush_cache")
    assert "held by janitor in flush_cache" in answers(user, "--focus", "lookup")
    assert user.folded("--blame").count() == pytest.approx(user.folded().count(), abs=2)
    assert user.folded().count(r"\[(lock|thread)") == 0


def test_brief_waits_are_not_blamed_on_what_the_holder_does_after(user, program):
    user.record(program("convoy", "-DHOLD=3", "-DROUNDS=150", "-DPAUSE=3000"), flags=["--wall"])
    stacks = user.folded("--blame")
    held = r"^[^[]*lookup[^[]*_\[k\];\[lock cache_lock\];\[thread janitor\];[^[]*"
    assert stacks.count(held + "usleep") < 0.15 * stacks.count(held + "flush_cache")
    assert stacks.count(r"^[^[]*(usleep[^[]*_\[k\];\[lock|lookup[^[]*_\[k\];\[sleep)") == 0


def test_a_convoy_across_processes(user, program):
    user.record(program("convoy"), "processes", flags=["--wall"])
    assert blamed_share(user, "lookup", "flush_cache") >= 0.9
    assert "lock of lookup  in lookup (3 threads)  held by janitor" in answers(user)


@pytest.mark.parametrize("flag, noun", [("-USHARED", "lock"), ("-DSHARED", "rwlock")])
def test_a_convoy_in_cpp(user, cpp_convoy, flag, noun):
    user.record(cpp_convoy(flag), flags=["--wall"])
    assert blamed_share(user, "Cache::lookup", "Cache::flush_cache") >= 0.9
    assert f" {noun} of Cache::lookup  in Cache::lookup (3 threads)" in answers(user)


@pytest.mark.parametrize("interpreter, script", ids=["python", "ruby"],
                         argvalues=[("/usr/bin/python3", "hog.py"), ("ruby", "hog.rb")])
def test_the_interpreters_lock(user, interpreter, script):
    require(interpreter)
    (user.dir / script).write_text((WAITING / script).read_text())
    user.record(interpreter, script, flags=["--wall"])
    assert blamed_share(user, "serve", "crunch") >= 0.9
    assert re.match(r" *[\d.]+ m?s  interpreter lock  in \S*serve", answers(user))


@pytest.fixture
def stuck(user, program):
    """Records a program whose threads are all blocked, and returns its TCP port."""
    target = user.spawn(program("stuck"))
    port = int(target.stdout.readline())

    def is_at_rest():
        tasks = list(Path(f"/proc/{target.pid}/task").iterdir())
        diners = [task for task in tasks if "diner" in (task / "comm").read_text()]
        return (len(tasks) == STUCK_THREADS and len(diners) == 2
                and all(stat_fields(task.name)[0] == "S" for task in tasks))

    wait_for(is_at_rest, "every thread to block")
    recorder = user.attach("--wall", "-p", target.pid)
    time.sleep(0.5)
    recorder.send_signal(signal.SIGINT)
    user.finish(recorder)
    return port


def test_each_wait_has_its_thing_and_its_holder(user, stuck):
    stacks = user.folded("--blame", "--group-by", "thread")
    folder = user.dir.resolve()
    for thread, thing, rest in [
        ("on_mutex", "lock table_lock", r"\[thread stuck\];.*;hold_locks;"),
        ("on_rwlock", "rwlock index_lock", r"\[thread stuck\];.*;hold_locks;"),
        ("on_condition", "condition news", r"\[blocked\]$"),
        ("on_semaphore", "semaphore tickets", r"\[blocked\]$"),
        ("on_sleep", "sleep", r"\[blocked\]$"),
        ("on_thread", "thread", r"\[thread on_sleep\];.*;\[sleep\]"),
        ("on_child", "child", r"\[thread peer\];.*;hold_ends;"),
        ("on_empty_pipe", "pipe (empty)", r"\[thread peer\]"),
        ("on_full_pipe", "pipe (full)", r"\[thread peer\]"),
        ("on_accept", f"socket 127.0.0.1:{stuck} (listening)", r"\[blocked\]$"),
        ("on_tcp", f"socket 127.0.0.1:{stuck}", r"\[thread peer\]"),
        ("on_local", "socket desk", r"\[thread peer\]"),
        ("on_flock", f"file lock {folder}/ledger", r"\[thread peer\]"),
        ("on_lockf", f"file lock {folder}/journal", r"\[thread peer\]"),
        ("left_diner", "lock right_fork",
         r"\[thread right_diner\];.*\[lock left_fork\];\[thread left_diner\];\[cycle\]$"),
    ]:
        own = rf"^{thread} \(tid \d+\);[^[]*_\[k\];"
        found = stacks.count(rf"{own}\[{re.escape(thing)}\];{rest}")
        assert found > 0.5 * stacks.count(own), thread
    things = {row["name"] for row in json_report(user, "--by", "wait")["rows"]}
    assert {"lock table_lock", "condition news", "pipe (full)"} <= things


def test_idle_threads_are_left_out_until_they_are_asked_for(sprof, program):
    sprof.record(program("convoy"), flags=["--wall"])

    def report(*flags):
        return sprof.run("report", "--top", 0, *flags).stdout

    assert re.search(r"m?s  idle in 1 thread, left out; --idle shows them$", answers(sprof))
    assert not re.search(r"(sys_futex_\[k\] +|in )await_work", report())
    for flags in ["--idle"], ["--focus", "await_work"], ["--thread", "convoy"]:
        assert "condition never  in await_work" in report(*flags)
        assert "left out" not in report(*flags)
    assert sprof.folded().count("await_work") > 300
    assert "await_work" in [row["name"] for row in json_report(sprof)["rows"]]


def test_a_lone_sleeper_is_not_left_out(sprof):
    sprof.record("sleep", "0.3", flags=["--wall"])
    assert re.match(r" *\d+ ms  sleep ", answers(sprof)) and "idle" not in answers(sprof)


def test_waiting_for_a_cpu_is_no_work(sprof, program):
    crowd(sprof).record(program("convoy", "-DYIELDS=12"), flags=["--wall"])
    assert "idle in 1 thread" in answers(sprof)


def test_the_ui_opens_on_the_answer(sprof, program, terminal):
    sprof.record(program("convoy"), flags=["--wall"])
    terminal.start("report")
    terminal.shows(r"s  lock cache_lock  in lookup \(3 threads\)  held by janitor in flush_cache$")
    terminal.shows(r"idle in 1 thread, left out +I shows them")
    assert "condition never" not in terminal.screen
    terminal.send("I")
    terminal.shows(r"condition never  in await_work")
    assert "left out" not in terminal.screen


def path_by_stage(sprof):
    """Seconds by the name of a stage, and their sum over all processes."""
    report = json_report(sprof, "--critical-path", "--by", "process")
    seconds = collections.Counter()
    for row in report["rows"]:
        words = (row["command_line"] or row["process"]).split()  # a brief one may have none
        seconds[words[1] if words[0].endswith("/stage") else ""] += row["self"] / 1e9
    return seconds, report["total"] / 1e9


def stages(sprof):
    lines = (sprof.dir / "stages").read_text().splitlines()
    return {name: float(seconds) for name, seconds in map(str.split, lines)}


def test_the_critical_path_of_a_build(user, program):
    require("make")
    (user.dir / "Makefile").write_text(MAKEFILE.format(stage=program("stage")))
    user.record("env", "-u", "MAKEFLAGS", "make", "-s", "-j", flags=["--wall"])
    path, total = path_by_stage(user)
    chain = "first", "second", "third"
    assert sum(path[name] for name in chain) == pytest.approx(
        sum(stages(user)[name] for name in chain), rel=0.05)
    assert path["bystander"] == 0
    assert total == pytest.approx(user.info()["wall_seconds"], rel=0.05)


def test_the_critical_path_of_a_pipeline(user, program):
    stage = program("stage")
    user.record("sh", "-c", f"{stage} bystander 30 1 >/dev/null & "
                f"{stage} source 0 20 | {stage} slow 40 | {stage} sink 1 >/dev/null",
                flags=["--wall"])
    path, total = path_by_stage(user)
    assert path["slow"] == pytest.approx(stages(user)["slow"], rel=0.05)
    assert path["bystander"] == 0
    assert total == pytest.approx(user.info()["wall_seconds"], rel=0.05)


def test_the_path_may_end_with_a_chosen_thread(sprof, program):
    sprof.record(program("convoy"), flags=["--wall"])
    path = sprof.folded("--critical-path", "--thread", "janitor")
    assert path.share("flush_cache") > 0.8 and path.count("await_work") == 0


def test_a_condition_is_blamed_on_nobody_without_wakers(user, program):
    user.record(program("handoff"), flags=["--wall"])
    stacks = user.folded("--blame")
    assert stacks.count(r"await_results;.*\[condition result_ready\];\[blocked\]$") > 1200
    assert stacks.count(r"\[condition result_ready\];\[thread") == 0


@pytest.mark.parametrize("option", ["--blame", "--critical-path", "--by=wait"])
def test_a_cpu_profile_is_refused(sprof, recording, program, option):
    recording(program("spin"), 50)
    assert "record with --wall" in sprof.run("report", option, status=1).stderr


def test_root_gets_the_kernels_stack(sprof, program):
    require_root()
    sprof.record("sleep", "0.2", flags=["--wall", "--wakers", "no"])
    stacks = sprof.folded("--blame")
    assert stacks.count(r"sys_clock_nanosleep_\[k\];.*nanosleep_\[k\];\[sleep\]") > 150


@pytest.mark.guest
def test_a_condition_is_blamed_on_its_waker(sprof, program):
    sprof.record(program("handoff"), flags=["--wall", "--wakers", "yes"])
    stacks = sprof.folded("--blame")
    waiting = r"await_results;.*\[condition result_ready\]"
    blamed = stacks.count(rf"{waiting};\[thread maker\];.*(make|fetch)_result")
    assert blamed >= 0.9 * stacks.count(waiting) > 1000
    path = sprof.folded("--critical-path")
    assert path.share("(make|fetch)_result") > 0.8 and path.count("stand_by") == 0


@pytest.mark.guest("5.10", "6.1", "6.12")
def test_a_rust_mutex_is_blamed_on_its_waker(sprof):
    require("rustc")
    sprof.shell(f"rustc -O -g {WAITING / 'convoy.rs'}")
    sprof.record("./convoy", flags=["--wall", "--wakers", "yes"])
    assert blamed_share(sprof, "lookup", "flush_cache") >= 0.9
