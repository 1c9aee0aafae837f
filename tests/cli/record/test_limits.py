"""Recording on a machine that lacks something: room, descriptors, CPUs or a reader."""
import errno
import os
import re

import pytest

from harness import PROGRAMS, require_root, wait_for_cpu
from machine import MACHINE, denials


def works(sprof, program, *flags):
    said = sprof.record(program("phases"), 100, 100, flags=flags).stderr
    assert sprof.folded().count("main;steady") == sprof.samples_of("steady", 0.3)
    return said


@pytest.mark.parametrize("mount", ["-o ro", "-o size=64k"])
def test_a_read_only_or_full_cache_only_costs_the_copies(sprof, program, mount):
    require_root()
    (sprof.dir / "cache").mkdir(exist_ok=True)
    script = f'mount -t tmpfs {mount},mode=700 none cache && exec "$@"'
    said = works(sprof.under("unshare", "-m", "sh", "-c", script, "sh"), program)
    assert re.search("no copy of .* was kept.*(nearly full|no cache folder)", said)


def test_any_limit_on_descriptors_works_or_is_named(sprof, program, sampler):
    outcomes = set()
    for limit in [*range(6, 30), 40 + 8 * os.cpu_count()]:
        limited = sprof.under("prlimit", f"--nofile={limit}")
        process = limited.start("record", program("spin"), 20)
        said = process.communicate()[1]
        outcomes.add(process.returncode)
        assert process.returncode == 0 or re.search("descriptors|Too many open files", said), said
    assert outcomes == {0, 125}


def test_a_closed_pipe_stops_the_recording_and_spares_the_command(sprof, program):
    recorder = sprof.start("record", "-o", "-", "sh", "-c", f"{program('spin')} 900; touch done")
    recorder.stdout.close()
    assert "Broken pipe" in recorder.stderr.read()
    assert recorder.wait() == 125 and (sprof.dir / "done").exists()


def test_confined_to_another_cpu_than_the_target(sprof, program, sampler):
    """The readers cannot be pinned, as in a cpuset; seccomp stands in for one."""
    cpus = sorted(os.sched_getaffinity(0))
    target = sprof.spawn("taskset", "-c", cpus[-1], program("spin"), 600000)
    wait_for_cpu(target.pid, 0.02)
    confined = sprof.under("taskset", "-c", cpus[0], program("deny"),
                           denials(sched_setaffinity=errno.EINVAL))
    recorder = confined.attach("-p", target.pid)
    wait_for_cpu(target.pid, 0.3)
    recorder.terminate()
    sprof.finish(recorder)
    stacks = sprof.folded()
    assert stacks.count() > 200 and stacks.share("^_start;.*;main") > 0.95


def test_a_32_bit_target_is_clearly_declined(sprof, sampler):
    sprof.shell(f"{MACHINE.compiler_32} -nostdlib -static {PROGRAMS}/spin32.S -o spin32")
    try:
        sprof.shell("./spin32")
    except AssertionError:
        pytest.skip("this kernel runs no 32-bit programs")
    sprof.record("./spin32")
    assert "32-bit" in sprof.run("report").stdout
    assert sprof.folded().share(r"^\[truncated\]") > 0.9
