"""Attaches to javac and to the TypeScript compiler. BENCH_JAVAC and BENCH_NODE choose others."""
import contextlib
import json
import os
import re
import shutil
import subprocess
import time
import zipfile
from collections import Counter
from pathlib import Path

from measure import RUNS, SPROF, info, require, row

JAVAC = os.environ.get("BENCH_JAVAC", "javac")
NODE = os.environ.get("BENCH_NODE", "node")
COLLECTOR = "(garbage collector)"


def javac(*flags):
    """Compiles the JDK's own java.xml."""
    if not Path("sources").exists():
        with zipfile.ZipFile(Path(shutil.which(JAVAC)).resolve().parents[1] /
                             "lib/src.zip") as archive:
            names = [name for name in archive.namelist()
                     if name.startswith("java.xml/") and name.endswith(".java") and "-" not in name]
            archive.extractall(members=names)
        Path("sources").write_text("\n".join(names))
    return [JAVAC, *(f"-J{flag}" for flag in flags), "-nowarn",
            "--patch-module", "java.xml=java.xml", "-d", "classes", "@sources"]


def tsc(*flags):
    """Checks its own 100,000 lines of JavaScript."""
    compiler = Path(shutil.which("tsc")).resolve().parents[1] / "lib/tsc.js"
    shutil.copy(compiler, "subject.js")
    return [
        NODE, *flags, compiler, "--noEmit", "--allowJs", "--checkJs", "--target", "es2020",
        "subject.js"]


def watch(command):
    """Returns the CPU time of sprof's readers, which they take from the sampled threads."""
    target = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    recorder = subprocess.Popen(
        [SPROF, "record", "-q", "-p", str(target.pid)], stderr=subprocess.DEVNULL)
    readers = {}
    while target.poll() is None:
        for task in Path(f"/proc/{recorder.pid}/task").iterdir():
            with contextlib.suppress(OSError):
                if (task / "comm").read_text() == "sprof-reader\n":
                    readers[task] = int((task / "schedstat").read_text().split()[0]) / 1e9
        time.sleep(0.05)
    recorder.wait()
    return sum(readers.values())


def stacks(*flags):
    folded = subprocess.run([SPROF, "report", "--folded", "--hide", r"_\[k\]$", *flags], check=True,
                            capture_output=True, text=True).stdout
    for line in folded.splitlines():
        stack, count = line.rsplit(" ", 1)
        yield stack.split(";"), int(count)


def show_costs(name, command):
    runs = sorted(((watch(command), info("sprof.data")) for _ in range(RUNS)),
                  key=lambda run: run[0] / run[1]["cpu_seconds"])
    stopped, facts = runs[len(runs) // 2]
    row(f"{name}: time stopped", f"{stopped / facts['cpu_seconds']:.1%} of its CPU time", "5%")
    row(
        f"{name}: recorder",
        f"{facts['recorder_cpu_seconds'] / facts['wall_seconds']:.1%} of a core; "
        f"{facts['recorder_cpu_seconds'] / facts['cpu_seconds']:.1%} for each busy one", "8%")
    row(f"{name}: file", f"{facts['file_bytes'] / facts['samples']:.0f} bytes a sample", "200")
    total = whole = frames = unnamed = 0
    for stack, count in stacks("--frames", "all"):
        total += count
        whole += count * ("[truncated]" not in stack)
        unnamed += count * (stack.count("[jit]") + stack.count("[unknown]"))
    for stack, count in stacks("--frames", "script"):
        frames += count * sum(not frame.startswith("[") for frame in stack)
    row(f"{name}: stacks whole; script frames named",
        f"{whole / total:.2%}; {frames / (frames + unnamed):.2%}", "99%; 99%")


def show_agreement(name, theirs, ours):
    shares = [{key: 100 * count / each.total() for key, count in each.items()}
              for each in (theirs, ours)]
    hottest = {key for each in (theirs, ours) for key, _ in each.most_common(10)}
    gap, worst = max((abs(shares[0].get(key, 0) - shares[1].get(key, 0)), key) for key in hottest)
    row(f"{name}: ten hottest", f"within {gap:.1f} points ({worst[-40:]})", "3")


def compare_with_flight_recorder():
    """It samples only threads that are running Java."""
    watch(javac("-XX:StartFlightRecording=filename=flight.jfr,jdk.ExecutionSample#period=1ms"))
    printed = subprocess.check_output([
        Path(shutil.which(JAVAC)).resolve().with_name("jfr"), "print", "--json", "--stack-depth",
        "1", "--events", "jdk.ExecutionSample", "flight.jfr"])
    methods = (event["values"]["stackTrace"]["frames"][0]["method"]
               for event in json.loads(printed)["recording"]["events"])
    theirs = Counter(f"{method['type']['name'].replace('/', '.')}.{method['name']}"
                     for method in methods)
    ours = Counter()
    for stack, count in stacks():
        if found := re.match(r"[\w$]+(\.[\w$<>]+)+(?=$|\(| \()", stack[-1]):
            ours[found[0]] += count
    show_agreement("javac, beside Flight Recorder", theirs, ours)


def compare_with_cpu_prof():
    """It samples the main thread, and knows neither classes nor built-in functions."""
    watch(tsc("--cpu-prof", "--cpu-prof-name=v8.json"))
    profile = json.loads(Path("v8.json").read_text())
    names = {
        node["id"]: node["callFrame"]["functionName"] or "<anonymous>" for node in profile["nodes"]}
    theirs = Counter(names[each].split(".")[-1] for each in profile["samples"]
                     if names[each] not in ("(program)", "(idle)"))
    ours = Counter()
    for stack, count in stacks():
        scripts = [frame for frame in stack if re.search(r" \((\S+\.js|node:\S+)(:\d+)?\)$", frame)]
        is_writing = "node::Environment::RunAtExitCallbacks" in stack  # it has stopped by then
        if stack[0] != "_start" or is_writing:
            continue
        if "v8::internal::Heap::CollectGarbage" in stack:
            ours[COLLECTOR] += count
        elif scripts:
            ours[scripts[-1].split(" (")[0].split(".")[-1]] += count
    show_agreement("tsc, beside --cpu-prof", theirs, ours)


def bench_runtimes():
    require(JAVAC, NODE, "tsc")
    show_costs("javac", javac())
    compare_with_flight_recorder()
    show_costs("tsc", tsc())
    compare_with_cpu_prof()
