"""Attaching to a process that has children, and commands that leave some behind."""
import os
import re
import signal
from pathlib import Path

import pytest

from harness import FOREVER, KERNEL_FRAME, wait_for

WORKERS = ["first", "second", "third"]


def children(pid):
    return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()


def record_crew(sprof, crew, *flags):
    recorder = sprof.start("record", *flags)
    said = ""
    while "recording;" not in said:
        said += recorder.stderr.readline() or pytest.fail(said)
    sprof.finish(crew, stdin="go\n")
    sprof.finish(recorder)
    return said, sprof.folded("--hide", KERNEL_FRAME)


@pytest.mark.parametrize("names_children", [False, True])
def test_descendants_are_sampled_once(sprof, sampler, program, names_children):
    user = sprof.unprivileged()
    crew = user.spawn_ready(program("crew"), 100)
    pids = [*children(crew.pid) * names_children, str(crew.pid)]
    said, stacks = record_crew(user, crew, "-p", ",".join(pids))
    assert f"also sampling {4 - len(pids)} descendant" in said
    for name in WORKERS:
        count = stacks.count(rf"^_start;.*main;work;{name}$")
        assert count <= 1.15 * 999 * user.spent(name).on_cpu + 5
        assert count > 0.5 * 999 * user.spent(name).cpu


def test_a_child_whose_fork_spans_the_attach_is_sampled(sprof, program):
    for _ in range(3):
        forker = sprof.spawn_ready(program("forker"))
        recorder = sprof.attach("--no-kernel", "-p", forker.pid)
        born = set(map(int, sprof.finish(forker, stdin="go\n").stdout.split()))
        sprof.finish(recorder)
        sampled = {thread["tid"] for thread in sprof.info()["threads"] if thread["samples"]}
        assert len(born) > 1 and born - sampled == set()


def test_descendants_can_be_left_out(sprof, sampler, program):
    crew = sprof.spawn_ready(program("crew"), 20)
    said, stacks = record_crew(sprof, crew, "--no-inherit", "-p", crew.pid)
    assert "descendant" not in said and stacks.count(r";work\b") == 0


def test_a_shell_can_profile_itself(sprof, sampler, program):
    sprof.shell(f"{program('spin')} {FOREVER} >ready & while [ ! -s ready ]; do sleep 0.01; done; "
                f"{sprof.path} record --sampler {sampler} --wall -p $$ -d 300ms; kill $!")
    stacks = sprof.folded("--group-by", "process")
    assert stacks.count("^spin .*leaf") > 0 == stacks.count("^sprof")


def test_a_descendant_of_another_user_is_left_out_and_said(sprof, sampler, program):
    user = sprof.unprivileged()
    shell = user.spawn("sh", "-c",
                       f"sleep 100 | {program('undumpable')} & {program('spin')} {FOREVER}; wait")
    assert [shell.stdout.readline() for _ in range(2)] == ["ready\n"] * 2
    said = user.run("record", "-p", shell.pid, "-d", "500ms").stderr
    assert "not dumpable" in said and user.folded().count("leaf") > 0


def test_a_title_names_a_few_processes_and_counts_the_rest(sprof):
    sleepers = [sprof.spawn("sleep", *["100"] * 30) for _ in range(8)]
    sprof.run("record", "-p", ",".join(str(each.pid) for each in sleepers), "-d", "10ms")
    title = sprof.info()["command"]
    assert title.count("sleep 100") == 3 and title.endswith(" and 5 more processes")
    assert len(title) < 160


def test_a_daemon_that_is_left_behind_is_named(sprof, sampler):
    said = sprof.record("sh", "-c", "sh -c 'echo $$ >pid; exec sleep 100' >/dev/null 2>&1 & "
                                    "while [ ! -s pid ]; do sleep 0.01; done").stderr
    pid = int(wait_for((sprof.dir / "pid").read_text, "the daemon"))
    os.kill(pid, signal.SIGKILL)
    assert re.search(rf"left (sleep|sh) running; to follow it, record with -p {pid}\n", said)
    assert "left" not in sprof.record("sh", "-c", "sleep 0.01 & wait").stderr


@pytest.mark.parametrize("flags, message", [
    (["--name", "x", "-p", "1"], "only one of"),
    (["--name", "x", "--name", "y"], "only once"),
    (["--name", ""], "empty"),
    (["-C", "3-1"], "from 3"),
    (["-C", "0,,1"], "not a whole number"),
    (["-C", "0", "--wall"], "on no CPU"),
    (["-a", "--no-inherit"], "take all"),
    (["-a", "--user", "nobody"], "for a command"),
])
def test_scopes_that_make_no_sense_are_refused(sprof, flags, message):
    assert message in sprof.run("record", *flags, status=125).stderr
