"""Several events in one recording, made up so that every number is known."""
import json
import re

import pytest

from recordings import CLOCK, COUNTER, UNSAMPLED, Sample, of_events

MS = 10 ** 6
SCRIPT_ONLY = ["--hide", r"^\[(truncated|unknown)"]  # the samples have no native stacks
SOURCES = [(CLOCK, "cpu-clock", 1000, MS), (COUNTER, "page-faults", 0, 10),
           (COUNTER, "syscalls:sys_enter_*", 500, 0)]
SAMPLES = [*[Sample(0, MS, "main;burn")] * 6, *[Sample(0, MS, "main;load;touch")] * 2,
           *[Sample(1, 10, "main;load;touch")] * 3, Sample(1, 10, "main;load;peek", tid=8),
           Sample(2, 5, "main;load"), Sample(2, 9, "main;load"), Sample(1, 10, flags=UNSAMPLED)]


@pytest.fixture
def events(sprof):
    (sprof.dir / "sprof.data").write_bytes(of_events(SOURCES, SAMPLES))
    return sprof


def lines(sprof, *arguments):
    """Of the header and of the table, with single spaces and without the frames' file."""
    text = sprof.run("report", *SCRIPT_ONLY, *arguments).stdout
    text = text.replace(" (f)", "").replace("[python]", "")
    return [[" ".join(line.split()) for line in part.splitlines()] for part in text.split("\n\n")]


def as_json(sprof, *arguments):
    return json.loads(sprof.run("report", "--json", *SCRIPT_ONLY, *arguments).stdout)


def rows_by_name(report, key="rows"):
    return {row["name"].removesuffix(" (f)"): row for row in report[key]}


def test_each_event_has_a_column_and_every_row_is_kept(events):
    assert lines(events)[1] == [
        "cpu cpu page-faults syscalls:sys_enter_*",
        "Self Total Self Self Module Function",
        "75.0% 6.00 ms 75.0% 6.00 ms 0 0 burn",
        "25.0% 2.00 ms 25.0% 2.00 ms 30 0 touch",
        "0.0% 0 s 100.0% 8.00 ms 0 0 main",
        "0.0% 0 s 25.0% 2.00 ms 0 14 load",
        "0.0% 0 s 0.0% 0 s 10 0 [not sampled]",
        "0.0% 0 s 0.0% 0 s 10 0 peek"]
    assert lines(events, "--value", "page-faults", "--sort", "total")[1][:3] == [
        "page-faults page-faults cpu syscalls:sys_enter_*",
        "Self Total Total Total Module Function",
        "0.0% 0 80.0% 40 2.00 ms 14 load"]


def test_callers_and_the_tree_have_them_too(events):
    assert lines(events, "--callees", "load")[1][3:] == [
        "25.0% 2.00 ms 25.0% 2.00 ms 30 0 touch", "0.0% 0 s 0.0% 0 s 10 0 peek"]
    assert lines(events, "--callers", "peek")[1][3:] == ["0.0% 0 s 0.0% 0 s 10 0 load"]
    assert "0.0% 0 s 0.0% 0 s 10 0 peek" in lines(events, "--tree")[1]
    assert not any("peek" in line for line in lines(events, "--tree", "--min-percent", 21)[1])
    tree = as_json(events, "--tree")
    assert tree["tree"][rows_by_name(tree, "tree")["peek"]["parent"]]["name"] == "load (f)"


def test_rows_of_threads_have_them_too(events):
    assert lines(events, "--by", "thread")[1] == [
        "cpu page-faults syscalls:sys_enter_* PID TID Thread",
        "100.0% 8.00 ms 40 14 7 7 [unknown]", "0.0% 0 s 10 0 7 8 [unknown]"]
    assert as_json(events, "--by", "thread")["rows"][1]["events"]["page-faults"]["self"] == 10


def test_json_has_every_event(events):
    report = as_json(events)
    assert [(each["value"], each["total"], each["samples"], each["frequency"], each["period"])
            for each in report["events"]] == [
        ("cpu", 8 * MS, 8, 1000, MS), ("page-faults", 50, 4, 0, 10),
        ("syscalls:sys_enter_*", 14, 2, 500, 7)]
    assert rows_by_name(report)["load"]["events"] == {
        "cpu": {"self": 0, "total": 2 * MS}, "page-faults": {"self": 0, "total": 40},
        "syscalls:sys_enter_*": {"self": 14, "total": 14}}
    assert [thread["tid"] for thread in events.info()["threads"]] == [7, 8]


