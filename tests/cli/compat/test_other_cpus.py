"""The files of every CPU are read on this one. tests/data/cpus/target.c gives the true stacks."""
import gzip
import os
import re
import shutil
import struct

import pytest

from harness import KERNEL_FRAME, TESTS, matrix

DATA = TESTS / "data/cpus"
NAMES = {"x86_64": "x86-64", "aarch64": "arm64"}
AFTER_SIGNAL = {"x86_64": "after_signal", "aarch64": "__kernel_rt_sigreturn"}
CLOCK = {"x86_64": "clock_gettime", "aarch64": "__kernel_clock_gettime"}
DESCENT = "_start;run;descend;descend;descend;leaf"

each_cpu = pytest.mark.parametrize("cpu", NAMES)


@pytest.fixture(autouse=True)
def on_another_machine(sprof):
    """A guest may run the very kernel that made the files, and so have their vDSO."""
    sprof.prefix = ["setarch", "--uname-2.6"]
    sprof.env["PERF_BUILDID_DIR"] = str(sprof.dir / "perf-cache")


def other_than(cpu):
    return next(name for name in NAMES if name != cpu)


def sysroot(sprof, cpu):
    target = sprof.dir / cpu / "tmp/sprof-cpus/target"
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(DATA / cpu / "target", target)
    os.utime(target, (1, 1))
    return ["--sysroot", cpu]


def cache_vdso(sprof, cpu, image_of):
    image = (DATA / cpu / "vdso").read_bytes()
    build_id = re.search(rb"(?s)\x14\0\0\0\x03\0\0\0GNU\0(.{20})", image)[1].hex()
    folder = sprof.dir / "perf-cache/.build-id" / build_id[:2] / build_id[2:]
    folder.mkdir(parents=True)
    shutil.copyfile(DATA / image_of / "vdso", folder / "vdso")


def inflated(sprof, cpu, name):
    (sprof.dir / name).write_bytes(gzip.decompress((DATA / cpu / f"{name}.gz").read_bytes()))
    return name


def paths(sprof, *arguments):
    """The distinct stacks, without what differs between two samples in one function."""
    stacks = sprof.folded("--hide", KERNEL_FRAME, *arguments)
    return {re.sub(r";mix|;\[runnable\]|\+0x\w+", "", stack) for stack in stacks}


def check_whole(cpu, found):
    needed = {DESCENT, f"_start;run;interrupted;{AFTER_SIGNAL[cpu]};handler;leaf",
              f"_start;run;read_clock;{CLOCK[cpu]}"}
    possible = {"_start;run;read_clock", f"_start;run;read_clock;{CLOCK[cpu]};[vdso]",
                "_start;run;in_kernel", "_start;run;nap", "_start;run;nap;[blocked]",
                "[not sampled]"}
    assert needed <= found <= needed | possible


@each_cpu
def test_a_recording_and_its_packed_file(sprof, cpu):
    recording = [*sysroot(sprof, cpu), DATA / cpu / "recording.data"]
    check_whole(cpu, paths(sprof, *recording))
    stacks = sprof.folded(*recording)
    assert stacks.count(r"^_start;run;in_kernel;.*_sys_getrandom_\[k\];.*chacha") > 10
    assert stacks.count(r"^_start;run;nap;sys_nanosleep_\[k\];\[blocked\]$") > 40
    assert sprof.folded(DATA / cpu / "recording.packed") == stacks
    assert sprof.info(*recording)["cpu"] == NAMES[cpu]


@each_cpu
def test_a_perf_data_with_stacks(sprof, cpu):
    cache_vdso(sprof, cpu, cpu)
    check_whole(cpu, paths(sprof, *sysroot(sprof, cpu), DATA / cpu / "dwarf.perf.gz"))


@each_cpu
def test_a_perf_data_that_was_not_finished_names_no_cpu(sprof, cpu):
    data = bytearray(gzip.decompress((DATA / cpu / "dwarf.perf.gz").read_bytes()))
    offset, size = struct.unpack_from("<QQ", data, 40)
    struct.pack_into("<Q", data, 48, 0)
    (sprof.dir / "cut").write_bytes(data[:offset + size])
    assert DESCENT in paths(sprof, *sysroot(sprof, cpu), "cut")


