"""The file that `record` writes: what it replaces and holds, and how it ends."""
import re
import stat

import pytest

from harness import FOREVER, cpu_seconds, matrix, wait_for, wait_for_cpu, wait_for_line

pytestmark = pytest.mark.usefixtures("sampler")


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


def test_recording_through_a_pipe(sprof, program):
    recorded = sprof.run("record", "-o", "-", program("spin"), 100, text=False)
    assert b"ready" in recorded.stderr
    reported = sprof.run("report", "--folded", "-", stdin=recorded.stdout, text=False)
    assert b"outer;inlined;leaf" in reported.stdout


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
    limited = sprof.under("prlimit", "--fsize=14000")
    script = f"{program('spin')} {FOREVER} & read line; kill $! && echo survived"
    recorder = limited.start("record", "--no-kernel", "sh", "-c", script)
    wait_for_line(recorder, "cannot write the recording: File too large")
    assert "survived" in sprof.finish(recorder, status=125, stdin="\n").stdout
    assert sprof.folded().count("leaf") > 0
    assert "No space left" in sprof.run("record", "-o", "/dev/full", "true", status=125).stderr


def test_file_holds_no_data_from_the_stack(sprof, program):
    stacks = sprof.profile(program("secret"))
    assert stacks.share("main;work$") > 0.9
    records = b"".join(sprof.chunks("sprof.data"))
    assert b"hunter2!" not in records
    assert len(records) < 20_000 + 100 * stacks.count()


def test_max_size_stops_cleanly(sprof, program):
    target = sprof.spawn_ready(program("spin"), FOREVER)
    done = sprof.run("record", "--max-size", "16k", "-F", "4000", "-p", target.pid)
    assert "stopped at --max-size" in done.stderr
    assert 8000 < (sprof.dir / "sprof.data").stat().st_size <= 16384
    assert sprof.info()["quality"]["complete"]
    assert sprof.folded().share("leaf") > 0.9


@pytest.mark.parametrize("step", [
    "rm -r out", "echo theirs > new; mv new out/deep/x", matrix("mv out/deep/x y"),
    matrix("mv out elsewhere")])
def test_a_displaced_recording_is_put_back(sprof, step):
    (sprof.dir / "out/deep").mkdir(parents=True)
    script = f"until [ -e out/deep/x ]; do sleep 0.01; done; {step}"
    assert "was put back" in sprof.record("sh", "-c", script, flags=["-o", "out/deep/x"]).stderr
    assert sprof.info("out/deep/x")["quality"]["complete"]
    if "theirs" in step:
        assert (sprof.dir / "out/deep/x.old").read_text() == "theirs\n"


def test_a_recording_removed_after_its_end_is_put_back(sprof):
    recorder = sprof.start("record", "-d", "1ms", "sh", "-c", "read line; rm sprof.data")
    wait_for_line(recorder, "the command runs on")
    sprof.finish(recorder, stdin="\n")
    assert sprof.info()["quality"]["complete"]


def test_a_recording_with_no_place_is_rescued(sprof):
    (sprof.dir / "out").mkdir()
    sprof.env["TMPDIR"] = str(sprof.dir)
    said = sprof.run("record", "-o", "out/x", "sh", "-c",
                     "until [ -e out/x ]; do sleep 0.01; done; rm -r out; touch out", status=125)
    rescued = re.search(r"the recording is in (\S+),", said.stderr)[1]
    assert sprof.info(rescued)["quality"]["complete"]


def test_a_truncated_recording_is_a_failure(sprof):
    script = "until [ -s sprof.data ]; do sleep 0.01; done; : > sprof.data"
    said = sprof.run("record", "sh", "-c", script, status=125).stderr
    assert "the recording is lost" in said and "wrote" not in said


def test_runs_in_one_folder_keep_their_own_profiles(sprof, program):
    first = sprof.start("record", "-o", "a.folded", "sh", "-c", f"{program('spin')} 50; read line")
    wait_for((sprof.dir / "sprof.data").exists, "the first recording")
    sprof.record(program("phases"), 0, 50, flags=["-o", "b.folded"])
    sprof.finish(first, stdin="\n")
    for name in "a.folded", "sprof.data":
        assert sprof.folded(name).count("leaf") > 0 == sprof.folded(name).count("steady")
    for name in "b.folded", "sprof.data.old":
        assert sprof.folded(name).count("steady") > 0 == sprof.folded(name).count(";leaf")


@pytest.mark.parametrize("command, written, status", [
    (["record"], "sprof.data", 125), matrix(["agent", "--window", "100ms"], "sprof.d/*.packed", 7)])
def test_running_out_of_memory_spares_the_command(sprof, program, sampler, command, written,
                                                  status):
    starved = sprof.under("env", f"LD_PRELOAD={program('starve', '-shared', '-fPIC')}",
                          "ASAN_OPTIONS=verify_asan_link_order=0")
    # The loop maps files, so that there is always something to allocate.
    script = f"until [ -e enough ]; do {program('spin')} 20; done; echo survived; exit 7"
    recorder = starved.start(*command, "--sampler", sampler, "sh", "-c", script)
    kept = wait_for(lambda: [path for path in sprof.dir.glob(written) if path.stat().st_size],
                    "something to be written")[0]
    (sprof.dir / "starve").touch()
    wait_for_line(recorder, "out of memory")
    wait_for_line(recorder, "waiting for the command")
    assert recorder.poll() is None
    (sprof.dir / "enough").touch()
    assert "survived" in sprof.finish(recorder, status=status).stdout
    assert sprof.info(kept)["wall_seconds"] >= 0
