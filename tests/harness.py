"""Drives sprof as a user would."""
import copy
import json
import os
import re
import shutil
import struct
import subprocess
import time
import zlib
from pathlib import Path

import pytest

from truth import Between, read_spent

TESTS = Path(__file__).resolve().parent
PROGRAMS = TESTS / "targets/programs"
WORKLOADS = TESTS / "targets/workloads"
SYMBOLIZE = Path(os.environ.get("SPROF", TESTS.parent / "build/sprof")).parent / "symbolize"
NOBODY = 65534
CGROUPS = Path("/sys/fs/cgroup")
FOREVER = 600_000  # milliseconds, for a target that the test ends
LEAF = r"^_start;.*main;outer;inlined;leaf$"  # where spin works
KERNEL_FRAME = r"_\[k\]$"
HANG = int(os.environ.get("SPROF_TEST_HANG", 240))  # seconds; only a hang gets this far

GUEST = os.environ.get("SPROF_GUEST")  # its name, under tests/guests/run
# A guest's kernel is Debian's, where level 3 leaves perf_event to root.
PERF_IS_DENIED = bool(GUEST) and os.geteuid() != 0 and int(
    Path("/proc/sys/kernel/perf_event_paranoid").read_text()) >= 3

# As they are shown, and as a file of folded stacks has them.
AWKWARD_NAMES = ["</script><img src=x onerror=alert(1)>", "]]><!-- &amp", "operator[](a&b)",
                 "\"'`${x}\\", "日本語 😀", "bad\ufffdbyte", "esc\\x1b[31m", "@DATA@"]
AWKWARD_STACKS = "".join(f"main;{name} 5\n" for name in AWKWARD_NAMES).encode().replace(
    "\ufffd".encode(), b"\xff").replace(b"\\x1b", b"\x1b")


def require(*tools):
    for tool in tools:
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not installed")


def matrix(*values, **options):
    """Parameters that only CI runs: one more toolchain for a test that has others."""
    return pytest.param(*values, marks=pytest.mark.matrix, **options)


def require_root():
    if os.geteuid() != 0:
        pytest.skip("needs root")


def wait_for(condition, what):
    deadline = time.monotonic() + HANG
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return result


def wait_for_line(process, text):
    while text not in (line := process.stderr.readline()):
        assert line, f"it ended without saying '{text}'"


def stat_fields(pid):
    """The fields of /proc/PID/stat, from the state on."""
    return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()


def cpu_seconds(pid):
    return sum(map(int, stat_fields(pid)[11:13])) / os.sysconf("SC_CLK_TCK")


def wait_for_cpu(pid, seconds):
    goal = cpu_seconds(pid) + seconds
    wait_for(lambda: cpu_seconds(pid) >= goal, "the target to use CPU time")


class Folded(dict):
    """Counts by stack."""

    def __init__(self, text):
        rows = [line.rsplit(" ", 1) for line in text.splitlines()]
        super().__init__((stack, int(count)) for stack, count in rows)
        assert len(self) == len(rows), "a stack has two lines"

    def count(self, pattern=""):
        return sum(count for stack, count in self.items() if re.search(pattern, stack))

    def share(self, pattern):
        return self.count(pattern) / self.count()

    def __repr__(self):
        heaviest = sorted(self.items(), key=lambda item: -item[1])[:6]
        return "\n".join(f"{count} {stack[:120]} ... {stack[-200:]}" for stack, count in heaviest)


