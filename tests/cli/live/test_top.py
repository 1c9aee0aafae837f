"""`top`, driven in tmux."""
import os

import pytest

from harness import Folded, stat_fields

TWO_PHASES = """import os
def spin():
    for _ in range(10000): pass
def first(): spin()
def second(): spin()
def third(): spin()
while not os.path.exists("go-on"): first(); first(); first(); second()
while True: second(); third(); third(); third()
"""


def test_top_refreshes_and_keeps_its_place(sprof, terminal):
    (sprof.dir / "app.py").write_text(TWO_PHASES)
    terminal.start("top", "--window", "2s", "--frames", "script", "--", "/usr/bin/python3",
                   "app.py", tall=True)
    terminal.shows(r"Live: the last 2.*\n(.*\n)*.* spin \(app.py\)")
    terminal.shows(r"2\.00 s of wall(.*\n)*.* second \(app.py\)")
    terminal.send("3", "/", "^second", "Enter", "Enter")
    terminal.shows(r"[▾-] second \(app.py\)\n.* spin \(app.py\)")
    (sprof.dir / "go-on").touch()
    terminal.shows(r"third \(app.py\)\n.*[▾-] second \(app.py\)\n.* spin \(app.py\)")
    terminal.send("c")
    terminal.shows(r"^Function\n.* second \(app.py\)")
    terminal.send("Escape", "1")
    terminal.shows(r"\A(?![\s\S]*first)[\s\S]*third")

    terminal.send("p", "f", "third", "Enter", "w")
    frozen = terminal.shows(r"Frozen.*\nFiltered to ([\d.]+) (m?s)(.*\n)*Saved sprof-top-1.packed")
    saved = Folded(sprof.run("report", "--folded", "sprof-top-1.packed").stdout)
    assert saved.share("third") == 1
    assert saved.count() / 999 == pytest.approx(
        float(frozen[1]) / (1000 if frozen[2] == "ms" else 1), rel=0.02
    )
    terminal.send("x", "Rp")  # a reset thaws; freezing again holds the short window still
    terminal.shows(r"(\d+ ms|0 s|1\.\d+ s) of wall time(.*\n)*Frozen")
    terminal.send("p")
    terminal.shows(r"2\.00 s of wall time(.*\n)*Live")
    top = terminal.program_pid()
    command = int(open(f"/proc/{top}/task/{top}/children").read())
    terminal.send("q")
    terminal.check_restored(0)
    assert not os.path.exists(f"/proc/{command}")


def test_top_leaves_an_attached_target_alone(sprof, program, terminal):
    target = sprof.spawn(program("spin"), 600000)
    terminal.start("top", "--sampler", "ptrace", "-p", target.pid)
    terminal.shows("leaf")
    terminal.send("C-z")
    terminal.shows("Stopped")
    assert stat_fields(target.pid)[0] == "R"
    terminal.send("clear; fg", "Enter")
    terminal.shows("Live.*\n(.*\n)*.*leaf")
    terminal.send("C-c")
    terminal.check_restored(0)
    assert target.poll() is None
    assert "needs a terminal" in sprof.run("top", "-p", target.pid, status=2).stderr
