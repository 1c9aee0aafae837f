"""Measures sprof beside perf, in one run. Usage: bench.py [NAME...]"""
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import (COMPILES, PERF_RECORD, RUNS, SHALLOW, SPROF, WORKLOADS, info, measure, median,
                     require, row)


def sprof_record(command, *flags):
    return measure([SPROF, "record", "-q", *flags, "-o", "sprof.data", "--", *command])


def perf_record(command, *flags):
    return measure([*PERF_RECORD, *flags, "-o", "perf.data", "--", *command])


def bench_record():
    """Whole stacks, recorder CPU and file size."""
    require("perf", "g++", "rustc")
    sprof_record(SHALLOW)  # fills the cache of kernel symbols
    for name, command in {"stdlib.py": SHALLOW, **COMPILES}.items():
        shares, whole = [], []
        for _ in range(RUNS):
            usage = sprof_record(command)
            recorded = info("sprof.data")
            shares.append(usage.own_cpu / usage.child_cpu)
            whole.append(1 - recorded["quality"]["truncated"])
        perf = perf_record(command)
        size, perf_size = os.path.getsize("sprof.data"), os.path.getsize("perf.data")
        row(f"{name}: stacks that reach their root", f"{statistics.median(whole):.2%}", "99%")
        row(f"{name}: recorder CPU, of the target's",
            f"{statistics.median(shares):.1%}; perf {perf.own_cpu / perf.child_cpu:.1%}",
            "3%" if command is SHALLOW else "8%")
        row(f"{name}: file size",
            f"{perf_size / size:.0f}x smaller; {size / recorded['samples']:.0f} bytes a sample",
            "100x")


def bench_report():
    """A folded report with inlined calls and a cold cache, against perf's without either."""
    require("perf", "g++")
    sprof_record(COMPILES["regex.cpp"])
    perf_record(COMPILES["regex.cpp"])
    ours = [measure([SPROF, "report", "--folded", "sprof.data"], cold=True) for _ in range(7)]
    seconds = statistics.median(usage.wall for usage in ours)
    perf = median(lambda: measure(["perf", "script", "--no-inline", "-i", "perf.data"]).wall)
    row("regex.cpp: report --folded against perf script",
        f"{perf / seconds:.1f}x faster; {seconds * 1000:.0f} ms against {perf * 1000:.0f} ms", "4x")
    row("regex.cpp: report --folded, peak memory",
        f"{max(usage.peak_mb for usage in ours):.0f} MB", "100 MB")


def bench_import():
    """Folding a perf.data with DWARF stacks, against perf on the same file."""
    require("perf", "g++")
    perf_record(COMPILES["regex.cpp"])
    ours = median(lambda: measure([SPROF, "report", "--folded", "perf.data"], cold=True).wall)
    perf = median(lambda: measure(["perf", "script", "--no-inline", "-i", "perf.data"]).wall)
    row("regex.cpp: folding perf.data against perf script",
        f"{perf / ours:.1f}x faster; {ours * 1000:.0f} ms against {perf * 1000:.0f} ms", "3x")


def slowdown(arguments, *flags):
    """How much longer a fixed amount of work takes under sprof, as medians of paired runs.

    A shared machine's speed drifts by more than the effect, so it is also measured by the gaps in
    the work's progress, which is steady but misses what colder caches cost.
    """
    def run(*prefix):
        output = subprocess.check_output([*prefix, "./crowd", *map(str, arguments)])
        seconds, gaps = map(float, output.split())
        return seconds, seconds / (seconds - gaps)

    pairs = [(run(SPROF, "record", "-q", *flags, "--"), run()) for _ in range(3 * RUNS)]
    by_time, by_gaps = (statistics.median(watched[i] / alone[i] - 1 for watched, alone in pairs)
                        for i in (0, 1))
    return f"{by_gaps:.1%} by gaps; {by_time:.1%} by run time"


def bench_slowdown():
    """What each way of sampling costs the target."""
    subprocess.run(["gcc", "-O2", "-pthread", WORKLOADS / "crowd.c", "-o", "crowd"], check=True)
    row("perf_event: one thread, slowdown", slowdown([1, 0]))
    row("ptrace: one thread, slowdown", slowdown([1, 0], "--sampler", "ptrace"), "8%")
    row("ptrace: 200 threads, 2 busy, slowdown", slowdown([2, 198], "--sampler", "ptrace"), "10%")
    row("perf_event --wall: 200 threads, 2 busy, slowdown", slowdown([2, 198], "--wall"))


