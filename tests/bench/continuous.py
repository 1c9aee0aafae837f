"""What the agent costs when it is left running. BENCH_MINUTES says for how long."""
import contextlib
import os
import re
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from measure import SPROF, WORKLOADS, cpu_seconds, info, row

READINGS = 20
BURN_HEADER = f"-I{WORKLOADS.parents[1] / 'cases'}"


@dataclass
class Reading:
    mb: float
    peak_mb: float
    descriptors: int
    cpu: float
    target_cpu: float
    time: float


def tree_cpu_seconds(pid):
    """With its descendants, living or waited for."""
    with contextlib.suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return (cpu_seconds(pid) + sum(map(int, fields[13:15])) / os.sysconf("SC_CLK_TCK")
                + sum(tree_cpu_seconds(int(child)) for child in children))
    return 0


def read(agent, target):
    status = Path(f"/proc/{agent}/status").read_text()
    now, peak = (int(re.search(rf"{key}:\s*(\d+)", status)[1]) / 1000 for key in ("VmRSS", "VmHWM"))
    return Reading(now, peak, len(os.listdir(f"/proc/{agent}/fd")), cpu_seconds(agent),
                   tree_cpu_seconds(target) if target else 0, time.monotonic())


def watch(arguments, target=None):
    """Runs an agent, and returns readings from its start to its end."""
    seconds = 60 * float(os.environ.get("BENCH_MINUTES", 10))
    agent = subprocess.Popen([SPROF, "agent", "-q", *map(str, arguments)],
                             stdout=subprocess.DEVNULL, env=dict(os.environ, DEBUGINFOD_URLS=""))
    try:
        readings = [read(agent.pid, target)]
        for _ in range(READINGS):
            time.sleep(seconds / READINGS)
            readings.append(read(agent.pid, target))
    finally:
        agent.terminate()
        agent.wait()
    return readings


def show_flatness(name, readings, limit):
    early, last = readings[READINGS // 10], readings[-1]
    row(f"{name}: memory, after a tenth and at the end",
        f"{early.mb:.1f} MB; {last.mb:.1f} MB; peak {last.peak_mb:.1f} MB", f"flat, under {limit}")
    row(f"{name}: descriptors, likewise", f"{early.descriptors}; {last.descriptors}", "flat")


def bench_agent():
    """Over a shell that keeps one core busy with processes of 20 ms."""
    subprocess.run(["gcc", "-O2", "-g", BURN_HEADER, WORKLOADS.parent / "programs/spin.c", "-o",
                    "spin"], check=True)
    readings = watch(["sh", "-c", "while ./spin 20; do :; done"])
    show_flatness("agent", readings, "100 MB")
    row("agent: CPU, of the target's",
        f"{readings[-1].cpu / info('sprof.d')['cpu_seconds']:.2%}", "1%")


def bench_agent_on_tree():
    """At 19 Hz, attached to the root of 200 processes that are mostly idle."""
    subprocess.run(["gcc", "-O2", "-g", "-pthread", BURN_HEADER, WORKLOADS / "services.c", "-o",
                    "services"], check=True)
    tree = subprocess.Popen(["./services", "/usr/bin/python3", WORKLOADS / "service.py"],
                            stdout=subprocess.PIPE, start_new_session=True)
    try:
        tree.stdout.readline()
        time.sleep(3)  # the interpreters start
        readings = watch(["-F", 19, "--dir", "tree.d", "-p", tree.pid], tree.pid)
    finally:
        os.killpg(tree.pid, signal.SIGTERM)
        tree.wait()

    def share(first, last):
        return f"{(last.cpu - first.cpu) / (last.target_cpu - first.target_cpu):.2%}"

    name, first, last = "200 processes", readings[0], readings[-1]
    busy, seconds = last.target_cpu - first.target_cpu, last.time - first.time
    recorded = info("tree.d")
    show_flatness(name, readings, "250 MB")
    row(f"{name}: agent's CPU, of the tree's",
        f"{share(first, last)}: {1000 * (last.cpu - first.cpu) / seconds:.1f} ms a second, of "
        f"{1000 * busy / seconds:.0f}", "1%")
    row(f"{name}: in the second tenth and the last",
        f"{share(readings[READINGS // 10], readings[READINGS // 5])}; "
        f"{share(readings[-1 - READINGS // 10], last)}", "flat")
    row(f"{name}: quality",
        f"{recorded['samples'] / 19 / busy:.1%} sampled; {recorded['quality']['lost_samples']} "
        f"lost; {recorded['quality']['truncated']:.2%} truncated")
