"""What targets measured of themselves with targets/programs/stopwatch.h.

A virtual machine's host takes the CPU away now and then. A thread's CPU clock leaves that stolen
time out, and so does the ptrace sampler, which weights by that clock. perf's timer runs on: it
counts all of a theft that is shorter than its period, and one period of a longer one. So perf's
samples stand for anything from the CPU time to the time on a CPU, and where nothing is stolen the
two are equal. The total CPU time of a recording by perf includes all that was stolen.
"""
from typing import NamedTuple


class Between:
    """Equal to any number in the range."""

    def __init__(self, low, high):
        self.low, self.high = low, high

    def __eq__(self, number):
        return self.low <= number <= self.high

    def __repr__(self):
        return f"between {self.low:.5g} and {self.high:.5g}"


class Spent(NamedTuple):
    """In seconds."""
    wall: float
    cpu: float
    queued: float

    @property
    def on_cpu(self):
        """With stolen time. It holds for work that never blocks, and that ptrace does not stop."""
        return max(self.wall - self.queued, self.cpu)


def read_spent(path, name, tid=None):
    """The sum of the measurements of that name, by any thread or by one."""
    rows = [[int(field) / 1e9 for field in fields]
            for label, thread, *fields in map(str.split, path.read_text().splitlines())
            if label == name and tid in (None, int(thread))]
    assert rows, f"the target did not measure {name}"
    return Spent(*map(sum, zip(*rows)))
