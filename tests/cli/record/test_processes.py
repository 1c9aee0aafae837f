"""What is recorded of each process: its command line, parent, start, cgroup and CPUs."""
import os
import time
from pathlib import Path

import pytest

from harness import FOREVER, json_report, require, stat_fields, wait_for, wait_for_cpu


def processes(sprof, *arguments):
    return json_report(sprof, "--by", "process", *arguments)["rows"]


def test_the_dearest_file_of_a_build_is_first(sprof, program, sampler):
    require("make")
    flags = "-quiet -D_GNU_SOURCE -mtune=generic -fasynchronous-unwind-tables"
    (sprof.dir / "Makefile").write_text(
        "all: lexer regex\nlexer: MS = 250\nregex: MS = 600\n"
        f"lexer regex:\n\t{program('spin')} $(MS) 0 {flags} src/$@.cpp -o /tmp/cc$@1.s\n")
    sprof.record("make", "-sj2", flags=["--no-kernel"])
    regex, lexer, *_ = processes(sprof)
    assert (regex["name"], lexer["name"]) == ("spin ... regex.cpp", "spin ... lexer.cpp")
    assert regex["command_line"] == (
        f"{program('spin')} 600 0 {flags} src/regex.cpp -o /tmp/ccregex1.s")
    assert regex["parent_pid"] == lexer["parent_pid"] not in (None, os.getpid())
    assert regex["ended"] and regex["wall_seconds"] > 0.5 and regex["start_seconds"] > 0
    own_cgroups = Path("/proc/self/cgroup").read_text().splitlines()
    assert regex["cgroup"] in [line.split(":", 2)[2] for line in own_cgroups]


def test_each_program_of_a_process_has_its_own_line(sprof, sampler):
    loop = "i=0; while [ $i -lt 150000 ]; do i=$((i + 1)); done"
    (sprof.dir / "job").write_text(f'{loop}; [ "$1" = second ] || exec sh job second\n')
    sprof.record("sh", "job", "first", flags=["--no-kernel"])
    first, second = sorted(processes(sprof), key=lambda row: row["start_seconds"])
    assert (first["name"], second["name"]) == ("sh job first", "sh job second")
    assert first["pid"] == second["pid"]
    assert first["start_seconds"] + first["wall_seconds"] == pytest.approx(second["start_seconds"])


def test_a_process_that_was_there_has_its_true_start(sprof, program, sampler):
    before = time.monotonic()
    target = sprof.spawn_ready(program("spin"), FOREVER, 0, "\x1b[2J" + "x" * 9000 + "end")
    after = time.monotonic()
    wait_for_cpu(target.pid, 0.2)
    least_age = time.monotonic() - after
    recorder = sprof.attach("--no-kernel", "-p", target.pid)
    most_age = time.monotonic() - before
    wait_for_cpu(target.pid, 0.1)
    recorder.terminate()
    recorder.wait()
    [row] = processes(sprof)
    assert least_age - 0.011 < -row["start_seconds"] < most_age and not row["ended"]
    assert row["parent_pid"] == int(stat_fields(target.pid)[1])
    line = row["command_line"]
    assert len(line) <= 4096 and line.startswith(f"{program('spin')} {FOREVER} 0 \x1b[2Jxx")
    assert line.endswith("xxend") and "x ... x" in line
    text = sprof.run("report", "--by", "process").stdout
    assert "\x1b" not in text and max(map(len, text.splitlines())) < 250


def test_a_child_inherits_its_line_until_it_sets_a_title(sprof, program, sampler):
    command = f"{program('retitle')} {'-' * 30}"
    agent = sprof.start("agent", "--sampler", sampler, "--no-kernel", "--window", "100ms", "--",
                        *command.split())

    def shows(line):
        return any((sprof.dir / "sprof.d").glob("*.packed")) and [
            row for row in processes(sprof, "sprof.d")
            if row["command_line"] == line and row["parent_pid"] not in (agent.pid, None)]

    [child] = wait_for(lambda: shows(command), "the inherited command line")
    agent.stdin.write("worker: busy\n")
    agent.stdin.flush()
    [worker] = wait_for(lambda: shows("worker: busy"), "the title")
    sprof.finish(agent)
    assert (worker["pid"], worker["start_seconds"]) == (child["pid"], child["start_seconds"])
    assert [row["pid"] for row in processes(sprof, "sprof.d")].count(child["pid"]) == 1


@pytest.mark.parametrize("attaches", [False, True])
def test_no_command_lines_keeps_arguments_out_of_the_file(sprof, program, attaches):
    command = [program("spin"), FOREVER if attaches else 50, 0, "hunter2"]
    if attaches:
        target = sprof.spawn_ready(*command)
        recorder = sprof.attach("--no-command-lines", "-p", target.pid)
        wait_for_cpu(target.pid, 0.05)
        recorder.terminate()
        recorder.wait()
    else:
        sprof.record(*command, flags=["--no-command-lines"])
    assert b"hunter2" not in b"".join(sprof.chunks("sprof.data"))
    assert sprof.info()["command"].endswith("spin")
    row = processes(sprof)[0]
    assert (row["name"], row["command_line"]) == ("spin", None) and row["cgroup"]


def test_samples_know_their_cpu(sprof, program):
    require("taskset")
    cpus = sorted(os.sched_getaffinity(0))
    script = (f"taskset -c {cpus[0]} {program('spin')} 100; "
              f"taskset -c {cpus[-1]} {program('phases')} 50 50")
    sprof.record("sh", "-c", script, flags=["--sampler", "perf", "--no-kernel"])
    stacks = sprof.folded("--group-by", "cpu")
    assert stacks.count(f"^CPU {cpus[0]};.*;leaf") == stacks.count(";leaf") > 0
    assert stacks.count(f"^CPU {cpus[-1]};.*;steady") == stacks.count(";steady") > 0
