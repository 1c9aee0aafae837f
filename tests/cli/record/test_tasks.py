"""--wall --tasks: asyncio's tasks, greenlets and goroutines, each charged to its own stack."""
import os
import signal
import time
from pathlib import Path

import pytest

from harness import TESTS, matrix, require, wait_for_cpu
from interpreters import OWN, bare, every, others

TASKS = TESTS / "targets/tasks"
PYTHON = OWN["python"]
LOOPS = [*(pytest.param(*each.values, "asyncio", id=each.id) for each in every("python")),
         matrix(PYTHON, "uvloop", id="uvloop")]
GEVENTS = [pytest.param(path, id=path.parts[-3])
           for path in [Path(PYTHON), *others("gevent", "python")]]
GOS = [
    pytest.param("go", "", id="plain"),
    pytest.param("go", "-ldflags='-s -w'", id="stripped"),
    *(pytest.param(path, "-buildmode=pie -ldflags='-s -w'", id="newest") for path in others("go"))]


def watch(sprof, pid, wait, *flags):
    recorder = sprof.attach("--wall", *flags, "-p", pid)
    wait()
    recorder.send_signal(signal.SIGINT)
    sprof.finish(recorder)


def watch_tasks(sprof, pid, seconds=0.1):
    watch(sprof, pid, lambda: time.sleep(seconds), "--tasks")


def serve(sprof, *command):
    """Records a server under load. A wait lasts longer on a busy machine, so clients are few."""
    server = sprof.spawn(*command)
    client = sprof.spawn_ready(PYTHON, TASKS / "client.py", server.stdout.readline().strip(), 12)
    split, sums = pytest.approx([0.6, 0.3, 0.1], abs=0.05), [0, 0, 0]
    # A stall puts the clients in step, and one short recording is then too few independent looks.
    for _ in range(10):
        watch_tasks(sprof, server.pid, 1.5)
        stacks = bare(sprof.folded())
        sums = [before + stacks.count(rf"[;.]{name};.*\[blocked\]")
                for before, name in zip(sums, ("sixty", "thirty", "ten"))]
        shares = [count / max(sum(sums), 1) for count in sums]
        if shares == split:
            break
    os.killpg(client.pid, signal.SIGKILL)
    assert shares == split
    return stacks


@pytest.mark.parametrize("python, loop", LOOPS)
def test_a_task_that_awaits_others_is_their_caller(sprof, python, loop):
    target = sprof.spawn_ready(python, TASKS / "shapes.py", loop)
    watch_tasks(sprof, target.pid)
    stacks = bare(sprof.folded("--hide", "TaskGroup|^_?wait(_for)?$"))
    tasks = {stack.removesuffix(";[blocked];"): count / stacks["alone;[blocked];"]
             for stack, count in stacks.items() if not stack.startswith(("_start", "[not sampled"))}
    has_groups = "groups" in "".join(
        tasks) or "3.9" not in str(python) and "3.10" not in str(python)
    assert tasks == pytest.approx(
        {"alone": 1, "awaits;gathers;nap;sleep": 3, "iterates;items;Queue.get": 1,
         "main;Event.wait": 1, "shields;nap;sleep": 1, "times_out;nap;sleep": 1,
         "waits;nap;sleep": 2, **({"groups;nap;sleep": 2} if has_groups else {})}, abs=0.1)
    assert stacks["alone;[blocked];"] == pytest.approx(stacks.count("^_start"), rel=0.2, abs=50)


@pytest.mark.parametrize("python", every("python"))
def test_tasks_belong_to_the_thread_of_their_loop_and_have_names(sprof, python):
    target = sprof.spawn_ready(python, TASKS / "shapes.py", "thread")
    watch_tasks(sprof, target.pid)
    stacks = bare(sprof.folded("--thread", "looper", "--group-by", "task"))
    assert stacks.count("^the loner;alone;") > 0 and stacks.count("^nap;awaits;gathers;nap;") > 0
    assert stacks.count(r"^\[no task\];") == stacks.count("run_forever|not sampled")


@pytest.mark.parametrize("python, loop", LOOPS)
def test_ready_tasks_blame_the_code_that_keeps_the_loop(sprof, python, loop):
    target = sprof.spawn_ready(python, TASKS / "hog.py", loop)
    watch(sprof, target.pid, lambda: wait_for_cpu(target.pid, 0.3), "--tasks")
    running = bare(sprof.folded("--value", "cpu", "--frames", "script", "--group-by", "task"))
    assert running.count("^the hog;<module>;.*;main;handler;hog;crunch;") \
        >= 0.9 * running.count("crunch") > 0
    stacks = bare(sprof.folded())
    assert stacks.count("^main") == 0
    for task in ("polite", "ticker"):
        assert stacks.count(rf"^{task};.*\[runnable\]") == stacks.count(f"^{task};") > 0
    blamed = bare(sprof.folded("--blame"))
    assert blamed.count(r"^ticker;sleep;\[event loop\];\[thread MainThread\];.*;hog;crunch;") \
        >= 0.5 * blamed.count("^ticker;")
    assert blamed.count() == pytest.approx(stacks.count(), rel=0.01)
    assert "event loop  in ticker (hog.py) (tasks)  for MainThread" in sprof.run("report").stdout


