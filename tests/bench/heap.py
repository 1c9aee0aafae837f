"""What --heap costs beside heaptrack and memray, and whether its totals agree with heaptrack's."""
import os
import re
import resource
import subprocess
from pathlib import Path

from measure import (RUNS, SPROF, WORKLOADS, compile_workload, info, measure, paired, require,
                     row, sprof_record)

PYTHON = [
    "python3", "-c", f"for _ in range(15): exec(open({str(WORKLOADS / 'stdlib.py')!r}).read())"]
# At 1 Hz, so that what is measured is the heap's cost and not the clock's.
HEAP = [SPROF, "record", "-q", "--heap", "-F", "1", "--"]
HEAPTRACK = ["heaptrack", "-o", "tracked"]
MEMRAY = ["python3", "-m", "memray", "run", "-q", "-f", "--native", "--trace-python-allocators",
          "-o", "memray.bin"]


def compiler():
    """heaptrack does not follow children, so this is g++'s compiler proper."""
    subprocess.run(["g++", "-E", WORKLOADS / "templates.cpp", "-o", "source.ii"], check=True)
    path = subprocess.check_output(["g++", "-print-prog-name=cc1plus"], text=True).strip()
    return [path, "-quiet", "-O2", "source.ii", "-o", "source.s"]


def cpu_of(command):
    def so_far():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = so_far()
    measure(command)
    return so_far() - before


def time_recorded(command):
    """The command's own, without sprof's start and end."""
    measure([*HEAP, *command])
    return info("sprof.data")["wall_seconds"]


def bench_heap_cost():
    require("heaptrack", "memray")
    compile_workload("churn")
    for name, command, target, peer in [
        ("g++", compiler(), "2%", lambda command: [*HEAPTRACK, *command]),
        ("Python", PYTHON, "5%", lambda command: [*MEMRAY, *command[1:]]),
        ("malloc and free", ["./churn"], "15%", None),
    ]:
        alone, watched = paired(lambda: measure(command).wall, lambda: time_recorded(command),
                                runs=3 * RUNS)
        row(f"--heap on {name}: slowdown", f"{watched / alone - 1:.1%}", target)
        if peer:
            plain, own = paired(lambda: cpu_of(command), lambda: cpu_of([*HEAP, *command]),
                                runs=3 * RUNS)
            other = cpu_of(peer(command))
            row(f"--heap on {name}: added CPU",
                f"{own - plain:.2f} s; the peer adds {other - plain:.2f} s", "a 30th")


def own_total(value):
    folded = subprocess.check_output([SPROF, "report", "-q", "--folded", "--value", value],
                                     text=True)
    return sum(int(line.rsplit(" ", 1)[1]) for line in folded.splitlines())


def bench_heap_totals():
    require("heaptrack")
    os.environ["PYTHONMALLOC"] = "malloc"  # or heaptrack would not see Python's objects
    for name, command in [("g++", compiler()), ("Python", PYTHON)]:
        sprof_record(command, "--heap")
        measure([*HEAPTRACK, *command])
        tracked = next(Path().glob("tracked.*"))
        said = subprocess.check_output(["heaptrack_print", "-H", "sizes", tracked], text=True)
        sizes = [tuple(map(int, line.split())) for line in Path("sizes").read_text().splitlines()]
        number, unit = re.search(r"peak heap memory consumption: ([\d.]+)(\w)", said).groups()
        for value, expected in [("allocated", sum(size * count for size, count in sizes)),
                                ("allocations", sum(count for _, count in sizes)),
                                ("peak", float(number) * 1000 ** "BKMG".index(unit))]:
            row(f"{name}: {value}, against heaptrack's", f"{own_total(value) / expected - 1:+.1%}",
                "5%")
    del os.environ["PYTHONMALLOC"]
