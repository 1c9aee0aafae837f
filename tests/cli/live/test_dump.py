"""sprof dump: what every thread is doing now."""
import json
import os
import re
import signal
from pathlib import Path

import pytest

from harness import FOREVER, TESTS, require, stat_fields, wait_for
from interpreters import OWN, every

WAITING = TESTS / "targets/waiting"


def dump(sprof, pid, *flags):
    return json.loads(sprof.run("dump", "--json", "-p", pid, *flags).stdout)


def by_name(dumped):
    return {thread["name"]: thread for thread in dumped["threads"]}


def functions(thread):
    return [frame["function"] for frame in thread["frames"]]


def turns(pid):
    return {task.name: (task / "schedstat").read_text().split()[2]
            for task in Path(f"/proc/{pid}/task").iterdir()}


def settle(pid):
    """Until no thread of the process has run between two looks."""
    def is_still(last=[None]):
        last[:] = [last[-1], turns(pid)]
        return last[0] == last[1] and all(stat_fields(tid)[0] != "R" for tid in last[1])
    wait_for(is_still, "the target to block")


def cycles(dumped):
    names = {thread["tid"]: thread["name"] for thread in dumped["threads"]}
    return [{(names[link["tid"]], link["wait"], names[link["holder"]]) for link in cycle}
            for cycle in dumped["deadlocks"]]


def line_with(path, text):
    [number] = (n for n, line in enumerate(path.read_text().splitlines(), 1) if text in line)
    return number


@pytest.mark.parametrize("flags", [[], ["--sampler", "perf"]], ids=["auto", "perf"])
def test_every_thread_with_its_wait_and_a_deadlock_of_mutexes(sprof, program, flags):
    user = sprof.unprivileged()
    target = user.spawn(program("stuck"))
    target.stdout.readline()
    settle(target.pid)
    before = turns(target.pid)
    dumped = dump(user, target.pid, *flags)
    text = user.run("dump", target.pid, *flags).stdout
    assert turns(target.pid) == before, "a thread was woken"
    threads = by_name(dumped)
    assert len(threads) == 18 and len(dumped["processes"]) == 2
    assert {thread["state"] for thread in threads.values()} == {"blocked"}
    assert (threads["on_mutex"]["wait"], threads["on_mutex"]["waits_for_thread"]) == (
        "lock table_lock", target.pid)
    assert threads["on_flock"]["waits_for_process"] == threads["peer"]["pid"]
    assert cycles(dumped) == [{("left_diner", "lock right_fork", "right_diner"),
                               ("right_diner", "lock left_fork", "left_diner")}]
    line = line_with(WAITING / "stuck.c", "pthread_mutex_lock(second)")
    assert re.search(rf'Deadlock:\n.*"left_diner".* in dine \(stuck.c:{line}\) on lock right_fork, '
                     r'held by thread \d+ "right_diner"', text)
    assert len(dump(user, target.pid, "--no-inherit")["processes"]) == 1


@pytest.mark.parametrize("how, waits", [("flock", ("file lock {}/right", "file lock {}/left")),
                                        ("pipe", ("child", "pipe (full)"))])
def test_a_deadlock_between_processes(sprof, program, how, waits):
    target = sprof.spawn_ready(program("embrace"), how)
    for pid in (target.pid, Path(f"/proc/{target.pid}/task/{target.pid}/children").read_text()):
        settle(int(pid))
    assert cycles(dump(sprof, target.pid)) == [{("elder", waits[0].format(sprof.dir), "younger"),
                                                ("younger", waits[1].format(sprof.dir), "elder")}]


def test_a_busy_lock_is_no_deadlock(sprof, program):
    target = sprof.spawn("sh", "-c", f"while {program('convoy')}; do :; done")
    assert [dump(sprof, target.pid)["deadlocks"] for _ in range(5)] == [[]] * 5


