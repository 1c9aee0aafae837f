"""Launching, attaching, and leaving the target and earlier files alone."""
import os
import signal
import stat

import pytest

from harness import cpu_seconds, require_root, wait_for, wait_for_cpu

pytestmark = pytest.mark.usefixtures("sampler")

FOREVER = 600_000
LEAF = r"^_start;.*main;outer;inlined;leaf$"


def test_counts_are_periods_of_cpu_time(sprof, program):
    stacks = sprof.cpu_profile(program("spin"), 400, flags=["-F", "500"])
    assert stacks.count(LEAF) == pytest.approx(200, rel=0.15)


def test_perf_flags_are_accepted(sprof, program):
    stacks = sprof.profile(program("spin"), 100, flags=["-g", "--call-graph", "dwarf,8192"])
    assert stacks.share(LEAF) > 0.9
    assert "leaf" in sprof.run("report", "--stdio", "-i", "sprof.data").stdout


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 42", 42), ("kill -9 $$", 137)])
def test_exit_status_is_the_commands(sprof, script, status):
    sprof.run("record", "sh", "-c", script, status=status)
    assert sprof.info()["quality"]["complete"]


@pytest.mark.parametrize("arguments, status, message", [
    (["--", "no-such-command"], 127, "command not found"),
    (["--", "/dev/null"], 126, "Permission denied"),
    (["-p", "4194305"], 125, "there is no process 4194305"),
    (["-F", "0", "true"], 125, "'0' is not a whole number"),
    (["-d", "soon", "true"], 125, "'soon' is not a duration"),
    (["-e", "cyclez", "true"], 125, "unknown event 'cyclez'"),
    (["--no-kernal", "true"], 125, "did you mean '--no-kernel'"),
    (["-o", "missing/x", "true"], 125, "cannot write missing/x"),
    ([], 125, "give a command"),
])
def test_failing_to_start_loses_nothing(sprof, arguments, status, message):
    (sprof.dir / "sprof.data").write_text("newer")
    (sprof.dir / "sprof.data.old").write_text("older")
    assert message in sprof.run("record", *arguments, status=status).stderr
    files = {path.name: path.read_text() for path in sprof.dir.iterdir() if path.is_file()}
    assert files == {"sprof.data": "newer", "sprof.data.old": "older"}


def test_file_is_private_and_the_earlier_one_is_kept(sprof):
    (sprof.dir / "sprof.data").write_text("earlier")
    sprof.record("true")
    assert (sprof.dir / "sprof.data.old").read_text() == "earlier"
    assert stat.S_IMODE((sprof.dir / "sprof.data").stat().st_mode) == 0o600


def test_command_sees_what_it_would_without_sprof(sprof):
    script = "cat; echo err >&2; env; ulimit -n; umask; ls /proc/$$/fd; " \
             "exec grep -E '^Sig(Blk|Ign)' /proc/self/status"
    awkward = sprof.under("sh", "-c", 'trap "" HUP; ulimit -S -n 500; exec "$@"', "sh")
    alone = awkward.finish(awkward.spawn("sh", "-c", script), stdin="input\n")
    watched = awkward.run("record", "-q", "sh", "-c", script, stdin="input\n")
    assert (watched.stdout, watched.stderr) == (alone.stdout, alone.stderr)
    assert watched.stdout.startswith("input\n")


def test_recording_through_a_pipe(sprof, program):
    recorded = sprof.run("record", "-o", "-", program("spin"), 100, text=False)
    assert b"ready" in recorded.stderr
    reported = sprof.run("report", "--folded", "-", stdin=recorded.stdout, text=False)
    assert b"outer;inlined;leaf" in reported.stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signal_finishes_the_file_and_reaches_the_command(sprof, program, number):
    recorder = sprof.start("record", program("spin"), FOREVER)
    wait_for(lambda: (sprof.dir / "sprof.data").exists(), "the recording")
    wait_for(lambda: (sprof.dir / "sprof.data").stat().st_size > 0, "the first chunk")
    recorder.send_signal(number)
    sprof.finish(recorder, status=128 + number)
    assert sprof.info()["quality"]["complete"]


def test_duration_ends_the_recording_but_not_the_command(sprof, program):
    sprof.run("record", "-d", "200ms", program("spin"), 1500, 7, status=7)
    assert sprof.info()["wall_seconds"] >= 0.2
    assert 0 < sprof.folded().count() < 1000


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
    assert all(count == 0 or 110 < count < 180 for count in counts.values()), counts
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


@pytest.mark.parametrize("flags, count", [([], 4), (["--no-inherit"], 3)])
def test_launch_follows(sprof, program, flags, count):
    sprof.record(program("family"), flags=flags)
    assert len(workers_seen(sprof)) == count


def test_killed_recorder_loses_at_most_a_second(sprof, program):
    target = sprof.spawn_ready(program("spin"), FOREVER)
    recorder = sprof.attach("-p", target.pid)
    before = cpu_seconds(target.pid)
    wait_for_cpu(target.pid, 2.2)
    used = cpu_seconds(target.pid) - before
    recorder.kill()
    sprof.finish(recorder, status=-9)
    assert sprof.folded().count("leaf") / 999 > used - 1
    assert "cut short" in sprof.run("report").stdout
    wait_for_cpu(target.pid, 0.05)