def bench_scripts():
    """What reading script frames costs the target, beside other profilers from conda-forge."""
    require("py-spy", "austin", "rbspy", "ruby")
    for rate in (999, 99):
        own = [SPROF, "record", "-q", "-F", rate, "--"]
        spy = ["py-spy", "record", "-r", rate, "-f", "raw", "-o", "peer.out"]
        rbspy = ["rbspy", "record", "--silent", "--rate", rate, "--format", "collapsed", "--file",
                 "peer.out", "--raw-file", "peer.raw"]
        for command, tools in [
            (["/usr/bin/python3", WORKLOADS / "mixed.py"],
             {"sprof": own, "py-spy": [*spy, "--"], "py-spy --native": [*spy, "--native", "--"],
              "austin": ["austin", "-i", 10 ** 6 // rate, "-o", "peer.out"]}),
            (["ruby", WORKLOADS / "mixed.rb"], {"sprof": own, "rbspy": [*rbspy, "--"]}),
        ]:
            runs = [{name: script_times([*prefix, *command])
                     for name, prefix in {"alone": [], **tools}.items()} for _ in range(3 * RUNS)]
            for name in tools:
                stopped, slower = (
                    statistics.median(run[name][i] / run["alone"][i] - 1 for run in runs)
                    for i in (0, 1))
                row(f"{command[1].name} at {rate} Hz: {name}, slowdown",
                    f"{stopped:.1%} by time stopped; {slower:.1%} by run time",
                    {999: "6%", 99: "1%"}[rate] if name == "sprof" else "")


def script_times(command):
    """Of the phases with one thread: wall time as a multiple of CPU time, and wall time."""
    for _ in range(5):  # a peer may give up if it looks before the interpreter has started
        said = subprocess.run(list(map(str, command)), capture_output=True, text=True).stderr
        if found := re.search(r'\{"split".*\}', said):
            break
    phases = json.loads(found[0])
    wall, cpu = (phases["split"][i] + phases["chains"][i] for i in (0, 1))
    return wall / cpu, wall


def bench_agent():
    """Ten minutes over a shell that keeps one core busy with processes of 20 ms."""
    seconds = 60 * float(os.environ.get("BENCH_MINUTES", 10))
    subprocess.run(["gcc", "-O2", "-g", f"-I{WORKLOADS.parent / 'cases'}",
                    WORKLOADS.parent / "programs/spin.c", "-o", "spin"], check=True)
    agent = subprocess.Popen([SPROF, "agent", "-q", "sh", "-c", "while ./spin 20; do :; done"],
                             stdout=subprocess.DEVNULL)
    readings = []
    for _ in range(20):
        time.sleep(seconds / 20)
        status = Path(f"/proc/{agent.pid}/status").read_text()
        fields = Path(f"/proc/{agent.pid}/stat").read_text().rsplit(")", 1)[1].split()
        readings.append((int(re.search(r"VmRSS:\s*(\d+)", status)[1]) / 1000,
                         len(os.listdir(f"/proc/{agent.pid}/fd")),
                         sum(map(int, fields[11:13])) / os.sysconf("SC_CLK_TCK")))
    agent.terminate()
    agent.wait()
    early, last = readings[1], readings[-1]
    row("agent: memory, after a tenth and at the end", f"{early[0]:.1f} MB; {last[0]:.1f} MB",
        "flat, under 100 MB")
    row("agent: descriptors, likewise", f"{early[1]}; {last[1]}", "flat")
    row("agent: CPU, of the target's", f"{last[2] / info('sprof.d')['cpu_seconds']:.2%}", "1%")


def bench_views():
    """The UI's slowest answers, on a million samples of 100,000 distinct stacks."""
    program = os.path.join(os.path.dirname(SPROF), "bench-views")
    runs = [subprocess.check_output([program], text=True).splitlines() for _ in range(RUNS)]
    steps = [(statistics.median(float(line.split("\t")[0]) for line in lines),
              *lines[0].split("\t")[1:]) for lines in zip(*runs)]
    for kind, name, target in [("move", "cursor move", "16 ms"),
                               ("change", "change of view or filter", "200 ms")]:
        time, _, what = max(step for step in steps if step[1] == kind)
        row(f"UI: slowest {name}", f"{time:.1f} ms ({what})", target)


BENCHMARKS = {name.removeprefix("bench_"): function for name, function in globals().items()
              if name.startswith("bench_")}


def main():
    names = sys.argv[1:] or list(BENCHMARKS)
    unknown = [name for name in names if name not in BENCHMARKS]
    if unknown:
        raise SystemExit(f"no benchmark {unknown[0]}; there are: {', '.join(BENCHMARKS)}")
    row("Measure", "Result", "Target")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name in names:
            BENCHMARKS[name]()


if __name__ == "__main__":
    main()
