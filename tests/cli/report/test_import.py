"""perf.data, pprof and folded text as input."""
import collections
import gzip
import json
import re

import pytest

from harness import Folded, require, require_root

PERF = "perf --buildid-dir $PERF_BUILDID_DIR record -q --no-bpf-event -F 999"


def perf_record(sprof, flags, command):
    require("perf")
    require_root()
    sprof.env["PERF_BUILDID_DIR"] = str(sprof.dir / "ids")
    sprof.shell(f"{PERF} {flags} -- {command}")


def perfs_counts(sprof, event):
    rows = sprof.shell("perf script -G -F tid,event -i - <perf.data 2>/dev/null || "
                       "perf script -G -F tid,event -i perf.data").split()
    return collections.Counter(
        int(tid) for tid, name in zip(rows[::2], rows[1::2]) if event in name
    )


def own_counts(sprof, *arguments):
    counts = collections.Counter()
    for thread in sprof.info("perf.data", *arguments)["threads"]:
        counts[thread["tid"]] += thread["samples"]
    return counts


@pytest.mark.parametrize("flags, whole", [
    ("--call-graph dwarf -o perf.data", True),
    ("--call-graph dwarf -z -o perf.data", True),
    ("--call-graph dwarf -o - >perf.data", True),
    ("--call-graph dwarf -z -o - >perf.data", True),
    ("--call-graph dwarf --buildid-mmap -s -d --sample-cpu -o perf.data", True),
    ("-g -o perf.data", True),
    ("-o perf.data", False),
])
def test_perf_data_has_perfs_own_counts(sprof, program, flags, whole):
    spin = program("spin", "-fno-omit-frame-pointer", "-O0")
    perf_record(sprof, f"-e cpu-clock {flags}", f"sh -c '{spin} 100 & {spin} 150; wait' >&2"
                if "-o -" not in flags else f"sh -c '({spin} 100 & {spin} 150; wait) >&2'")
    expected = perfs_counts(sprof, "cpu-clock")
    assert len(expected) >= 2 and own_counts(sprof) == expected
    stacks = sprof.folded("perf.data")
    assert stacks.count() == sum(expected.values())
    assert stacks.share(r"^(_start;.*|__libc_start\w*);main;.*leaf" if whole
                        else r"^\[truncated\];leaf$") > 0.8
    piped = sprof.shell(f"cat perf.data | {sprof.path} report --folded -")
    assert Folded(piped) == stacks


@pytest.mark.parametrize("events", ["cpu-clock,page-faults", "'{cpu-clock,page-faults/period=1/}'"])
def test_each_of_several_events(sprof, program, events):
    perf_record(sprof, f"-e {events} -g -o perf.data", f"{program('spin')} 100")
    assert own_counts(sprof) == perfs_counts(sprof, "cpu-clock")
    assert own_counts(sprof, "--value", "page-faults") == perfs_counts(sprof, "page-faults") != {}
    shown = json.loads(sprof.run("report", "--json", "perf.data").stdout)
    for event, column in zip(["cpu-clock", "page-faults"], shown["events"], strict=True):
        periods = sprof.shell(f"perf script -G -i perf.data -F event,period | grep {event}")
        assert sum(row["events"][column["value"]]["self"] for row in shown["rows"]) == sum(
            map(int, periods.split()[::2]))


def test_a_group_sampled_by_its_leader(sprof, program):
    perf_record(sprof, "-e '{cpu-clock,task-clock}:S' -o perf.data", f"{program('spin')} 100")
    for event in ("cpu-clock", "task-clock"):
        assert own_counts(sprof, "--value", event) == perfs_counts(sprof, event) != {}
        periods = sprof.shell(f"perf script -i perf.data -F event,period | grep {event}")
        shown = json.loads(sprof.run("report", "--json", "--value", event, "perf.data").stdout)
        assert sum(row["self"] for row in shown["rows"]) == sum(map(int, periods.split()[::2]))


def tiny_pprof(unit, value):
    """One sample without a stack. All numbers in it must be under 128."""
    strings = b"".join(b"\x32" + bytes([len(text)]) + text for text in (b"", b"cpu", unit))
    return b"\x0a\x04\x08\x01\x10\x02\x12\x02\x10" + bytes([value]) + strings


def test_times_in_different_units_merge(sprof):
    (sprof.dir / "ms").write_bytes(tiny_pprof(b"milliseconds", 3))
    (sprof.dir / "us").write_bytes(tiny_pprof(b"microseconds", 7))
    assert sprof.folded("ms").count() == 3
    shown = json.loads(sprof.run("report", "--json", "ms", "us").stdout)
    assert shown["rows"][0]["self"] == 3_007_000
    sprof.run("diff", "ms", "us")