def test_full_disk_stops_the_recording_and_spares_the_command(sprof, program):
    limited = sprof.under("prlimit", "--fsize=9000")
    script = f"{program('spin')} 3000; echo survived"
    done = limited.run("record", "--no-kernel", "sh", "-c", script, status=125)
    assert "File too large" in done.stderr and "survived" in done.stdout
    assert sprof.folded().count("leaf") > 0
    assert "No space left" in sprof.run("record", "-o", "/dev/full", "true", status=125).stderr


def test_file_holds_no_data_from_the_stack(sprof, program):
    stacks = sprof.profile(program("secret"))
    assert stacks.share("main;work$") > 0.9
    records = b"".join(sprof.chunks("sprof.data"))
    assert b"hunter2!" not in records
    assert len(records) < 20_000 + 100 * stacks.count()


def test_two_recordings_of_one_program_at_once(sprof, program):
    target = sprof.spawn_ready(program("spin"), FOREVER)
    recorders = [sprof.attach("-p", target.pid, "-o", name) for name in ("a", "b")]
    wait_for_cpu(target.pid, 0.3)
    os.kill(target.pid, signal.SIGKILL)
    for recorder, name in zip(recorders, ("a", "b")):
        sprof.finish(recorder)
        assert sprof.folded(name).count("leaf") > 200


def test_another_users_process_is_named(sprof, program):
    require_root()
    target = sprof.spawn_ready(program("undumpable"))
    errors = sprof.unprivileged().run("record", "-p", target.pid, status=125).stderr
    assert "belongs to another user (root)" in errors


def test_undumpable_process_is_named(sprof, program):
    user = sprof.unprivileged()
    target = user.spawn_ready(program("undumpable"))
    assert "not dumpable" in user.run("record", "-p", target.pid, status=125).stderr


@pytest.mark.parametrize("flags", [["--paused"], ["--delay", "1h"]])
def test_nothing_is_sampled_while_paused(sprof, program, flags):
    assert sprof.profile(program("spin"), 100, flags=flags).count() == 0


def test_delay_skips_the_start(sprof, program):
    stacks = sprof.cpu_profile(program("spin"), 800, flags=["--delay", "300ms"])
    assert sprof.folded("--time", ",300ms").count() == 0
    assert stacks.count(LEAF) == pytest.approx(1000 * sprof.info()["cpu_seconds"], rel=0.15)
    assert stacks.count(LEAF) > 0.85 * 500


def test_sigusr2_resumes_and_pauses(sprof, program):
    stacks = sprof.cpu_profile(program("bracket"), flags=["--paused"])
    assert stacks.count("inside") == pytest.approx(400, rel=0.1)
    assert stacks.count("outside") == 0


@pytest.mark.parametrize("flags", [[], ["--wall"]])
def test_program_brackets_a_region_of_itself(sprof, program, flags):
    stacks = sprof.cpu_profile(program("bracket"), "fifo",
                               flags=["--paused", "--control", "fifo", *flags])
    assert stacks.count("inside$") == pytest.approx(400, rel=0.1)
    assert stacks.count("outside") == 0
    assert sprof.info()["cpu_seconds"] == pytest.approx(0.4, rel=0.2)
    assert "'nonsense' was written to fifo" in sprof.run("report").stdout
    assert not (sprof.dir / "fifo").exists()


def test_max_size_stops_cleanly(sprof, program):
    target = sprof.spawn_ready(program("spin"), FOREVER)
    done = sprof.run("record", "--max-size", "16k", "-F", "4000", "-p", target.pid)
    assert "stopped at --max-size" in done.stderr
    assert 8000 < (sprof.dir / "sprof.data").stat().st_size <= 16384
    assert sprof.info()["quality"]["complete"]
    assert sprof.folded().share("leaf") > 0.9


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_signal_reaches_the_command_once(sprof, send):
    script = "trap 'echo got' TERM; echo ready; for i in 1 2 3 4 5 6; do sleep 0.1 & wait; done"
    recorder = sprof.start("record", "-q", "sh", "-c", script)
    assert recorder.stdout.readline() == "ready\n"
    send(recorder.pid, signal.SIGTERM)
    assert sprof.finish(recorder).stdout == "got\n"


def test_orphans_are_followed(sprof, program):
    stacks = sprof.cpu_profile("sh", "-c", f"({program('spin')} 200 &) | cat")
    assert stacks.count(LEAF) == pytest.approx(200, rel=0.15)


def test_foreign_proc_is_refused(sprof):
    require_root()
    sprof.env["ASAN_OPTIONS"] += ":detect_leaks=0"  # that needs /proc too
    refused = sprof.under("unshare", "--pid", "--fork").run("record", "true", status=125)
    assert "--mount-proc" in refused.stderr
