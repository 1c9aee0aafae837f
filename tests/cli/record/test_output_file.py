"""The file that `record` writes: what it replaces and holds, and how it ends."""
import stat

import pytest

from harness import FOREVER, cpu_seconds, wait_for_cpu, wait_for_line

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
    limited = sprof.under("prlimit", "--fsize=9000")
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