def test_a_huge_count_is_not_clamped_for_a_fraction(sprof):
    said = sprof.run("report", "-", stdin="a;b 20000000000000\na;c 0.5\n", status=1).stderr
    assert "line 2" in said and "too large" in said


def test_the_kernel_the_build_id_cache_and_damage(sprof, program):
    sprof.shell(f"cp {program('syscalls')} gone")
    perf_record(sprof, "-e cpu-clock --call-graph dwarf -o perf.data", "./gone")
    (sprof.dir / "gone").unlink()
    stacks = sprof.folded("perf.data")
    assert stacks.share(r"^_start;.*;main;.*;do_syscall_64_\[k\]") > 0.3
    data = (sprof.dir / "perf.data").read_bytes()
    (sprof.dir / "cut").write_bytes(data[:len(data) // 2])
    result = sprof.run("report", "--folded", "cut")
    assert "cut short" in result.stderr
    assert 0.3 < Folded(result.stdout).count() / stacks.count() < 0.7
    (sprof.dir / "cut").write_bytes(data[:60])
    assert "cut short" in sprof.run("report", "cut", status=1).stderr


GO_PROGRAM = """package main
import ("os"; "runtime"; "runtime/pprof"; "sort"; "strconv"; "syscall")
var kept [][]string
func words(n int) (all []string) {
    for i := 0; i < n; i++ { all = append(all, strconv.Itoa(i * 7919 % 10007)) }
    return
}
func main() {
    runtime.MemProfileRate = 4096
    cpu, _ := os.Create("cpu.pb.gz")
    pprof.StartCPUProfile(cpu)
    for used := (syscall.Rusage{}); used.Utime.Nano() < 5e8; syscall.Getrusage(0, &used) {
        all := words(20000)
        sort.Strings(all)
        kept = append(kept[:len(kept) % 8], all)
    }
    pprof.StopCPUProfile()
    runtime.GC()
    heap, _ := os.Create("heap.pb.gz")
    pprof.WriteHeapProfile(heap)
}"""


def test_gos_profiles_agree_with_go_tool_pprof(sprof):
    require("go")
    (sprof.dir / "main.go").write_text(GO_PROGRAM)
    sprof.shell("GOCACHE=$PWD/go-cache go build main.go && ./main && gunzip <cpu.pb.gz >raw")
    for name, value, unit in [("cpu.pb.gz", "cpu", "ns"), ("raw", "samples", ""),
                              ("heap.pb.gz", "inuse_space", "B"),
                              ("heap.pb.gz", "alloc_objects", "")]:
        top = sprof.shell(f"go tool pprof -top -nodefraction=0 -symbolize=none -unit={unit or 'x'} "
                          f"-sample_index={value} {name}")
        rows = re.findall(r"^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+% +(.*?)(?: \(\S*inline\))?$",
                          top, re.M)
        theirs = {name: (int(flat), int(total)) for flat, total, name in rows if int(total)}
        ours = json.loads(sprof.run("report", "--json", "--top", 0, "--value", value, name).stdout)
        assert len(theirs) > 3
        assert {row["name"]: (row["self"], row["total"]) for row in ours["rows"]} == theirs
        assert ours["total"] == int(re.search(r"of (\d+)\w* total", top)[1])
    assert "alloc_space, inuse_objects" in sprof.run("report", "--value", "x", "heap.pb.gz",
                                                     status=1).stderr
    sprof.run("convert", "--packed", "heap.pb.gz")
    sprof.run("convert", "--pprof", "sprof.packed")
    sizes = [set(re.findall(r"bytes:\[(\d+)", sprof.raw_pprof(name)))
             for name in ("heap.pb.gz", "sprof.pb.gz")]
    assert sizes[0] == sizes[1] != set()
    assert "inuse_objects is a level" in sprof.run("report", "heap.pb.gz", "sprof.packed").stdout
    raw = (sprof.dir / "raw").read_bytes()
    for damaged, cause in [(raw[:-1], "cut short"), (raw + raw, "not a valid pprof"),
                           (gzip.compress(raw)[:-100], "gzip data is cut short")]:
        (sprof.dir / "bad").write_bytes(damaged)
        assert cause in sprof.run("report", "bad", status=1).stderr


@pytest.mark.parametrize("kind", ["--pprof", "--folded"])
def test_exporting_and_importing_keeps_every_stack(sprof, program, kind):
    sprof.record("sh", "-c", f"{program('syscalls')}; /usr/bin/python3 -c 'import json'; sleep 0.1",
                 flags=["--wall"])
    sprof.run("convert", kind, "-o", "out")
    assert sprof.folded("out") == sprof.folded()
    assert "times" in sprof.run("report", "--time", "1s,", "out", status=1).stderr
    if kind == "--pprof":
        for flags in ["--value", "wait", "--group-by", "thread"], ["--lines"]:
            assert sprof.folded("out", *flags) == sprof.folded(*flags)


PLAIN = "main;std::map<int, int>::at 5\nmain;größe;read_[k] 2\n"


@pytest.mark.parametrize("text", [
    PLAIN.encode(),
    b"\xef\xbb\xbf" + PLAIN.replace("\n", "\r\n").encode(),
    PLAIN.replace("\n", "\r").strip().encode(),
    PLAIN.replace("\n", "\r\n").encode("utf-16"),
    gzip.compress(PLAIN.encode()),
    "\n# 3 notes 3\n \t\n  main; std::map<int, int>::at\t2  \nmain;größe;read_[k]; 2.0\n"
    "main;std::map<int, int>::at 0.3e1\nidle 0\n".encode(),
], ids=["plain", "windows", "mac", "powershell", "gzip", "typed"])
def test_folded_text_as_it_is_saved(sprof, text):
    (sprof.dir / "in").write_bytes(text)
    assert sprof.folded("in") == Folded(PLAIN)
    assert Folded(sprof.shell(f"cat in | {sprof.path} convert --folded -")) == Folded(PLAIN)


def test_fractional_counts(sprof):
    (sprof.dir / "whole").write_text("a;b 2\n")
    (sprof.dir / "parts").write_text("a 1\na;b 0.25\na;b 1.5\n#<Class>;c .001\n")
    assert sprof.run("report", "--folded", "parts").stdout == "#<Class>;c 0.001\na 1\na;b 1.75\n"
    for files in ("whole", "parts"), ("parts", "whole"):
        assert "a;b 3.75\n" in sprof.run("report", "--folded", *files).stdout
    assert re.search(r"1\.75 +b\n", sprof.run("report", "parts").stdout)
    assert "0.75" in sprof.run("diff", "whole", "parts").stdout


@pytest.mark.parametrize("line, cause", [
    ("main;work", "where a count is needed"), ("main 1,234", "comma"), ("main -3", "negative"),
    ("main 1e30", "too large"), ("main nan", "where a count is needed"), ("12", "no stack"),
])
def test_a_bad_line_is_named(sprof, line, cause):
    (sprof.dir / "in").write_text(f"a 1\r\n\r\n{line}\r\nb 2\r\n")
    assert re.search(f"in: .*line 3: .*{cause}", sprof.run("report", "in", status=1).stderr)


@pytest.mark.parametrize("root, has_own_cost, written", [
    ("#1 worker", False, "#1 worker"), ("#", False, "#"), ("# 1", False, r"\x23 1"),
    ("#secret", True, r"\x23secret"), ("#<Class>", True, "#<Class>"), ('{"a"}', True, '{"a"}'),
    ("<?xml", True, "<?xml"), ("PERFILE2", True, "PERFILE2"), ("--- mutex", True, "--- mutex"),
])
def test_all_folded_text_that_is_written_is_read_back(sprof, root, has_own_cost, written):
    given = f"top;{root};work 5\n" + f"top;{root} 2\n" * has_own_cost
    text = sprof.run("convert", "--folded", "--hide", "^top$", "-o", "-", "-", stdin=given).stdout
    assert Folded(text) == Folded(given.replace(f"top;{root}", written))
    again = sprof.run("report", "--folded", "-", stdin=text)
    assert again.stdout == text and "comments" not in again.stderr


def test_a_comment_that_might_be_a_stack_is_counted(sprof):
    result = sprof.run("report", "--folded", "-",
                       stdin="# a;b 4\n#total 9\n#note; more\n# of 2024\n#\nc 1\n")
    assert result.stdout == "c 1\n" and "for comments: 2" in " ".join(result.stderr.split())


@pytest.mark.parametrize("content, said", [
    ("\0" * 8 + "\3" + "\0" * 31, "gperftools.*go tool pprof -proto"),
    ("heap profile: 1: 8 [1: 8] @ heapprofile\n 1: 8 [1: 8] @ 0x1\n", "heap profile.*pprof -proto"),
    ("heap profile: 1: 8 [1: 8] @ growthz\n", "heap growth.*pprof -proto"),
    ("--- contention:\ncycles/second=1\n", "contention.*pprof -proto"),
    ("--- mutex:\ncycles/second=1\n", "contention.*pprof -proto"),
    ("goroutine profile: total 1\n1 @ 0x42d4f6\n", "goroutine profile.*pprof -proto"),
    ("goroutine 1 [running]:\nmain.main()\n", "goroutines.*without debug="),
    ("threadcreate profile: total 5\n", "threads.*without debug="),
    ('{\n"a": 1\n}', "no JSON"),
])
def test_other_formats_are_refused_by_name(sprof, content, said):
    assert re.search(said, sprof.run("report", "-", stdin=content, status=1).stderr)
