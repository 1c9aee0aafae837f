"""Recording and reporting, beside perf."""
import os
import statistics
import subprocess

from measure import (COMPILES, PERF_RECORD, RUNS, SHALLOW, SPROF, WORKLOADS, built,
                     compile_workload, info, measure, paired, perf_record, require, row, slowdown,
                     sprof_record)

REPORT = [SPROF, "report", "--folded", "sprof.data"]
PERF_SCRIPT = ["perf", "script", "-i", "perf.data"]


def faster(ours, theirs, scale=1000, unit="ms"):
    return f"{theirs / ours:.1f}x; {ours * scale:.3g} against {theirs * scale:.4g} {unit}"


def report_times(*perf_flags, runs=RUNS):
    return paired(lambda: measure(REPORT, cold=True).wall,
                  lambda: measure([*PERF_SCRIPT, *perf_flags]).wall, runs=runs)


def bench_report():
    """A folded report with inlined calls and a cold cache, against perf's without either."""
    require("perf", "g++")
    sprof_record(COMPILES["regex.cpp"])
    perf_record(COMPILES["regex.cpp"])
    row("report, regex.cpp", faster(*report_times("--no-inline", runs=3 * RUNS)), "20x")
    row("report, regex.cpp: memory", f"{measure(REPORT, cold=True).peak_mb:.0f} MB", "100 MB")
    measure(REPORT)
    row("second report, against the first",
        faster(*paired(lambda: measure(REPORT).wall, lambda: measure(REPORT, cold=True).wall)),
        "3x")
    row("report of perf's own file",
        faster(*paired(lambda: measure([*REPORT[:-1], "perf.data"], cold=True).wall,
                       lambda: measure([*PERF_SCRIPT, "--no-inline"]).wall)), "8x")
    os.environ["SPROF_CACHE_MB"] = "0"
    row("the same, with the kernel's symbols cached",
        faster(*paired(lambda: measure([*REPORT[:-1], "perf.data"]).wall,
                       lambda: measure([*PERF_SCRIPT, "--no-inline"]).wall, runs=3 * RUNS)))
    del os.environ["SPROF_CACHE_MB"]
    runs = [subprocess.check_output([built("bench-unwind"), "sprof.data"]) for _ in range(RUNS)]
    times = (statistics.median(float(run.split()[i]) for run in runs) for i in (0, 1))
    row("unwinding a frame, warm, against libdw", faster(*times, 1, "ns"), "20x")


def bench_long_report():
    """The same, for each of 40,000 samples or more."""
    require("perf", "g++")
    once = sprof_record(COMPILES["regex.cpp"]).child_cpu
    compiles = " ".join(map(str, COMPILES["regex.cpp"]))
    command = ["sh", "-c", f"for i in $(seq {int(50 / once) + 1}); do {compiles}; done"]
    sprof_record(command)
    perf_record(command)
    samples = info("sprof.data")["samples"]
    perf_samples = subprocess.check_output([*PERF_SCRIPT, "-F", "tid", "-G"]).count(b"\n")
    ours, theirs = report_times("--no-inline")
    os.unlink("perf.data")
    row(f"report, a sample of {samples:,}",
        faster(ours / samples, theirs / perf_samples, 10 ** 6, "us"), "40x")
    row("that report's memory", f"{measure(REPORT, cold=True).peak_mb:.0f} MB", "150 MB")


def bench_large_report():
    """A program with large debug information, with inlined calls in both reports."""
    python = os.environ.get("BENCH_PYTHON") or built("interpreters/python3.14/bin/python3")
    require("perf", python)  # .ci/interpreters installs it
    command = [python, WORKLOADS / "stdlib.py"]
    sprof_record(command, "--no-scripts")
    perf_record(command)
    row("report, large debug information", faster(*report_times("--inline", runs=1)), "30x")


def bench_first_record():
    """All that the recorder costs on a run of 3 s, with an empty cache."""
    require("perf")
    rounds = round(5 * 3 / measure(SHALLOW).wall)
    command = [*SHALLOW[:-1], SHALLOW[-1].replace("range(5)", f"range({rounds})")]
    cold, warm, theirs = paired(lambda: sprof_record(command, "--no-scripts", cold=True).own_cpu,
                                lambda: sprof_record(command, "--no-scripts").own_cpu,
                                lambda: perf_record(command).own_cpu)
    row("recorder's CPU on a run of 3 s, empty cache", faster(cold, theirs), "8x")
    row("the same, with its cache filled", faster(warm, theirs))
    row("reading /proc/kallsyms, alone",
        f"{1000 * measure(['cat', '/proc/kallsyms']).own_cpu:.0f} ms")


