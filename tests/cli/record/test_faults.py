"""What goes wrong around a profiler: the machine, the target, and other users."""
import os
import random
import re
import resource
import struct
import subprocess
import zlib
from pathlib import Path

import pytest

from harness import NOBODY, PROGRAMS, TESTS, Folded, require_root, wait_for, wait_for_cpu


def works(sprof, program, *flags):
    said = sprof.record(program("phases"), 100, 100, flags=flags).stderr
    assert sprof.folded().count("main;steady") == pytest.approx(100, rel=0.3)
    return said


@pytest.mark.parametrize("mount", ["-o ro", "-o size=64k"])
def test_a_read_only_or_full_cache_only_costs_the_copies(sprof, program, mount):
    require_root()
    (sprof.dir / "cache").mkdir()
    script = f'mount -t tmpfs {mount},mode=700 none cache && exec "$@"'
    said = works(sprof.under("unshare", "-m", "sh", "-c", script, "sh"), program)
    assert re.search("no copy of .* was kept.*(nearly full|no cache folder)", said)


def test_any_limit_on_descriptors_works_or_is_named(sprof, program, sampler):
    outcomes = set()
    for limit in [*range(6, 30), 40 + 8 * os.cpu_count()]:
        limited = sprof.under("prlimit", f"--nofile={limit}")
        process = limited.start("record", program("spin"), 20)
        said = process.communicate()[1]
        outcomes.add(process.returncode)
        assert process.returncode == 0 or re.search("descriptors|Too many open files", said), said
    assert outcomes == {0, 125}


def test_a_report_without_descriptors_says_so(sprof, program):
    sprof.record(program("spin"), 50)
    assert "Too many open files" in sprof.under("prlimit", "--nofile=5").run("report").stdout
    assert "Too many open files" not in sprof.run("report").stdout


def test_a_closed_pipe_stops_the_recording_and_spares_the_command(sprof, program):
    recorder = sprof.start("record", "-o", "-", "sh", "-c", f"{program('spin')} 900; touch done")
    recorder.stdout.close()
    assert "Broken pipe" in recorder.stderr.read()
    assert recorder.wait() == 125 and (sprof.dir / "done").exists()


def test_a_target_killed_while_attaching(sprof, program, sampler):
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


def test_a_reused_pid_is_another_process(sprof, program, sampler):
    require_root()
    # clone3 chooses the ID, in a PID namespace of the test's own.
    inside = sprof.under("unshare", "--pid", "--fork", "--mount-proc")
    inside.record(program("same_pid"), program("spin"), program("phases"))
    stacks = sprof.folded("--group-by", "process")
    assert stacks.count(r"^phases \(pid 500\).*;steady") == pytest.approx(500, rel=0.3)
    assert stacks.count(r"^spin \(pid 500\).*;main") == pytest.approx(500, rel=0.3)
    assert stacks.count(r"^spin .*;steady") == 0


def test_confined_to_another_cpu_than_the_target(sprof, program, sampler):
    """The readers cannot be pinned, as in a cpuset; seccomp stands in for one."""
    cpus = sorted(os.sched_getaffinity(0))
    target = sprof.spawn("taskset", "-c", cpus[-1], program("spin"), 600000)
    wait_for_cpu(target.pid, 0.02)
    recorder = sprof.under("taskset", "-c", str(cpus[0]), program("deny"), "203:22").attach(
        "-p", target.pid)
    wait_for_cpu(target.pid, 0.3)
    recorder.terminate()
    sprof.finish(recorder)
    stacks = sprof.folded()
    assert stacks.count() > 200 and stacks.share("^_start;.*;main") > 0.95


def test_a_32_bit_target_is_clearly_declined(sprof, sampler):
    sprof.shell(f"gcc -m32 -nostdlib -static {PROGRAMS}/spin32.S -o spin32")
    try:
        sprof.shell("./spin32")
    except AssertionError:
        pytest.skip("this kernel runs no 32-bit programs")
    sprof.record("./spin32")
    assert "32-bit" in sprof.run("report").stdout
    assert sprof.folded().share(r"^\[truncated\]") > 0.9


def test_user_runs_the_command_as_another(sprof, program, sampler):
    require_root()
    script = f"id -u; id -G; echo $USER; {program('phases')} 100 100"
    said = sprof.record("sh", "-c", script, flags=["--user", "nobody"]).stdout
    assert said.split() == [str(NOBODY), str(NOBODY), "nobody"]
    assert (sprof.dir / "sprof.data").stat().st_uid == 0
    assert sprof.folded().count("main;steady") == pytest.approx(100, rel=0.3)


def test_user_is_refused_for_good_reasons(sprof):
    for driver, arguments, message in [
        (sprof, ["no-such-user", "true"], "there is no user 'no-such-user'"),
        (sprof, ["nobody", "-p", "1"], "not for -p"),
        (sprof.unprivileged(), ["root", "true"], "only root"),
    ]:
        assert message in driver.run("record", "--user", *arguments, status=125).stderr


@pytest.mark.parametrize("planted, target, arguments", [
    ("sprof.data", "private/file", ["record", "true"]),
    ("sprof.data", "/dev/null", ["record", "true"]),
    ("out", "private", ["record", "-o", "out/new", "true"]),
    ("ctl", "private/fifo", ["record", "--control", "ctl", "true"]),
    ("sprof.d", "private", ["agent", "true"]),
    ("sprof.svg", "private/new", ["convert", "--svg", TESTS / "data/version-1.packed"]),
])
def test_root_follows_no_planted_link(sprof, planted, target, arguments):
    require_root()
    sprof.shell("mkdir -m 700 private; echo precious > private/file; mkfifo private/fifo")
    sprof.unprivileged().shell(f"ln -s {target} {planted}")
    said = sprof.run(*arguments, status=125 if arguments[0] == "record" else 1).stderr
    assert f"'{planted}' is a symbolic link that user {NOBODY} put in a shared folder" in said
    assert sorted(os.listdir(sprof.dir / "private")) == ["fifo", "file"]
    assert (sprof.dir / "private/file").read_text() == "precious\n"


