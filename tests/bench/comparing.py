"""How often compare is right beside a noisy neighbour. BENCH_TRIALS=30 gives the stated figures."""
import json
import os
import subprocess
import sys

from measure import SPROF, row

TRIALS = int(os.environ.get("BENCH_TRIALS", "10"))
WORK = """#include <stdlib.h>
volatile long sum;
__attribute__((noipa)) void steady(long n) { while (n--) sum += n; }
__attribute__((noipa)) void changing(long n) { while (n--) sum += n; }
int main(int argc, char **argv) { steady(80000000); changing(atol(argv[1]) * 800000); }
"""
NEIGHBOUR = """import random, time
while True:
    end = time.monotonic() + random.uniform(0, 0.3)
    while time.monotonic() < end: bytes(20_000_000).count(1)
    time.sleep(random.uniform(0, 0.3))
"""


def trial(percent):
    """Whether it raised an alarm, and the function that it put first."""
    result = subprocess.run([SPROF, "compare", "--json", "--fail-above", "5", "./work 100",
                             f"./work {percent}"], capture_output=True)
    return result.returncode == 1, json.loads(result.stdout)["rows"][0]["name"]


def bench_compare():
    subprocess.run(["gcc", "-O1", "-xc", "-", "-o", "work"], input=WORK, text=True, check=True)
    with subprocess.Popen([sys.executable, "-c", NEIGHBOUR]) as neighbour:
        try:
            trials = [(trial(100), trial(140)) for _ in range(TRIALS)]
        finally:
            neighbour.kill()
    row("compare: false alarms", f"{sum(same[0] for same, _ in trials)} of {TRIALS}", "1 of 30")
    row("compare: a 20% regression found, with its function",
        f"{sum(worse == (True, 'changing') for _, worse in trials)} of {TRIALS}", "27 of 30")
