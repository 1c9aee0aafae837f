"""Measures sprof beside perf, in one run. Usage: bench.py [NAME...]"""
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile

import comparing
import continuous
import growth
import heap
import labels
import runtimes
import speed
import tasks
import waiting
from measure import RUNS, SPROF, WORKLOADS, built, require, row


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
                    {999: "6%", 99: "0.6%"}[rate] if name == "sprof" else "")


def script_times(command):
    """Of the phases with one thread: wall time as a multiple of CPU time, and wall time."""
    for _ in range(5):  # a peer may give up if it looks before the interpreter has started
        said = subprocess.run(list(map(str, command)), capture_output=True, text=True).stderr
        if found := re.search(r'\{"split".*\}', said):
            break
    phases = json.loads(found[0])
    wall, cpu = (phases["split"][i] + phases["chains"][i] for i in (0, 1))
    return wall / cpu, wall


def bench_views():
    """The UI's slowest answers, on a million samples of 100,000 distinct stacks."""
    program = built("bench-views")
    runs = [subprocess.check_output([program], text=True).splitlines() for _ in range(RUNS)]
    steps = [(statistics.median(float(line.split("\t")[0]) for line in lines),
              *lines[0].split("\t")[1:]) for lines in zip(*runs)]
    for kind, name, target in [("move", "cursor move", "16 ms"),
                               ("change", "change of view or filter", "200 ms")]:
        time, _, what = max(step for step in steps if step[1] == kind)
        row(f"UI: slowest {name}", f"{time:.1f} ms ({what})", target)


BENCHMARKS = {name.removeprefix("bench_"): function
              for name, function in {**vars(speed), **globals(), **vars(continuous),
                                     **vars(growth), **vars(runtimes), **vars(waiting),
                                     **vars(tasks), **vars(heap), **vars(labels),
                                     **vars(comparing)}.items()
              if name.startswith("bench_")}


def main():
    names = sys.argv[1:] or list(BENCHMARKS)
    unknown = [name for name in names if name not in BENCHMARKS]
    if unknown:
        raise SystemExit(f"no benchmark {unknown[0]}; there are: {', '.join(BENCHMARKS)}")
    row("Measure", "Result", "Target")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["XDG_CACHE_HOME"] = os.path.join(scratch, "cache")
        for name in names:
            BENCHMARKS[name]()


if __name__ == "__main__":
    main()