def test_planted_fifos_and_caches_are_left_alone_but_own_links_work(sprof, program):
    require_root()
    sprof.shell("mkdir -m 700 private real; ln -s real own")
    sprof.unprivileged().shell("mkfifo sprof.data; ln -s private cache")
    assert "is a FIFO that user" in sprof.run("record", "true", status=125).stderr
    sprof.run("record", "-o", "own/x.data", program("spin"), 20)
    assert (sprof.dir / "real/x.data").exists() and not os.listdir(sprof.dir / "private")


def test_a_recorded_path_is_opened_only_if_it_is_a_regular_file(sprof, program):
    sprof.env["SPROF_STORE_MB"] = "0"
    sprof.shell(f"cp {program('spin')} spin")
    sprof.record("./spin", 50)
    sprof.shell("rm spin; mkfifo spin")
    assert "spin is not a regular file" in sprof.run("report").stdout


def test_a_binary_cut_short_while_it_is_read(sprof, program):
    sprof.shell(f"cp {program('phases')} phases")
    sprof.record("./phases", 100, 100, flags=["--no-kernel"])
    total = sprof.folded().count()
    report = sprof.start("report", "--folded", "-", text=False)
    report.stdin.write((sprof.dir / "sprof.data").read_bytes())
    report.stdin.flush()
    wait_for(lambda: "/phases" in Path(f"/proc/{report.pid}/maps").read_text(), "it to be opened")
    os.truncate(sprof.dir / "phases", 0)
    done = sprof.finish(report)
    assert Folded(done.stdout.decode()).count() == total
    assert b"rewritten while sprof read it" in done.stderr


def test_a_binary_rewritten_in_place_keeps_its_names_in_a_live_profile(sprof, program):
    script = (f"cp {program('phases')} run; ./run 0 200; sleep 1.5; "
              f"cp {program('spin')} run; ./run 200")
    sprof.run("agent", "-F", 999, "--window", "30m", "sh", "-c", script)
    stacks = sprof.folded("sprof.d")
    assert stacks.count("main;steady") > 150 and stacks.count("outer;inlined;leaf") > 150


@pytest.mark.parametrize("sections", [r"\.debug_", r"\.eh_frame", r"\.(symtab|strtab|rela|plt)",
                                      "headers"])
def test_a_corrupt_binary_costs_only_names(sprof, program, sections):
    sprof.env["SPROF_STORE_MB"] = "0"
    sprof.shell(f"cp {program('phases')} phases")
    sprof.record("./phases", 40, 40, flags=["--no-kernel"])
    total = sprof.folded().count()
    sound = (sprof.dir / "phases").read_bytes()
    table = re.findall(r"\] (\S+) +\S+ +\w{16} (\w+) (\w+)", sprof.shell("readelf -SW phases"))
    ranges = [(int(at, 16), int(size, 16)) for name, at, size in table if re.match(sections, name)]
    headers, = struct.unpack_from("<Q", sound, 0x28)
    ranges = ranges or [(16, 700), (headers, len(sound) - headers)]
    chance = random.Random(sections)
    for _ in range(25):
        data = bytearray(sound)
        for at, size in chance.choices(ranges, k=8):
            data[at + chance.randrange(size)] = chance.choice([0, 1, 0x7f, 0x80, 0xff])
        (sprof.dir / "phases").write_bytes(data)
        assert sprof.folded("--lines").count() == total


def varint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7f | 0x80]) + varint(number >> 7)


def recording_of(records, claimed_size=None):
    packed = zlib.compress(records)
    header = b"\xc5CHK" + struct.pack("<IIQI", len(packed), claimed_size or len(records), 0,
                                      zlib.crc32(packed))
    return ((TESTS / "data/version-1.data").read_bytes()[:24] + header
            + struct.pack("<I", zlib.crc32(header)) + packed)


def huge_stacks():
    bodies = (b"\0\1" + varint(2 * tid) + b"\1\0\0\0" + varint(1 << 40) + b"\0\1\0"
              + varint(2 * (64 << 20)) + b"\0" for tid in range(5000))
    return recording_of(b"".join(b"\x08" + varint(len(body)) + body for body in bodies))


def gzip_bomb():
    packer = zlib.compressobj(wbits=31)
    return (packer.compress(bytes(1 << 24)) + packer.flush()) * 65


@pytest.mark.parametrize("make, status, message", [
    (lambda: recording_of(b"x", claimed_size=2 ** 32 - 1), 1, "damaged"),
    (huge_stacks, 0, "cannot be read"),
    (gzip_bomb, 1, "more than 1024 MiB"),
    (lambda: b"a;" * (40 << 20), 1, "line 1"),
])
def test_input_beyond_the_limits_is_refused_cheaply(sprof, make, status, message):
    (sprof.dir / "hostile").write_bytes(make())
    process = sprof.start("report", "hostile", stderr=subprocess.STDOUT,
                          preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (30, 30)))
    said = process.stdout.read()
    _, wait_status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(wait_status)
    assert process.returncode == status and message in said, said
    assert usage.ru_maxrss < 1000 * 1024
