"""The terminal UI, driven in tmux."""
import os
import re
import signal

import pytest

from harness import TESTS, percent, share_of_line
from machine import MACHINE


@pytest.fixture
def phases(phases, terminal):
    """A terminal in the folder of that recording."""
    return terminal


def test_from_the_first_screen_to_the_hot_line(sprof, phases):
    phases.start("report")
    shown = phases.shows(r"not sampled\n(?:.*\n)+? +([\d.]+)% .*█.* changing +phases$")
    assert float(shown[1]) == percent(sprof.folded().share(";changing$"))
    phases.send("Enter")
    phases.shows(r"Called by\n.* by_proxy .*\n.* main .*\nFunction\n.* changing ")
    phases.send("Up", "Up", "Enter")
    phases.shows(r"Function\n.* by_proxy .*\nCalls\n.* changing ")
    phases.send("Escape")
    phases.shows(r"Function\n.* changing ")
    phases.send("Down", "Down", "s")
    shown = phases.shows(r"\x1b\[7m +([\d.]+)% .* the hot line", "-e")
    assert float(shown[1]) == percent(share_of_line(sprof, "the hot line"))
    phases.send("a")
    phases.shows(r"[┌└]─*>.*\n(.*\n)*.*" + MACHINE.multiply)
    phases.send("q")
    phases.check_restored(0)


def test_resize_and_mouse(phases):
    phases.start("report")
    phases.shows("q quit")
    phases.tmux("resize-window", "-x", 140, "-y", 40)
    phases.shows(r"^.{137}cpu\n(.*\n){38}.*q quit")
    phases.tmux("resize-window", "-x", 20, "-y", 4)
    phases.shows(r"\A.*Functions")
    phases.tmux("resize-window", "-x", 80, "-y", 24)
    phases.shows(r"(.*\n){23}.*q quit")
    wants_sgr = phases.tmux("display", "-p", "#{mouse_sgr_flag}") == "1\n"
    click = "\x1b[<0;36;1M\x1b[<0;36;1m" if wants_sgr else "\x1b[M D!\x1b[M#D!"
    phases.tmux("send-keys", "-l", click)
    phases.shows(r"\[4 Flame\](.*\n)+▏all")


def test_empty_profile(sprof, terminal):
    sprof.record("true", flags=["--paused"])
    terminal.start("report")
    terminal.shows("No samples")
    for key in "1234567":
        terminal.send(key, "Enter", "Down", "e")
        terminal.shows(rf"\[{key} |\[2 ")
        terminal.shows("No samples")
    terminal.send("q")
    terminal.check_restored(0)


def test_an_arrow_typed_before_the_screen_opens_is_no_escape(phases):
    phases.start("report", prefix="read;")
    phases.send("Enter", "Down", "3")
    phases.shows(r"\[3 Tree")


def test_3000_frames(sprof, program, terminal):
    sprof.profile(program("deep"), 3000)
    terminal.start("report")
    terminal.send("3", "e")
    terminal.shows(r"Top-down, depth 30\d\d\n(.*\n)+.* leaf$")
    terminal.send("z", "g", "e")
    terminal.shows(r"recursion folded, depth \d\n(.*\n)+.* descend\n.* leaf$")
    terminal.send("z", "4", "/", "leaf", "Enter")
    terminal.shows(r"▏descend.*\n▏leaf")


def test_2000_character_name_with_controls(sprof, program, terminal):
    name = "start\x1b[2J日本" + "x" * 1984 + "end"
    sprof.finish(sprof.spawn("objcopy", "--strip-debug", "--redefine-sym", f"leaf={name}",
                             program("spin"), "run"))
    sprof.profile("./run", 100)
    terminal.start("report")
    terminal.shows(r"start\\x1b\[2J日本x+… run$")
    terminal.send("Enter", "G")
    terminal.shows(r"xend$")


def test_plain_terminal(phases):
    phases.start("report", prefix="NO_COLOR=1 LC_ALL=C")
    phases.shows("### .* changing")
    phases.send("4")
    phases.shows(r"\|all", "-e")
    assert phases.screen.isascii() and not re.search(r"\x1b\[[\d;]*[34][0-8][;m]", phases.screen)


def test_dumb_terminal_gets_text(phases):
    phases.start("report", prefix="TERM=dumb")
    phases.shows(r"Module +Function\n.* changing$")


def test_suspend_and_signals_restore_the_terminal(phases):
    phases.start("report")
    phases.shows("q quit")
    phases.send("C-z")
    phases.check_restored(148)
    phases.send("fg", "Enter")
    phases.shows("q quit")
    os.kill(phases.program_pid(), signal.SIGTERM)
    phases.check_restored(143)


def test_loading_shows_progress_and_can_be_cancelled(sprof, terminal):
    os.mkfifo(sprof.dir / "slow")
    terminal.start("report", "slow")
    terminal.shows("Loading: unwinding")
    terminal.send("q")
    terminal.check_restored(0)


def test_wall_values_and_threads(terminal):
    terminal.start("report", TESTS / "data/version-1.packed")
    terminal.shows(r"wall$\n(.*\n)+.*\[blocked\]")
    terminal.send("v")
    terminal.shows(r"cpu$\n(.*\n)+.*█.* compute")
    terminal.send("v", "t", "Down", "Down", "Space")
    terminal.shows("Filtered to 999 ms .* 1 thread")


def test_diff(sprof, program, terminal):
    for first in (400, 100):
        sprof.profile(program("phases"), first, 100)
    terminal.start("diff", "sprof.data.old", "sprof.data")
    terminal.shows(r"^Total: .* before.*\n.*\n +-\d{3}\.\d ms .* changing$")
