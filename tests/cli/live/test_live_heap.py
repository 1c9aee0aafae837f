"""--heap in the live commands."""
import re

import pytest

from harness import require, wait_for
from interpreters import OWN
from test_serve import Server

KEPT = 30_000_000
FILL = f"import os, time\ndef fill(): return bytearray({KEPT})\nkept = fill()\n"
KEEPER = [OWN["python"], "-c", FILL + "while not os.path.exists('end'): time.sleep(0.02)"]


def test_pyroscope_gets_memory_profiles(sprof, server):
    def holding():
        return [push for push in server.pushes if push.totals.get("inuse_space", 0) >= KEPT]

    server.start()
    agent = sprof.start("agent", "--heap", "--window", "200ms", "--pyroscope", server.url,
                        "--service", "shop", "--", *KEEPER)
    wait_for(lambda: len(holding()) >= 3, "three windows")
    (sprof.dir / "end").touch()
    sprof.finish(agent)
    for push in holding():
        assert push.labels["__name__"] == "memory" and push.labels["__delta__"] == "false"
        assert push.types == ["alloc_objects", "alloc_space", "inuse_objects", "inuse_space"]
        assert push.totals["inuse_space"] == pytest.approx(KEPT, rel=0.2)
    assert sum(push.totals["alloc_space"] >= KEPT for push in holding()) == 1


def test_go_tool_pprof_pulls_the_heap(sprof):
    require("go")
    server = Server(sprof, "--heap", "--token", "", "--", *KEEPER)
    pull = f"no_proxy=127.0.0.1 PPROF_TMPDIR=. go tool pprof -top -cum {server.page}debug/pprof/"
    wait_for(lambda: re.search("% +fill", sprof.shell(pull + "heap 2>&1 || true")), "the block")
    assert re.search(r"Type: inuse_space\n(.*\n)*.* 28\.\d+MB .* fill", sprof.shell(pull + "heap"))
    (sprof.dir / "end").touch()
    server.process.terminate()
    server.process.wait()


def test_a_profile_without_a_heap_says_so(sprof, program):
    sprof.record(program("spin"), 20)
    reply = Server(sprof, "sprof.data").get("debug/pprof/heap")
    assert reply.status == 404 and b"--heap" in reply.body


def test_top_keeps_blocks_that_are_older_than_its_window(sprof, terminal):
    (sprof.dir / "app.py").write_text(
        FILL + "time.sleep(2)\ndef later(): return bytearray(10 ** 7)\n"
        "more = later()\ntime.sleep(600)")
    terminal.start("top", "--heap", "--window", "1s", "--frames", "script", "--", OWN["python"],
                   "app.py")
    terminal.shows(r"30\.\d MB +fill \(app.py\).*\n.*10\.\d MB +later \(app.py\)")
