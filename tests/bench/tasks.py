"""What --tasks costs a program that has many, and how long a dump takes."""
import contextlib
import statistics
import subprocess
import time

from measure import RUNS, SPROF, WORKLOADS, measure, paired, require, row

PYTHON = "/usr/bin/python3"


def bench_tasks():
    require("go")
    subprocess.run(["go", "build", "-o", "sleepers", WORKLOADS / "sleepers.go"], check=True)
    for name, command in [("asyncio", [PYTHON, WORKLOADS / "sleepers.py", "asyncio"]),
                          ("gevent", [PYTHON, WORKLOADS / "sleepers.py", "gevent"]),
                          ("Go", ["./sleepers"])]:
        def seconds(*flags):
            recorder = [SPROF, "record", "-q", *flags, "--"] if flags else []
            return float(subprocess.check_output([*recorder, *command]))

        runs = [(seconds(), seconds("--wall"), seconds("--wall", "--tasks"))
                for _ in range(2 * RUNS + 1)]
        wall, tasks = (statistics.median(run[i] / run[0] - 1 for run in runs) for i in (1, 2))
        row(f"10,000 tasks of {name}: slowdown", f"{tasks:.1%}; {wall:.1%} with --wall alone", "5%")


@contextlib.contextmanager
def running(*command):
    with subprocess.Popen(command, stdout=subprocess.PIPE) as target:
        try:
            target.stdout.readline()
            time.sleep(0.2)
            yield str(target.pid)
        finally:
            target.kill()


def bench_dump():
    require("py-spy")
    with running(PYTHON, WORKLOADS.parent / "waiting/embrace.py", "197") as pid:
        own, cold, peer = paired(lambda: measure([SPROF, "dump", "-p", pid]).wall,
                                 lambda: measure([SPROF, "dump", "-p", pid], cold=True).wall,
                                 lambda: measure(["py-spy", "dump", "--native", "-p", pid]).wall,
                                 runs=3 * RUNS)
    row("dump of 200 Python threads", f"{1000 * own:.0f} ms; {1000 * cold:.0f} ms with no cache",
        "200 ms")
    row("dump, as a multiple of py-spy dump --native", f"{own / peer:.2f}", "1")
