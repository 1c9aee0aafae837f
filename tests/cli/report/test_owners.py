"""Processes, threads, commands, cgroups and CPUs as rows and as roots, in made-up recordings."""
import json

import pytest

from harness import TESTS, json_report
from perf_data import PerfData
from recordings import file_of, record, strings, varints

MS = 10 ** 6
DAY = 86_400_000
ATTACHED, CLOCK_WEIGHTS = 1 << 3, 1 << 4
CPU = 6  # an extension of a sample
FLAGS = "-quiet -imultiarch x86_64-linux-gnu -D_GNU_SOURCE -mtune=generic"


class Recording:
    """Each method adds an event, and `run` lets time pass. Times are in milliseconds."""

    def __init__(self, title="make -j"):
        self.records, self.wait, self.sampled = [], 1000 * MS, set()
        self.add(1, 0, varints(1_700_000_000_000 * MS, 1000, MS, ATTACHED | CLOCK_WEIGHTS)
                 + strings(title, "perf", "cpu-clock", "9", "9"))

    def add(self, kind, pid, body=b"", tid=None):
        self.records.append(record(kind, varints(2 * self.wait, pid, 2 * ((tid or pid) - pid))
                                   + body))
        self.wait = 0

    def describe(self, pid, line="", cgroup="", parent=0, age=0):
        self.add(14, pid, varints(parent, age * MS) + strings(line, cgroup))

    def find(self, pid, name):
        self.add(3, pid, varints(0, 0))
        self.add(5, pid, strings(name))

    def fork(self, parent, pid, name=None, line=None):
        self.add(3, pid, varints(parent, parent))
        if name:
            self.add(6, pid, strings(name))
        if line:
            self.describe(pid, line)

    def run(self, pid, length, cpu=None, tid=None, ends=False):
        for _ in range(length):
            self.wait = MS
            moves = b"" if cpu is None else record(CPU, varints(cpu + 1))
            weight = 0 if (tid or pid) in self.sampled else 2 * MS
            self.add(8, pid, varints(0, weight, 0) + moves, tid)
            self.sampled.add(tid or pid)
            cpu = None
        if ends:
            self.add(4, pid)

    def write(self, path):
        self.add(2, 0)
        path.write_bytes(file_of(b"".join(self.records)))


def build(regex_time=50, temporary="A1b2C3", first_pid=11):
    made = Recording()
    made.find(10, "make")
    made.describe(10, "make -j", "/build", parent=1, age=3 * DAY)
    for pid, file, length, cpu in ((first_pid, "src/regex", regex_time, 0),
                                   (first_pid + 1, "src/util", 20, 3),
                                   (first_pid, "lib/util", 10, 3)):
        made.fork(10, pid, "cc1plus",
                  f"/usr/lib/cc1plus {FLAGS} {file}.cpp -o /tmp/cc{temporary}.s")
        made.run(pid, length, cpu, ends=True)
    made.fork(10, 20, "true")
    made.run(20, 1, ends=True)
    made.fork(10, 21)
    made.describe(21, cgroup="/build")
    made.run(21, 4, 0)
    made.describe(21, "make: \x1b[2J;</script>", "/slow;lane")
    made.add(3, 21, varints(21, 21), tid=22)
    made.run(21, 2)
    made.run(21, 3, 0, tid=22)
    return made


@pytest.fixture(params=["sprof.data", "sprof.packed", "selected", "merged"])
def source(request, sprof):
    build().write(sprof.dir / "sprof.data")
    if request.param == "sprof.packed":
        sprof.run("convert", "--packed")
    if request.param == "merged":
        Recording().write(sprof.dir / "empty")
        return ["empty", "sprof.data"]
    return ["--pid", "11,12,20,21"] if request.param == "selected" else [request.param]