@pytest.mark.parametrize("python", every("python"))
def test_pythons_locks_show_both_lines_and_equal_threads_show_once(sprof, python):
    script = WAITING / "embrace.py"
    target = sprof.spawn_ready(python, script, 30)
    settle(target.pid)
    text = sprof.run("dump", "-p", target.pid).stdout
    assert f"deposit (embrace.py:{line_with(script, 'wants the right')})" in text
    assert f"withdraw (embrace.py:{line_with(script, 'wants the left')})" in text
    assert "\n30 threads: blocked on " in text and text.count("Event.wait") == 1
    assert text.count('"Thread-') == 30 and "Ada" not in text

    [frame] = (frame
               for frame in by_name(dump(sprof, target.pid, "--locals"))["depositor"]["frames"]
               if frame["function"] == "deposit")
    assert {each["name"]: each["value"] for each in frame["locals"]} == {
        "amount": "250", "owner": '"Ada"', "notes": "<tuple>", "urgent": "True", "rate": "2.0",
        "debt": str(-2**40), "huge": "<int>", "nobody": "None", "essay": "<str>",
        "hostile": '"é\x1b[2J\\""'}


def test_locals_reach_no_file_and_no_terminal_acts_on_them(sprof):
    target = sprof.spawn_ready(OWN["python"], WAITING / "embrace.py")
    settle(target.pid)
    text = sprof.run("dump", "--locals", "-p", target.pid).stdout
    assert '\n        hostile = "é\\x1b[2J\\""\n' in text and "semaphore of deposit" in text
    assert not any(b"hostile" in path.read_bytes() for path in sprof.dir.rglob("*")
                   if path.is_file() and path.stat().st_size < 1 << 20)
    sprof.run("dump", "--locals", "-o", "file", "-p", target.pid, status=2)


def test_tasks(sprof):
    target = sprof.spawn_ready(OWN["python"], TESTS / "targets/tasks/shapes.py")
    assert dump(sprof, target.pid)["tasks"] == []
    tasks = dump(sprof, target.pid, "--tasks", "--locals")["tasks"]
    assert (tasks[0]["count"], functions(tasks[0])) == (3, ["sleep", "nap", "gathers", "awaits"])
    assert {"name": "delay", "value": "10000"} in tasks[0]["frames"][0]["locals"]
    assert sum(task["count"] for task in tasks) == 12
    assert '1 task "the loner"' in sprof.run("dump", "--tasks", "-p", target.pid).stdout


@pytest.mark.parametrize("sampler", ["auto", "ptrace"])
def test_running_and_stopped(sprof, program, sampler):
    target = sprof.spawn_ready(program("spin"), FOREVER)
    [thread] = wait_for(lambda: [each for each in dump(sprof, target.pid, "--sampler", sampler)[
        "threads"] if "leaf" in functions(each) and each["state"] != "runnable"], "a turn on a CPU")
    assert thread["state"] == "running" and functions(thread)[-1] == "_start"
    os.kill(target.pid, signal.SIGSTOP)
    wait_for(lambda: stat_fields(target.pid)[0] == "T", "the stop")
    [thread] = dump(sprof, target.pid, "--sampler", sampler)["threads"]
    assert thread["state"] == "stopped" and "outer" in functions(thread)
    assert stat_fields(target.pid)[0] == "T"


def test_uninterruptible_sleep(sprof, program):
    target = sprof.spawn_ready(program("embrace"), "vfork")
    wait_for(lambda: stat_fields(target.pid)[0] == "D", "the vfork")
    parent = dump(sprof, target.pid)["threads"][0]
    assert parent["state"] == "in uninterruptible sleep" and "vfork" in "".join(functions(parent))


@pytest.mark.matrix
@pytest.mark.parametrize("language, arguments, function", [
    ("ruby", ["-e", "def linger; puts 'ready'; $stdout.flush; sleep; end; linger"
              ], "Object#linger"),
    ("node", ["-e", "function linger() { console.log('ready'); for (;;); } linger()"], "linger"),
    ("php", ["-r", "function linger() { echo \"ready\\n\"; sleep(999); } linger();"], "linger"),
    ("java", ["Linger.java"], "Linger.main")])
def test_other_runtimes(sprof, language, arguments, function):
    require(language)
    (sprof.dir / "Linger.java").write_text(
        "class Linger { public static void main(String[] none) throws Exception {"
        " System.out.println(\"ready\"); Thread.sleep(999999); } }")
    target = sprof.spawn_ready(OWN[language], *arguments)
    wait_for(lambda: any(function in functions(thread)
                         for thread in dump(sprof, target.pid)["threads"]), "its function")


def test_mistakes(sprof):
    assert "give a process" in sprof.run("dump", status=2).stderr
    assert "4194304" in sprof.run("dump", "-p", 4194304, status=1).stderr
