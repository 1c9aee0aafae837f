"""Launching, attaching, following threads and children, and leaving the target alone."""
import os
import random
import re
import signal

import pytest

from harness import FOREVER, LEAF, json_report, require_root, wait_for, wait_for_cpu, wait_for_line

pytestmark = pytest.mark.usefixtures("sampler")


def test_counts_are_periods_of_cpu_time(sprof, program):
    stacks = sprof.cpu_profile(program("spin"), 400, flags=["-F", "500"])
    assert stacks.count(LEAF) == sprof.samples_of("leaf", 0.15, frequency=500)


def test_each_route_gets_the_time_that_it_took(sprof, program):
    stacks = sprof.cpu_profile(program("phases"), 400, 200)
    for name in "changing", "by_proxy", "steady":
        assert stacks.count(f";main;{name}") == sprof.samples_of(name, 0.12), name


def test_perf_flags_are_accepted(sprof, program):
    stacks = sprof.profile(program("spin"), 100, flags=["-g", "--call-graph", "dwarf,8192"])
    assert stacks.share(LEAF) > 0.9
    assert "leaf" in sprof.run("report", "--stdio", "-i", "sprof.data").stdout


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 42", 42), ("kill -9 $$", 137)])
def test_exit_status_is_the_commands(sprof, script, status):
    sprof.run("record", "sh", "-c", script, status=status)
    assert sprof.info()["quality"]["complete"]


def test_command_sees_what_it_would_without_sprof(sprof):
    script = "cat; echo err >&2; env; ulimit -n; umask; ls /proc/$$/fd; " \
             "exec grep -E '^Sig(Blk|Ign)' /proc/self/status"
    awkward = sprof.under("sh", "-c", 'trap "" HUP; ulimit -S -n 500; exec "$@"', "sh")
    alone = awkward.finish(awkward.spawn("sh", "-c", script), stdin="input\n")
    watched = awkward.run("record", "-q", "sh", "-c", script, stdin="input\n")
    assert (watched.stdout, watched.stderr) == (alone.stdout, alone.stderr)
    assert watched.stdout.startswith("input\n")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signal_finishes_the_file_and_reaches_the_command(sprof, program, number):
    recorder = sprof.start("record", program("spin"), FOREVER)
    wait_for(lambda: (sprof.dir / "sprof.data").exists(), "the recording")
    wait_for(lambda: (sprof.dir / "sprof.data").stat().st_size > 0, "the first chunk")
    recorder.send_signal(number)
    sprof.finish(recorder, status=128 + number)
    assert sprof.info()["quality"]["complete"]


def test_duration_ends_the_recording_but_not_the_command(sprof, program):
    script = f"{program('spin')} 300; read line; {program('phases')} 0 50; exit 7"
    recorder = sprof.start("record", "-d", "200ms", "sh", "-c", script)
    wait_for_line(recorder, "the command runs on")
    sprof.finish(recorder, status=7, stdin="\n")
    assert 0.2 <= sprof.info()["wall_seconds"] < 1
    stacks = sprof.folded()
    assert stacks.count("leaf") > 0 == stacks.count("steady")


def test_attach_leaves_the_target_running(sprof, program):
    target = sprof.spawn_ready(program("spin"), FOREVER)
    recorder = sprof.attach("--no-kernel", "-p", target.pid)
    wait_for_cpu(target.pid, 0.3)
    recorder.send_signal(signal.SIGINT)
    sprof.finish(recorder)
    assert sprof.folded().count(LEAF) > 200
    assert sprof.info()["attached"]
    wait_for_cpu(target.pid, 0.05)


def workers_seen(sprof):
    stacks = sprof.folded()
    names = ("in_main", "in_old_thread", "in_new_thread", "in_child")
    counts = {name: stacks.count(name) for name in names}
    for name, count in counts.items():
        assert count in (0, sprof.samples_of(name, 0.2)), name
    return {name for name, count in counts.items() if count}


