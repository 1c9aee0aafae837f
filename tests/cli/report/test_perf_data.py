"""Made-up files of what other CPUs, kernels and releases of perf write."""
import json
import os
import struct
from pathlib import Path

import pytest

from perf_data import (BUILD_IDS, DEFERRED, DEFERRED_CHAIN, EXIT, GROUP, HARDWARE, HAS_BUILD_ID, ID,
                       IN_KERNEL, INHERIT, KERNEL_PC, NO_USER_CHAINS, PERIOD, PID, PRIVATE, READ,
                       SHARED, TIMES, TRACEPOINT, PerfData, id_of, words)

BUILD_ID = bytes(range(101, 121))


@pytest.fixture
def spin(program):
    return program("spin", "-no-pie", "-O0", f"-Wl,--build-id=0x{BUILD_ID.hex()}")


def started(spin, read_format=0):
    data = PerfData(spin, read_format)
    data.map_program()
    return data


def report(sprof, data, *flags):
    """The cost of each innermost function, and the text of the report."""
    data.write(sprof.dir / "perf.data")
    rows = json.loads(sprof.run("report", "--json", *flags, "perf.data").stdout)["rows"]
    text = " ".join(sprof.run("report", *flags, "perf.data").stdout.split())
    return {row["name"]: row["self"] for row in rows if row["self"]}, text


def test_deferred_chains_are_joined_or_else_marked(sprof, spin):
    data = started(spin)
    data.event("cpu-clock")

    def sample(tid, cookie):
        data.sample(KERNEL_PC, tid=tid, chain=[IN_KERNEL, KERNEL_PC, DEFERRED, cookie])

    def chain(tid, cookie, name):
        data.record(DEFERRED_CHAIN,
                    words(cookie, 2, data.address[name], data.return_address(name)), tid=tid)

    for tid in 1, 1, 2, 3, 4, 5:
        sample(tid, 7)
        data.end_round()
    chain(2, 7, "outer")
    chain(1, 7, "leaf")
    sample(1, 7)
    chain(3, 8, "leaf")
    data.record(EXIT, struct.pack("<4IQ", PID, PID, 4, 4, 0), tid=4)
    chain(4, 7, "leaf")
    data.write(sprof.dir / "perf.data")
    stacks = sprof.folded("perf.data")
    assert stacks.count("outer;.*leaf;") == 3 and stacks.count("main;outer;[^;]*$") == 1
    assert stacks.count() == 7
    assert stacks.count(r"^\[truncated\];[^;]*$") == 3


def test_kernel_chains_alone_are_not_whole_stacks(sprof, spin):
    data = started(spin)
    data.event("cpu-clock", flags=NO_USER_CHAINS)
    data.sample(KERNEL_PC)
    data.write(sprof.dir / "perf.data")
    assert sprof.folded("perf.data").count(r"^\[truncated\]") == 1


@pytest.mark.parametrize("flags, counts", [(INHERIT, [1, 1, 2, 2, 1, 3]), (0, [1, 2, 3, 4, 5, 6])],
                         ids=["of each thread, one of them twice", "of the CPU"])
def test_the_counts_of_a_group(sprof, spin, flags, counts):
    data = started(spin, GROUP | ID)
    data.event("cpu-clock", flags=flags)
    data.event("page-faults", config=2, flags=flags)
    for turn, count in enumerate(counts):
        data.sample(["leaf", "outer"][turn % 2], tid=PID + turn % 2,
                    counts=[2, count * PERIOD, id_of(0), count * 5, id_of(1)])
    assert report(sprof, data)[0] == {"leaf": 3 * PERIOD, "outer": 3 * PERIOD}
    assert report(sprof, data, "--value", "page-faults")[0] == {"leaf": 15, "outer": 15}


def test_an_event_is_added_up_over_the_kinds_of_core(sprof, spin):
    data = started(spin)
    for config, name in enumerate(["cycles", "instructions"]):
        data.event(f"cpu_atom/{name}/P", HARDWARE, 10 << 32 | config)
        data.event(f"cpu_core/{name}/P", HARDWARE, 4 << 32 | config)
    for event, count in enumerate([1, 9, 2, 3]):
        for _ in range(count):
            data.sample(["outer", "leaf"][event % 2], event)
    costs, text = report(sprof, data)
    assert costs == {"outer": PERIOD, "leaf": 9 * PERIOD}
    assert "10 samples of cycles:P" in text and "instructions:P 5,000,000; ~0.50 instr" in text
    assert "multiplexed" not in text
    for name in "instructions", "instructions:P":
        assert report(sprof, data, "--value", name)[0] == {"outer": 2 * PERIOD, "leaf": 3 * PERIOD}
    assert report(sprof, data, "--value", "cpu_atom/cycles/P")[0] == {"outer": PERIOD}
    (sprof.dir / "cut").write_bytes((sprof.dir / "perf.data").read_bytes()[:-700])
    assert sprof.folded("cut").count() == 10