class Sprof:
    def __init__(self, path, directory, times=None):
        self.path = path
        self.dir = directory
        self.times = times  # the file that targets add their measurements to
        self.env = dict(os.environ, XDG_CACHE_HOME=str(directory / "cache"), DEBUGINFOD_URLS="",
                        ASAN_OPTIONS="abort_on_error=1", UBSAN_OPTIONS="abort_on_error=1")
        if times:
            self.env["TARGET_TIMES"] = str(times)
        self.prefix = []
        self.record_flags = []
        self.processes = []

    def under(self, *prefix):
        """The same, with a wrapper before each command."""
        wrapped = copy.copy(self)
        wrapped.prefix = [*self.prefix, *map(str, prefix)]
        return wrapped

    def unprivileged(self, user=NOBODY):
        if os.geteuid() != 0:
            return self
        require("setpriv")
        other = self.under("setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups")
        other.env = dict(self.env, XDG_CACHE_HOME=str(self.dir / "cache-of-nobody"))
        return other

    def spawn(self, *command, **options):
        """Start any program, which is killed after the test at the latest."""
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE,
                   "text": True, "errors": "surrogateescape", **options}
        if not options["text"]:
            del options["errors"]
        process = subprocess.Popen([*self.prefix, *map(str, command)], cwd=self.dir, env=self.env,
                                   start_new_session=True, **options)
        self.processes.append(process)
        return process

    def spawn_ready(self, *command):
        """Start a test program, and wait for its first line."""
        process = self.spawn(*command)
        assert process.stdout.readline() == "ready\n"
        return process

    def forget_cache(self):
        shutil.rmtree(self.dir / "cache", ignore_errors=True)

    def end_processes(self):
        for process in self.processes:
            if process.returncode is None:
                os.killpg(process.pid, 9)
                process.wait()

    def start(self, *arguments, **options):
        if arguments[:1] == ("record",):
            arguments = ("record", *self.record_flags, *arguments[1:])
        return self.spawn(self.path, *arguments, **options)

    def attach(self, *arguments):
        """Start `record`, and wait until it is sampling."""
        recorder = self.start("record", *arguments)
        while "recording;" not in (line := recorder.stderr.readline()):
            assert line, "sprof ended before it attached"
        return recorder

    @staticmethod
    def finish(process, status=0, stdin=None):
        out, err = process.communicate(stdin, timeout=HANG)
        assert process.returncode == status, err
        return subprocess.CompletedProcess(process.args, status, out, err)

    def run(self, *arguments, status=0, stdin=None, **options):
        return self.finish(self.start(*arguments, **options), status, stdin)

    def shell(self, script):
        """Run commands that prepare a test, and return their output."""
        return self.finish(self.spawn("sh", "-ec", script)).stdout

    def record(self, *command, flags=()):
        return self.run("record", *flags, "--", *command)

    def folded(self, *arguments):
        return Folded(self.run("report", "--folded", *arguments).stdout)

    def profile(self, *command, flags=()):
        """The user-space stacks of a command."""
        self.record(*command, flags=["--no-kernel", *flags])
        return self.folded()

    def busy_profile(self, *command):
        """The same, checked against the user time that the command's parent was told of."""
        timed = self.record("bash", "-c", '"$@" && times', "bash", *command, flags=["--no-kernel"])
        minutes, seconds = re.findall(r"(\d+)m([\d.,]+)s", timed.stdout)[-2]
        user_time = 60 * int(minutes) + float(seconds.replace(",", "."))
        stacks = self.folded()
        # The kernel only estimates, from its ticks, which part of the CPU time was the user's.
        assert stacks.count() > 0.5 * 999 * user_time > 0
        return stacks

    def cpu_profile(self, *command, flags=()):
        """Those stacks with all of its CPU time: on a busy machine, interrupts take a good part."""
        self.record(*command, flags=flags)
        return self.folded("--hide", KERNEL_FRAME)

    def spent(self, name, tid=None):
        return read_spent(self.times, name, tid)

    def samples_of(self, name, rel, frequency=999, tid=None):
        """Equal to a count within `rel` of the work that a target measured under that name."""
        spent = self.spent(name, tid)
        most = spent.cpu if "ptrace" in self.record_flags else spent.on_cpu
        return Between(spent.cpu * frequency * (1 - rel), most * frequency * (1 + rel))

    def info(self, *arguments):
        return json.loads(self.run("info", "--json", *arguments).stdout)

    def raw_pprof(self, name):
        """A pprof file as Go's tool lists it."""
        require("go")
        return self.shell(f"go tool pprof -raw -symbolize=none {name}")

    def chunks(self, name):
        """The inflated contents of a file's chunks, as docs/file-format.md lays them out."""
        data, at = (self.dir / name).read_bytes(), 24
        while at < len(data):
            size, = struct.unpack_from("<I", data, at + 4)
            yield zlib.decompress(data[at + 28:at + 28 + size])
            at += 28 + size

    def record_kinds(self, name):
        for chunk in self.chunks(name):
            rest = iter(chunk)
            for kind in rest:
                yield kind
                size, shift = 0, 0
                while (byte := next(rest)) > 127:
                    size, shift = size | (byte & 127) << shift, shift + 7
                for _ in range(size | byte << shift):
                    next(rest)


def percent(share):
    """Equal to that share as it is shown, to one decimal place."""
    return pytest.approx(100 * share, abs=0.051)


def share_of_line(sprof, text):
    """The share of the samples in or under the line of phases.c that has this text."""
    lines = (PROGRAMS / "phases.c").read_text().splitlines()
    [number] = (number for number, line in enumerate(lines, 1) if text in line)
    return sprof.folded("--lines").share(rf" \(phases\.c:{number}\)")


def json_report(sprof, *arguments):
    return json.loads(sprof.run("report", "--json", *arguments).stdout)


def describe(sprof, name):
    (sprof.dir / f"{name}.made").write_text(sprof.run("--describe", name).stdout)
    return f"./{name}.made"


def crowd(sprof):
    """Puts sprof and its target on one CPU, with two programs that want all of it."""
    pinned = sprof.under("taskset", "-c", min(os.sched_getaffinity(0)))
    for _ in range(2):
        pinned.spawn("sh", "-c", "while :; do :; done")
    return pinned
