"""What the benchmarks share: running and timing commands, and printing results."""
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

SPROF = os.environ.get("SPROF", "build/sprof")
WORKLOADS = Path(__file__).resolve().parent.parent / "targets/workloads"
PERF_RECORD = ["perf", "record", "-q", "--no-bpf-event", "-N", "-e", "cpu-clock", "-F", "999",
               "--call-graph", "dwarf,65528"]
RUNS = int(os.environ.get("BENCH_RUNS", "3"))

COMPILES = {
    "regex.cpp": ["g++", "-O2", "-c", WORKLOADS / "regex.cpp"],
    "templates.cpp": ["g++", "-O2", "-c", WORKLOADS / "templates.cpp"],
    "collections.rs": ["rustc", "-O", "-C", "codegen-units=1", WORKLOADS / "collections.rs"],
}
SHALLOW = [sys.executable, "-c",
           f"for _ in range(5): exec(open({str(WORKLOADS / 'stdlib.py')!r}).read())"]


@dataclass
class Usage:
    wall: float
    own_cpu: float  # of the process itself
    child_cpu: float  # of those that it waited for
    peak_mb: float
    main_thread_cpu: float

    @property
    def cpu_share(self):
        return self.own_cpu / self.child_cpu


def cpu_seconds(pid):
    """Of all its threads, by the clock that clock_getcpuclockid gives."""
    return time.clock_gettime(~pid << 3 | 2)


def measure(command, cold=False):
    """Run a command to its end. With `cold`, sprof's cache is empty."""
    with tempfile.TemporaryDirectory() as cache:
        env = dict(os.environ, DEBUGINFOD_URLS="", **({"XDG_CACHE_HOME": cache} if cold else {}))
        began = time.perf_counter()
        process = subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL,
                                   stderr=subprocess.DEVNULL)
        # A zombie still tells its own CPU time from its children's.
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        wall = time.perf_counter() - began
        main_thread = int(Path(f"/proc/{process.pid}/schedstat").read_text().split()[0]) / 1e9
        own = cpu_seconds(process.pid)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
    if status:
        raise SystemExit(f"failed: {' '.join(map(str, command))}")
    children = usage.ru_utime + usage.ru_stime - own
    return Usage(wall, own, children, usage.ru_maxrss / 1000, main_thread)


def paired(*functions, runs=RUNS):
    """The median of each, taken in turns, since a shared machine's speed drifts."""
    rounds = [[function() for function in functions] for _ in range(runs)]
    return [statistics.median(results) for results in zip(*rounds)]


def sprof_record(command, *flags, cold=False):
    return measure([SPROF, "record", "-q", *flags, "-o", "sprof.data", "--", *command], cold)


def perf_record(command, *flags):
    Path("perf.data").unlink(missing_ok=True)
    return measure([*PERF_RECORD, *flags, "-o", "perf.data", "--", *command])


def built(name):
    return os.path.join(os.path.dirname(SPROF), name)


def compile_workload(name):
    subprocess.run(["gcc", "-O2", "-pthread", WORKLOADS / f"{name}.c", "-o", name], check=True)


def slowdown(arguments, *flags, recorder=(SPROF, "record", "-q")):
    """How much longer a fixed amount of work takes under sprof, as medians of paired runs.

    A shared machine's speed drifts by more than the effect, so it is also measured by the gaps in
    the work's progress, which is steady but misses what colder caches cost.
    """
    def run(*prefix):
        output = subprocess.check_output([*prefix, "./crowd", *map(str, arguments)])
        seconds, gaps = map(float, output.split())
        return seconds, seconds / (seconds - gaps)

    pairs = [(run(*recorder, *flags, "--"), run()) for _ in range(3 * RUNS)]
    by_time, by_gaps = (statistics.median(watched[i] / alone[i] - 1 for watched, alone in pairs)
                        for i in (0, 1))
    return f"{by_gaps:.1%} by gaps; {by_time:.1%} by run time"


def info(path):
    return json.loads(subprocess.check_output([SPROF, "info", "--json", path]))


def row(measure_name, result, target=""):
    print(f"{measure_name:<52} {result:<46} {target}", flush=True)


def require(*tools):
    missing = [tool for tool in tools if not shutil.which(tool)]
    if missing:
        raise SystemExit(f"this benchmark needs {', '.join(missing)}")