@pytest.mark.parametrize("value, overview, not_sampled, count", [
    ("cpu-clock", "8 samples of cpu-clock at 1,000 Hz", "0%", 8),
    ("samples", "8 samples of cpu-clock at 1,000 Hz", "0%", 8),
    ("page-faults", "4 samples of page-faults with a period of 10", "20.0%", 50),
    ("syscalls:sys_enter_*", "2 samples of syscalls:sys_enter_* at 500 Hz", "0%", 14),
])
def test_the_header_and_folded_counts_are_of_the_chosen_value(events, value, overview, not_sampled,
                                                              count):
    events.run("convert", "-o", "a.packed")
    for file in "sprof.data", "a.packed":
        header = lines(events, "--value", value, file)[0]
        assert overview in header[1] and header[2].endswith(f" {not_sampled} not sampled")
        assert header[3] == "Events: cpu 8.00 ms, page-faults 50, syscalls:sys_enter_* 14."
        assert not any("CPU time was not sampled" in line for line in header)
        assert events.folded("--value", value, file).count() == count


def test_a_selection_of_one_event_s_samples_is_a_part(events):
    header = lines(events, "--value", "page-faults", "--ignore", "peek")[0]
    assert "Events: cpu 8.00 ms, page-faults 40, syscalls:sys_enter_* 14." in header
    assert any(re.match("Counted for the whole recording.*: samples, not", line) for line in header)


@pytest.mark.parametrize("frequency, period, count", [(1000, 0, 2), (0, 10, 20)])
def test_one_event_at_a_frequency_is_still_folded_by_samples(sprof, frequency, period, count):
    (sprof.dir / "sprof.data").write_bytes(
        of_events([(COUNTER, "page-faults", frequency, period)], [Sample(0, 10, "main")] * 2))
    assert sprof.folded().count() == count and "events" not in as_json(sprof)
    assert lines(sprof)[1] == ["Self Total Module Function", "100.0% 20 100.0% 20 main"]


def test_an_unknown_value_gets_the_choices(events):
    said = events.run("report", "--value", "cycles", status=1).stderr
    assert "it has samples, cpu, page-faults, syscalls:sys_enter_*" in said


def test_merging_keeps_the_events_that_all_files_have(events):
    assert "8 samples of page-faults" in lines(events, "--value", "page-faults", "sprof.data",
                                               "sprof.data")[0][1]
    (events.dir / "fewer").write_bytes(of_events(SOURCES[:2], SAMPLES[:12]))
    for files in ["sprof.data", "fewer"], ["fewer", "sprof.data"]:
        header = lines(events, *files)[0]
        assert "16 samples of cpu-clock" in header[1]
        assert [header[3], header[-1]] == [
            "Events: cpu 16.0 ms, page-faults 90.",
            "Note: syscalls:sys_enter_* is left out, as only some of the files have it."]


def test_diff_compares_the_chosen_event(events):
    (events.dir / "after").write_bytes(of_events(SOURCES, SAMPLES + SAMPLES[8:11]))
    shown = json.loads(events.run("diff", "--json", "--value", "page-faults", "sprof.data",
                                  "after").stdout)
    assert (shown["total"]["before"], shown["total"]["after"]) == (50, 80)


def test_pprof_carries_them_all(events):
    events.run("convert", "--pprof")
    assert re.search(r"samples/count cpu/nanoseconds\S* page-faults/count syscalls:sys_enter_\*/",
                     events.raw_pprof("sprof.pb.gz"))
    top = events.shell("go tool pprof -top -sample_index='syscalls:sys_enter_*' sprof.pb.gz")
    assert "of 14 total" in top


@pytest.mark.parametrize("cycles, instructions, has_ipc", [
    ("cycles", "instructions", True), ("cpu-cycles:u", "instructions:uP", True),
    ("cpu_core/cycles/", "cpu_core/instructions/", True),
    ("cpu/cpu-cycles,period=9/k", "instructions/period=9/k", True),
    ("UNHALTED_CORE_CYCLES", "skl::INST_RETIRED:ANY_P", True),
    ("cycles:u", "instructions", False), ("cpu_core/cycles/", "cpu_atom/instructions/", False),
    ("ref-cycles", "instructions", False), ("cycles", "branch-instructions", False),
])
def test_instructions_per_cycle(sprof, cycles, instructions, has_ipc):
    samples = [*[Sample(0, 10 ** 9, "main;fast")] * 20, *[Sample(1, 10 ** 9, "main;fast")] * 50,
               *[Sample(0, 10 ** 9, "main;slow")] * 4, Sample(1, 10 ** 9, "main;slow")]
    (sprof.dir / "sprof.data").write_bytes(
        of_events([(COUNTER, name, 0, 10 ** 9) for name in (cycles, instructions)], samples))
    header, table = lines(sprof)
    assert [line.split()[5:-1] for line in table[2:]] == (
        [["2.50"], ["~0.25"], ["-"]] if has_ipc else [[]] * 3)
    assert any("2.12 instructions per cycle" in line for line in header) == has_ipc
    assert rows_by_name(as_json(sprof))["main"].get("ipc") == (
        {"self": None, "total": 2.125} if has_ipc else None)
