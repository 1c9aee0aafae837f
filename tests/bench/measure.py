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
WORKLOADS = Path(__file__).resolve().parent.parent / "workloads"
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
        fields = Path(f"/proc/{process.pid}/stat").read_text().rsplit(")", 1)[1].split()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
    if status:
        raise SystemExit(f"failed: {' '.join(map(str, command))}")
    own, children = (sum(map(int, fields[i:i + 2])) / os.sysconf("SC_CLK_TCK") for i in (11, 13))
    return Usage(wall, own, children, usage.ru_maxrss / 1000)


def median(function, runs=RUNS):
    return statistics.median(function() for _ in range(runs))


def info(path):
    return json.loads(subprocess.check_output([SPROF, "info", "--json", path]))


def row(measure_name, result, target=""):
    print(f"{measure_name:<52} {result:<46} {target}", flush=True)


def require(*tools):
    missing = [tool for tool in tools if not shutil.which(tool)]
    if missing:
        raise SystemExit(f"this benchmark needs {', '.join(missing)}")