@pytest.mark.matrix
@pytest.mark.parametrize("loop", ["asyncio", "uvloop"])
def test_aiohttp(sprof, sampler, loop):
    stacks = serve(sprof.unprivileged(), PYTHON, TASKS / "aiohttp_server.py", loop)
    # The rest of that handler's time is its wait for the loop, which grows on a busy machine.
    gathered = stacks.count(r"^RequestHandler\.start;.*;ten;sleep;")
    assert gathered >= 0.9 * stacks.count("(^|;ten;)sleep;")
    assert gathered > stacks.count(";ten;") / 2
    first_screen = sprof.run("report").stdout
    assert "await sleep  in sixty (aiohttp_server.py) (tasks)" in first_screen
    assert "idle in 1 thread" in first_screen and "events  in" not in first_screen


@pytest.mark.matrix
@pytest.mark.parametrize("python", GEVENTS)
def test_gevent(sprof, python):
    stacks = serve(sprof, python, TASKS / "gevent_server.py")
    assert stacks.count(r"^\[truncated\]") <= 0.01 * stacks.count()
    assert stacks.count(r"^Hub\.run;") == 0
    assert bare(sprof.folded("--group-by", "task")).count(
        r"^_handle_and_close_when_done;.*;application;sixty;") == pytest.approx(
            stacks.count(";sixty;"), rel=0.02)


@pytest.mark.parametrize("python", others("greenlet", "python"))
def test_greenlets_of_version_1(sprof, python):
    script = ("import greenlet, time\n"
              "def inner(): greenlet.getcurrent().parent.switch()\n"
              "def outer(): inner()\n"
              "kept = greenlet.greenlet(outer); kept.switch(); print('ready', flush=True)\n"
              "time.sleep(1000)")
    watch_tasks(sprof, sprof.spawn_ready(python, "-c", script).pid)
    assert sprof.folded().count(r"^outer \(<string>\);inner \(<string>\);\[blocked\]$") > 0


@pytest.mark.matrix
@pytest.mark.parametrize("go, flags", GOS)
def test_go(sprof, go, flags):
    require("go")
    sprof.shell(f"env -u XDG_CACHE_HOME {go} build {flags} -o server {TASKS}/server.go")
    stacks = serve(sprof, "./server")
    for handler, reason in [("sixty", "sleep"), ("thirty", "chan receive"), ("ten", "select")]:
        assert stacks.count(rf"^runtime\.goexit;.*;main\.{handler};.*;\[{reason}\];\[blocked\]") \
            >= 0.99 * stacks.count(rf";main\.{handler};.*\[blocked\]")
    assert stacks.count(r"Accept;.*;\[IO wait\]") > 0 and stacks.count("bgsweep.*blocked") == 0
    assert sprof.folded("--blame").count(r"\[sleep\];\[sleep\]") == 0
    assert sprof.folded("--group-by", "task").count(r"^runtime\.main;.*Accept") > 0


def test_a_stretch_of_time_keeps_its_part_of_every_task(sprof):
    target = sprof.spawn_ready(PYTHON, TASKS / "shapes.py")
    watch_tasks(sprof, target.pid, 0.5)
    stacks = bare(sprof.folded("--time", "200ms,300ms"))
    assert stacks.count(";gathers;") == pytest.approx(3 * stacks.count("^alone;"), abs=3)
    assert stacks.count("^alone;") == pytest.approx(100, abs=2)
    assert sprof.folded("--critical-path").count("^alone") == 0


@pytest.mark.parametrize("command", [[TASKS / "shapes.py"], matrix([TASKS / "shapes.py", "uvloop"]),
                                     matrix([TASKS / "gevent_server.py"])],
                         ids=["asyncio", "uv", "gevent"])
def test_an_idle_loop_suggests_it(sprof, command):
    target = sprof.spawn(PYTHON, *command)
    target.stdout.readline()
    watch(sprof, target.pid, lambda: time.sleep(0.3))
    assert "record with --wall --tasks" in sprof.run("report").stdout


def test_a_plain_sleep_does_not(sprof):
    sprof.record(PYTHON, "-c", "import asyncio, time; time.sleep(0.3)", flags=["--wall"])
    assert "--tasks" not in sprof.run("report").stdout


def test_many_tasks_lower_the_rate_and_keep_their_time(sprof):
    script = ("import asyncio\n"
              "async def main():\n"
              "    kept = [asyncio.create_task(asyncio.sleep(1e4)) for _ in range(40000)]\n"
              "    await asyncio.sleep(0); print('ready', flush=True); await asyncio.sleep(1e4)\n"
              "asyncio.run(main())")
    watch_tasks(sprof, sprof.spawn_ready(PYTHON, "-c", script).pid, 1.5)
    stacks = bare(sprof.folded())
    assert stacks.count("^sleep;") == pytest.approx(40000 * stacks.count("^main"), rel=0.01)
    assert "with 40,001 tasks, sprof looked at them only every" in sprof.run("report").stdout


def test_it_needs_wall(sprof):
    assert "needs --wall" in sprof.run("record", "--tasks", "--", "true", status=125).stderr