def rows(sprof, by, *arguments, fields=()):
    return [(row["name"], row["self"] // MS, *(row[field] for field in fields))
            for row in json_report(sprof, "--by", by, *arguments)["rows"]]


def test_rows_and_roots(sprof, source):
    assert rows(sprof, "process", *source,
                fields=["pid", "parent_pid", "start_seconds", "wall_seconds", "ended"]) == [
        ("cc1plus ... regex.cpp", 50, 11, 10, 0, 0.05, True),
        ("cc1plus ... src/util.cpp", 20, 12, 10, 0.05, 0.02, True),
        ("cc1plus ... lib/util.cpp", 10, 11, 10, 0.07, 0.01, True),
        ("make: \x1b[2J;</script>", 9, 21, 10, 0.081, 0.009, False),
        ("true", 1, 20, 10, 0.08, 0.001, True)]
    assert rows(sprof, "command", *source, fields=["processes"]) == [
        ("cc1plus", 80, 3), ("make", 9, 1), ("true", 1, 1)]
    assert rows(sprof, "cgroup", *source, fields=["processes"]) == [
        ("/build", 85, 5), ("/slow;lane", 5, 1)]
    assert rows(sprof, "thread", *source, fields=["tid"])[3:5] == [("make", 6, 21), ("make", 3, 22)]
    for grouping, expected in [("command", {"cc1plus": 80, "make": 9, "true": 1}),
                               ("cgroup", {"/build": 85, "/slow,lane": 5}),
                               ("cpu", {"CPU 0": 59, "CPU 3": 30, "[no CPU]": 1})]:
        stacks = sprof.folded("--group-by", grouping, *source)
        assert {stack.split(";")[0]: count for stack, count in stacks.items()} == expected


def test_the_table(sprof):
    made = build()
    made.run(10, 2)
    made.write(sprof.dir / "sprof.data")
    assert sprof.run("report", "--by", "process", "--time", "75ms,").stdout.endswith(r"""
             CPU      Wall     Start      PID  Process
 50.0%   9.00 ms   11.0 ms   81.0 ms       21  make: \x1b[2J;</script>
 33.3%   6.00 ms   5.00 ms   70.0 ms       11  cc1plus ... util.cpp
 11.1%   2.00 ms   17.0 ms      -3 d       10  make -j
  5.6%   1.00 ms   1.00 ms   80.0 ms       20  true
""")


def test_a_diff_matches_processes_by_what_they_do(sprof):
    build().write(sprof.dir / "before")
    build(150, "Z9y8X7", 31).write(sprof.dir / "after")
    for by, name in [("process", "cc1plus ... regex.cpp"), ("command", "cc1plus"),
                     ("thread", "cc1plus"), ("cgroup", "/build")]:
        found = json.loads(sprof.run("diff", "--json", "--by", by, "before", "after").stdout)
        assert [(row["name"], row["self"]["change"]) for row in found["rows"]
                if row["self"]["change"]] == [(name, 100 * MS)]


def test_a_file_says_what_it_lacks(sprof):
    old = TESTS / "data/0.1.0/perf.packed"
    assert "no sample says which CPU" in sprof.run("report", "--group-by", "cpu", old).stdout
    assert "has no cgroups" in sprof.run("report", "--by", "cgroup", old).stdout
    assert sprof.folded("--group-by", "cgroup", old).share(r"^\[no cgroup\];") == 1
    row = json_report(sprof, "--by", "process", old)["rows"][0]
    assert row["name"] == row["process"] and row["start_seconds"] is row["wall_seconds"] is None


def test_a_perf_data_has_names_and_cpus(sprof, program):
    data = PerfData(program("spin", "-no-pie", "-O0"), has_cpus=True)
    data.event("cpu-clock")
    data.record(3, data.pid.to_bytes(4, "little") * 2 + b"spin\0\0\0\0", misc=1 << 13)
    data.map_program()
    for cpu in 0, 1, 1:
        data.sample("leaf", cpu=cpu)
    data.write(sprof.dir / "perf.data")
    stacks = sprof.folded("--group-by", "cpu", "perf.data")
    assert (stacks.count("^CPU 0;"), stacks.count("^CPU 1;")) == (1, 2)
    assert rows(sprof, "process", "perf.data", fields=["wall_seconds"]) == [
        ("spin", 3, pytest.approx(0.003, abs=1e-5))]


def test_a_title_names_a_few_and_counts_the_rest(sprof):
    names = ["nginx"] + ["postgres"] * 9 + ["redis", "cron", "sshd"]
    made = Recording(", ".join(f"{name} --config /etc/{name}.conf" for name in names))
    for pid, name in enumerate(names, 1):
        made.find(pid, name)
    made.write(sprof.dir / "sprof.data")
    assert sprof.run("report").stdout.startswith(
        "postgres (9 processes), nginx, redis and 2 more\n")
    for number in range(5):
        Recording(f"job {number}").write(sprof.dir / str(number))
    assert sprof.run("report", 0, *range(5)).stdout.startswith("job 0; job 1; job 2; and 2 more\n")


@pytest.mark.parametrize("options", [["--tree"], ["--callers", "main"], ["--group-by", "cpu"]])
def test_rows_of_processes_have_no_calls(sprof, options):
    assert "--group-by" in sprof.run("report", "--by", "process", *options, status=2).stderr