@pytest.mark.parametrize("read_format", [ID | TIMES, GROUP | ID | TIMES], ids=["alone", "group"])
@pytest.mark.parametrize("scale", [1, 4])
def test_a_multiplexed_counter_is_scaled_and_one_that_changes_cpus_is_not(sprof, spin, read_format,
                                                                          scale):
    data = started(spin, read_format)
    data.event("cycles", HARDWARE)
    for turn in range(10):
        count, cpu = (turn // 2 + 1) * PERIOD, turn % 2
        times = [(turn + 1) * PERIOD * scale, count]
        counts = [1, *times, count] if read_format & GROUP else [count, *times]
        data.sample("leaf", cpu=cpu, counts=[*counts, id_of(0, cpu)])
    costs, text = report(sprof, data)
    assert costs == {"leaf": 10 * PERIOD * scale} and sprof.folded("perf.data").count() == 10
    assert ("multiplexed, and counted for 25" in text) == (scale == 4)


def test_the_last_counts_of_a_thread_tell_of_multiplexing(sprof, spin):
    data = started(spin, ID | TIMES)
    data.event("cycles", HARDWARE)
    data.sample("leaf", counts=[PERIOD, 10, 10, id_of(0)])
    data.record(READ, struct.pack("<II", PID, PID) + words(PERIOD, 40, 20, id_of(0)))
    assert report(sprof, data)[0] == {"leaf": 2 * PERIOD}


def test_each_event_is_scaled_by_its_own_running_time(sprof, spin):
    data = started(spin, ID | TIMES)
    data.event("sched:sched_switch", TRACEPOINT, 300)
    data.event("cycles", HARDWARE)
    data.event("dummy", config=9)
    data.event("instructions", HARDWARE, 1)
    for event, running in (0, 60), (1, 30), (3, 20):
        data.sample("leaf", event, counts=[PERIOD, 60, running, id_of(event)])
    text = report(sprof, data)[1]
    assert "sched:sched_switch 1,000,000, cycles 2,000,000, instructions 3,000,000; ~1.50" in text
    assert "cycles was multiplexed" in text and "instructions was multiplexed" in text


def test_events_beyond_the_limit_can_still_be_chosen(sprof, spin):
    data = started(spin)
    for number in range(30):
        data.event(f"syscalls:call{number}", TRACEPOINT, number)
        data.sample("leaf" if number < 29 else "outer", number)
    text = report(sprof, data)[1]
    assert "1 samples of syscalls:call0 with a period of 1,000,000" in text
    assert "call27 1,000,000. " in text and "also has 1 samples of syscalls:call28" in text
    assert report(sprof, data, "--value", "syscalls:call29")[0] == {"outer": PERIOD}


def test_many_hardware_events_without_times_are_marked(sprof, spin):
    data = started(spin)
    for config in range(6):
        data.event(f"event{config}", HARDWARE, config)
    data.sample("leaf")
    costs, text = report(sprof, data)
    assert costs == {"leaf": PERIOD} and "event0 may have been multiplexed" in text


@pytest.mark.parametrize("major", [0, 8, 254, 259])
def test_a_stale_flag_makes_no_build_id_of_a_device(sprof, spin, major):
    data = PerfData(spin)
    data.event("cpu-clock")
    data.map_program(struct.pack("<IIQQ", major, 1, spin.stat().st_ino, 77), HAS_BUILD_ID)
    data.sample("leaf")
    assert report(sprof, data)[0] == {"leaf": PERIOD}


@pytest.mark.parametrize("flags", [0, BUILD_IDS], ids=["added by perf", "asked for"])
@pytest.mark.parametrize("build_id", [BUILD_ID, BUILD_ID[::-1]], ids=["same", "other"])
def test_a_true_build_id_is_heeded(sprof, spin, flags, build_id):
    data = PerfData(spin)
    data.event("cpu-clock", flags=flags)
    data.map_program(struct.pack("<I", 20) + build_id, HAS_BUILD_ID)
    data.sample("leaf")
    assert ("leaf" in report(sprof, data)[0]) == (build_id == BUILD_ID)


@pytest.mark.parametrize("path, flags, is_jit", [
    ("/memfd:doublemapper (deleted)", SHARED, True), ("/dev/shm/code (deleted)", SHARED, True),
    ("/usr/lib/old.so (deleted)", PRIVATE, False),
])
def test_a_perf_map_names_code_that_is_mapped_twice(sprof, spin, path, flags, is_jit):
    data = PerfData(spin, pid=2 ** 23 + os.getpid())  # no process has it
    data.event("cpu-clock")
    data.map(path, 0x7000_0000, 0x1000, 0x5000, flags=flags)
    data.sample(0x7000_0010)
    listed = Path(f"/tmp/perf-{data.pid}.map")
    listed.write_text("70000000 20 Program::Hot\n")
    try:
        assert ("Program::Hot" in report(sprof, data)[0]) == is_jit
    finally:
        listed.unlink()