@pytest.mark.parametrize("flags, expected", [
    (["-p", "PID"], {"in_main", "in_old_thread", "in_new_thread", "in_child"}),
    (["-p", "PID", "--no-inherit"], {"in_main", "in_old_thread", "in_new_thread"}),
    (["-t", "TID"], {"in_old_thread"}),
    (["-t", "PID,TID", "--no-inherit"], {"in_main", "in_old_thread"}),
])
def test_attach_follows(sprof, program, flags, expected):
    target = sprof.spawn_ready(program("family"))
    tid = target.stdout.readline().strip()
    recorder = sprof.attach(*(flag.replace("PID", str(target.pid)).replace("TID", tid)
                              for flag in flags))
    sprof.finish(target, stdin="go\n")
    sprof.finish(recorder)
    assert workers_seen(sprof) == expected


@pytest.mark.parametrize("flags", [[], ["--wall"], ["--no-inherit"]])
def test_a_thread_named_beside_a_process_brings_no_others(sprof, program, flags):
    whole, partial = (sprof.spawn_ready(program("family")) for _ in range(2))
    tid = int(partial.stdout.readline())
    recorder = sprof.attach(*flags, "-p", whole.pid, "-t", tid)
    for target in (whole, partial):
        sprof.finish(target, stdin="go\n")
    sprof.finish(recorder)
    threads = sprof.info()["threads"]
    assert {each["tid"] for each in threads if each["pid"] == partial.pid} == {tid}
    assert len({each["pid"] for each in threads}) == (2 if "--no-inherit" in flags else 3)
    assert sprof.folded("--pid", whole.pid).count("in_new_thread") > 0


@pytest.mark.parametrize("flags, count", [([], 4), (["--no-inherit"], 3)])
def test_launch_follows(sprof, program, flags, count):
    sprof.record(program("family"), flags=flags)
    assert len(workers_seen(sprof)) == count


def test_two_recordings_of_one_program_at_once(sprof, program):
    target = sprof.spawn_ready(program("spin"), FOREVER)
    recorders = [sprof.attach("-p", target.pid, "-o", name) for name in ("a", "b")]
    wait_for_cpu(target.pid, 0.3)
    os.kill(target.pid, signal.SIGKILL)
    for recorder, name in zip(recorders, ("a", "b")):
        sprof.finish(recorder)
        assert sprof.folded(name).count("leaf") > 200


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_signal_reaches_the_command_once(sprof, send):
    script = "trap 'echo got' TERM; echo ready; for i in 1 2 3 4 5 6; do sleep 0.1 & wait; done"
    recorder = sprof.start("record", "-q", "sh", "-c", script)
    assert recorder.stdout.readline() == "ready\n"
    send(recorder.pid, signal.SIGTERM)
    assert sprof.finish(recorder).stdout == "got\n"


def test_orphans_are_followed(sprof, program):
    stacks = sprof.cpu_profile("sh", "-c", f"({program('spin')} 200 &) | cat")
    assert stacks.count(LEAF) == sprof.samples_of("leaf", 0.15)


def test_foreign_proc_is_refused(sprof):
    require_root()
    sprof.env["ASAN_OPTIONS"] += ":detect_leaks=0"  # that needs /proc too
    refused = sprof.under("unshare", "--pid", "--fork").run("record", "true", status=125)
    assert "--mount-proc" in refused.stderr


def test_a_target_killed_while_attaching(sprof, program):
    chance = random.Random(1)
    for _ in range(12):
        target = sprof.spawn(program("crowd"), 1, 100)
        recorder = sprof.start("record", "-p", target.pid)
        sprof.shell(f"sleep {chance.uniform(0, 0.03):.4f}")
        target.kill()
        target.wait()
        said = recorder.communicate()[1]
        if recorder.returncode:
            assert recorder.returncode == 125
            assert re.search("there is no process|already ended|ended while", said), said
        else:
            assert sprof.info()["quality"]["complete"]


def test_a_reused_pid_is_another_process(sprof, program):
    require_root()
    # clone3 chooses the ID, in a PID namespace of the test's own.
    inside = sprof.under("unshare", "--pid", "--fork", "--mount-proc")
    inside.record(program("same_pid"), program("spin"), program("phases"))
    stacks = sprof.folded("--group-by", "process")
    assert stacks.count(r"^phases \(pid 500\).*;steady") == sprof.samples_of("steady", 0.3)
    assert stacks.count(r"^spin \(pid 500\).*;main") == sprof.samples_of("leaf", 0.3)
    assert stacks.count(r"^spin .*;steady") == 0
    rows = json_report(sprof, "--by", "process", "--pid", 500)["rows"]
    assert {row["name"] for row in rows[:2]} == {"spin 500", "phases 0 500"}