@pytest.mark.parametrize("name", ["fp.perf", "pipe.perf"])
def test_the_link_register_gives_the_caller_that_a_chain_skips(sprof, name):
    found = paths(sprof, *sysroot(sprof, "aarch64"), inflated(sprof, "aarch64", name))
    assert {path for path in found if "descend" in path} == {DESCENT}
    assert {path for path in found if path.endswith("[vdso]")} == {"_start;run;read_clock;[vdso]"}


def test_a_chain_without_a_link_register_lacks_that_caller_and_is_marked(sprof):
    file = [*sysroot(sprof, "x86_64"), inflated(sprof, "x86_64", "pipe.perf")]
    assert "_start;run;descend;descend;leaf" in paths(sprof, *file)
    assert "guessed: they pass" in sprof.run("report", *file).stdout


@each_cpu
@pytest.mark.parametrize("name", ["dwarf.perf", matrix("pipe.perf"), matrix("recording.data")])
def test_a_binary_of_another_cpu_is_not_used_though_its_build_id_is_the_same(sprof, cpu, name):
    cache_vdso(sprof, cpu, other_than(cpu))
    file = inflated(sprof, cpu, name) if name.endswith("perf") else DATA / cpu / name
    arguments = [*sysroot(sprof, other_than(cpu)), file]
    frames = {frame for path in paths(sprof, *arguments) for frame in path.split(";")}
    from_recording = {CLOCK[cpu], AFTER_SIGNAL["aarch64"]} if name == "recording.data" else set()
    assert {frame for frame in frames if frame[0] != "["} - from_recording == {"target"}
    assert f"target is not for {NAMES[cpu]}" in sprof.run("report", *arguments).stdout


def test_a_missing_vdso_is_explained(sprof):
    report = sprof.run("report", *sysroot(sprof, "aarch64"), DATA / "aarch64/dwarf.perf.gz").stdout
    assert "in [vdso]: the file holds no copy of it" in report


@pytest.mark.parametrize("cpus, machine", [(["x86_64"], 62), (["aarch64"], 183), (NAMES, 0)])
def test_a_packed_file_names_its_cpu_so_that_the_first_release_refuses_others(sprof, cpus, machine):
    files = [DATA / cpu / "recording.packed" for cpu in cpus]
    sprof.run("convert", "--packed", "-o", "again", *files)
    assert struct.unpack_from("<H", (sprof.dir / "again").read_bytes(), 12) == (machine,)
    assert sprof.folded("again") == sprof.folded(*files)


def test_merging_and_comparing(sprof):
    files = [DATA / cpu / "recording.packed" for cpu in NAMES]
    leaf = f"^{DESCENT}"
    assert sprof.folded(*files).count(leaf) == sum(sprof.folded(f).count(leaf) for f in files)
    assert "different kinds of CPU" in sprof.run("report", *files).stdout
    assert sprof.info(*files)["cpu"] == "mixed"
    refusal = sprof.run("annotate", "--asm", *sysroot(sprof, "aarch64"), "leaf", *files, status=1)
    assert "different kinds of CPU" in refusal.stderr
    diff = sprof.run("diff", *files).stdout
    assert "from x86-64 and the second from arm64" in diff
    assert len(re.findall(r"(?m)[1-9][\d.]+ ms +[1-9][\d.]+ ms  leaf$", diff)) == 1


@pytest.mark.parametrize("cpu, rows", [
    ("x86_64", [r"%.* callq? +0x\w+ <leaf>", r"%.* callq? +0x\w+ <descend>", r",-+ je "]),
    ("aarch64", [r"%.* bl +#?0x\w+ <leaf>", r"%.* bl +#?0x\w+ <descend>", r",-+ cbz ", "paciasp"])])
def test_assembly(sprof, cpu, rows):
    file = DATA / cpu / "recording.packed"
    listing = sprof.run("annotate", "--asm", *sysroot(sprof, cpu), "descend", file).stdout
    assert [row for row in rows if not re.search(row, listing)] == [], listing
    wrong = sprof.run("annotate", "--asm", *sysroot(sprof, other_than(cpu)), "descend", file,
                      status=1)
    assert f"is not for {NAMES[cpu]}" in wrong.stderr