def bench_record():
    """Whole stacks, recorder CPU and file size."""
    require("perf", "g++", "rustc")
    sprof_record(SHALLOW)  # fills the cache of kernel symbols
    for name, command in {"stdlib.py": SHALLOW, **COMPILES}.items():
        flags = ["--no-scripts"] if command is SHALLOW else []
        ours, theirs = paired(lambda: sprof_record(command, *flags).cpu_share,
                              lambda: perf_record(command).cpu_share)
        row(f"{name}: recorder CPU, of the target's",
            f"{ours:.1%}; perf {theirs:.1%}; {theirs / ours:.1f}x less",
            "3%; 5x" if command is SHALLOW else "8%")
        recorded = info("sprof.data")
        size, plain_size = os.path.getsize("sprof.data"), os.path.getsize("perf.data")
        perf_record(command, "-z")
        row(f"{name}: file size",
            f"{os.path.getsize('perf.data') / size:.1f}x less than -z; {plain_size / size:.0f}x; "
            f"{size / recorded['samples']:.0f} B a sample", "3x; 100x")
        row(f"{name}: stacks that reach their root",
            f"{1 - recorded['quality']['truncated']:.2%}", "99%")


def bench_slowdown():
    """What each way of sampling costs the target."""
    compile_workload("crowd")
    row("slowdown, shallow stacks", slowdown([1, 0]), "the interrupt's, and 1 point")
    row("the same under perf", slowdown([1, 0], "-operf.data", recorder=PERF_RECORD))
    row("the same under perf, without stacks: the interrupt",
        slowdown([1, 0], "-operf.data", recorder=PERF_RECORD[:-2]))
    for name, command in COMPILES.items():
        # Wall time over the CPU time of the same run cancels the machine's drift, but leaves out
        # the interrupts, which are charged to the target.
        runs = [(sprof_record(command), measure(command)) for _ in range(RUNS)]
        stopped = statistics.median(a.wall / a.child_cpu / (b.wall / (b.own_cpu + b.child_cpu))
                                    for a, b in runs)
        longer = statistics.median(a.wall / b.wall for a, b in runs)
        row(f"slowdown, {name}", f"{stopped - 1:.1%} by time stopped; {longer - 1:.1%} by run time",
            "2.5%")


def bench_polling():
    compile_workload("crowd")
    row("ptrace: one thread, slowdown", slowdown([1, 0], "--sampler", "ptrace"), "8%")
    row("ptrace: 200 threads, 2 busy, slowdown", slowdown([2, 198], "--sampler", "ptrace"), "8%")
    row("perf_event: 200 threads, 2 busy, slowdown", slowdown([2, 198]))
    row("perf_event --wall: 200 threads, 2 busy, slowdown", slowdown([2, 198], "--wall"), "5%")


def bench_start():
    require("perf")
    row("record -- true", faster(*paired(lambda: sprof_record(["true"]).wall,
                                         lambda: perf_record(["true"]).wall, runs=5 * RUNS)), "3x")


def bench_loss():
    """Every core busy at 10 kHz, with shallow stacks and with deep ones."""
    compile_workload("crowd")
    cores = len(os.sched_getaffinity(0))
    compiles = " ".join(map(str, COMPILES["templates.cpp"]))
    for name, command in {
        "shallow": ["./crowd", str(min(cores, 64)), "0"],
        "templates.cpp": ["sh", "-c", f"for i in $(seq {cores}); do {compiles} & done; wait"],
    }.items():
        usage = sprof_record(command, "-F", "10000")
        recorded = info("sprof.data")
        quality = recorded["quality"]
        row(f"lost at 10 kHz on all cores, {name}",
            f"{quality['lost_samples']} of {recorded['samples']:,}; "
            f"{quality['not_sampled']:.1%} of time not sampled", "none")
        row("the encoding thread's CPU, a sample",
            f"{usage.main_thread_cpu / recorded['samples'] * 1e6:.1f} us", "7.8 for 128 CPUs")
