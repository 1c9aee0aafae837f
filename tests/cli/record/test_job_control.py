"""A launched command stops, goes on and is rid of its orphans as it would without sprof."""
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness import matrix, require_root, stat_fields, wait_for, wait_for_line

# Stop signals work only in a process group that has a parent in its session. This parent prints
# the job's ID, and then the signal of each stop, and the exit status.
SHELL = """
import os, signal, sys
job = os.fork()
if not job:
    os.setpgid(0, 0)
    for number in signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU:
        signal.signal(number, signal.SIG_DFL)
    os.write(1, b"%d\\n" % os.getpid())
    os.execv(sys.argv[1], sys.argv[1:])
while os.WIFSTOPPED(status := os.waitpid(job, os.WUNTRACED)[1]):
    os.write(1, b"stopped by %d\\n" % os.WSTOPSIG(status))
print("exited with", os.WEXITSTATUS(status))
"""


class Job:
    def __init__(self, sprof, *arguments):
        self.shell = sprof.spawn(sys.executable, "-c", SHELL, sprof.path, *arguments)
        self.pid = int(self.line())

    def line(self):
        return self.shell.stdout.readline().strip()


@pytest.fixture
def job(sprof):
    jobs = []

    def start(*arguments):
        jobs.append(Job(sprof, *arguments))
        return jobs[-1]

    yield start
    for each in jobs:
        subprocess.run(["bash", "-c", f"kill -9 -- -{each.pid}"], stderr=subprocess.DEVNULL)


@pytest.mark.parametrize("name", ["TSTP", "STOP", matrix("TTOU")])
def test_sprof_stops_with_the_command(sprof, job, sampler, name):
    running = job("record", "--sampler", sampler, "sh", "-c",
                  f"kill -{name} $$; kill -{name} $$; exit 7")
    for _ in range(2):
        assert running.line() == f"stopped by {getattr(signal, 'SIG' + name):d}"
        os.killpg(running.pid, signal.SIGCONT)
    assert running.line() == "exited with 7"
    assert "Sampling was paused" in sprof.run("report").stdout


@pytest.mark.parametrize("continued", ["sprof", "command"])
def test_continuing_one_continues_the_other(job, continued):
    running = job("agent", "sh", "-c", "echo $$; kill -STOP $$; exit 7")
    command = int(running.line())
    assert running.line() == f"stopped by {signal.SIGSTOP:d}"
    os.kill(command if continued == "command" else running.pid, signal.SIGCONT)
    assert running.line() == "exited with 7"


def test_ctrl_z_is_for_the_command_to_ignore(job):
    running = job("record", "sh", "-c", "trap '' TSTP; kill -TSTP 0; sleep 0.2")
    assert running.line() == "exited with 0"


def test_without_a_shell_a_stopped_command_can_be_ended(sprof):
    recorder = sprof.start("record", "sh", "-c", "echo $$; kill -STOP $$; read line")
    command = int(recorder.stdout.readline())
    wait_for(lambda: stat_fields(command)[0] == "T", "the command to stop")
    recorder.terminate()
    recorder.wait()
    sprof.finish(recorder, status=128 + signal.SIGTERM)


def test_a_shell_gets_its_terminal_back(terminal):
    terminal.start("record", "-q", "env", "PS1=inner ", "bash", "--norc")
    terminal.shows("^inner$")
    terminal.send("suspend", "Enter")
    terminal.shows("Stopped")
    terminal.send("fg", "Enter")
    terminal.shows(r"^\$ fg\n(.*\n)+inner$")
    terminal.send("exit 7", "Enter")
    terminal.shows(r"^exit\n\$$")
    terminal.check_restored(7)


ORPHAN = "read line; pid=$(sh -c 'true & echo $!'); while kill -0 $pid; do sleep 0.01; done"


@pytest.mark.parametrize("flags", [["-d", "1ms"], ["--paused"]])
def test_orphans_are_reaped_when_nothing_is_sampled(sprof, flags):
    recorder = sprof.start("record", "--sampler=ptrace", *flags, "sh", "-c", ORPHAN)
    wait_for_line(recorder, "runs on" if "-d" in flags else "paused")
    sprof.finish(recorder, stdin="\n")


def test_orphans_are_reaped_by_a_containers_first_process(sprof):
    require_root()
    inside = sprof.under("unshare", "--pid", "--fork", "--mount-proc")
    inside.run("record", "--sampler=perf", "sh", "-c", ORPHAN, stdin="\n")


def test_witness_does_not_pass_for_sprof(sprof):
    recorder = sprof.start("record", "sh", "-c", "echo ready; read line")
    assert recorder.stdout.readline() == "ready\n"

    def lines_in_group():
        for path in Path("/proc").glob("[0-9]*"):
            try:
                if os.getpgid(int(path.name)) == recorder.pid:
                    yield (path / "cmdline").read_bytes().rstrip(b"\0")
            except OSError:
                continue

    wait_for(lambda: b"signal-witness" in lines_in_group(), "the witness to take its name")
    sprof.finish(recorder, stdin="\n")
