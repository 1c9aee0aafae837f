"""How time and memory grow from a usual input to one ten times its size."""
import os
import shutil
import subprocess
from pathlib import Path

from labels import compile_labels
from measure import (COMPILES, SPROF, WORKLOADS, compile_workload, info, measure, require, row,
                     sprof_record)

FILE_HEADER_SIZE = 24


def report(*flags):
    return measure([SPROF, "report", *(flags or ["--folded"]), "sprof.data"], cold=True)


def show(name, small, large, time="wall"):
    before, after = getattr(small, time), getattr(large, time)
    row(name, f"{before:.2f} to {after:.2f} s; {small.peak_mb:.0f} to {large.peak_mb:.0f} MB",
        "at most 10x")


def record_and_report(name, count, command, *flags):
    runs = [(sprof_record(command(size), *flags), report()) for size in (count // 10, count)]
    quality = info("sprof.data")["quality"]
    show(f"{count:,} {name}: recorder's CPU", runs[0][0], runs[1][0], "own_cpu")
    show(f"{count:,} {name}: report", runs[0][1], runs[1][1])
    row(f"{count:,} {name}: quality",
        f"{quality['lost_samples']} lost; {quality['truncated']:.2%} truncated")


def bench_many_samples():
    """One compile's chunks over and over, so that the distinct stacks stay the same.

    Each round is new processes, which pprof tells apart and folded text does not.
    """
    sprof_record(COMPILES["regex.cpp"])
    once, samples = Path("sprof.data").read_bytes(), info("sprof.data")["samples"]
    runs = []
    for total in (500_000, 5_000_000):
        with open("sprof.data", "wb") as file:
            file.write(once)
            for _ in range(total // samples):
                file.write(once[FILE_HEADER_SIZE:])
        runs.append([report(), report("--pprof", "-o", "/dev/null")])
    show("5,000,000 samples: folded report", runs[0][0], runs[1][0])
    show("5,000,000 samples: pprof", runs[0][1], runs[1][1])


def bench_many_parts():
    compile_workload("many")
    subprocess.run(["gcc", "-O2", "-g", "-shared", "-fPIC", "-Wl,--build-id=none",
                    WORKLOADS / "many.c", "-o", "library"], check=True)
    for number in range(2000):
        shutil.copy("library", f"{number}.so")
    record_and_report("threads", 2000, lambda count: ["./many", "threads", str(count)])
    record_and_report("libraries", 2000, lambda count: ["./many", "libraries", str(count)])
    record_and_report("processes", 10_000, lambda count: [
        "sh", "-c", f"yes 1 | head -{count} | xargs -P 4 -n 1 ./many threads"])


def bench_many_mappings():
    compile_workload("mappings")
    for sampler in ("perf", "ptrace"):
        for kind in ("anonymous", "file", "scattered"):
            record_and_report(f"{kind} mappings, {sampler}", 50_000,
                              lambda count: ["./mappings", kind, str(count)], "--sampler", sampler)


def bench_new_kinds():
    python = ["/usr/bin/python3", WORKLOADS / "sizes.py"]
    record_and_report("tasks", 50_000, lambda count: [*python, "tasks", str(count)], "--wall",
                      "--tasks")
    record_and_report("objects, --heap", 10 ** 7, lambda count: [*python, "objects", str(count)],
                      "--heap")
    compile_workload("many")
    record_and_report("threads, --wall", 2000, lambda count: ["./many", "threads", str(count)],
                      "--wall")
    record_and_report("rounds of Java", 10, lambda count: [
        "sh", "-c", f"for i in $(seq {count}); do java {WORKLOADS}/Items.java; done"])
    record_and_report("rounds of node", 10, lambda count: [
        "sh", "-c", f"for i in $(seq {count}); do node {WORKLOADS}/items.js; done"])
    record_and_report("values of a label", 10_000,
                      lambda count: [compile_labels(), "work", str(count)])
    runs = [(sprof_record(["./many", "threads", "10"], "--repeat", str(count)), report())
            for count in (20, 200)]
    show("200 repeated runs: recorder's CPU", runs[0][0], runs[1][0], "own_cpu")
    show("200 repeated runs: report", runs[0][1], runs[1][1])


def bench_long_recording():
    compile_workload("crowd")
    endless = ["sh", "-c", "end=$(($(date +%s) + $0)); "
               "while [ $(date +%s) -lt $end ]; do ./crowd 1 0; done"]
    show("recording for 60 s", *(sprof_record([*endless, time]) for time in ("6", "60")), "own_cpu")


def bench_much_debug_information():
    """One object file linked many times over."""
    require("g++", "mold")
    subprocess.run([*COMPILES["regex.cpp"], "-g"], check=True)
    subprocess.run(["gcc", "-O2", "-g", "-c", WORKLOADS / "many.c"], check=True)
    runs = []
    for copies in (80, 800):
        subprocess.run(["g++", "-fuse-ld=mold", "-Wl,--allow-multiple-definition", "many.o",
                        *["regex.o"] * copies, "-o", "large"], check=True)
        os.environ["SPROF_STORE_MB"] = "0"
        sprof_record(["./large", "threads", "200"])
        del os.environ["SPROF_STORE_MB"]
        runs.append(report("--folded", "--lines"))
    show(f"a binary of {os.path.getsize('large') / 1e9:.1f} GB: report", *runs)
    os.unlink("large")
