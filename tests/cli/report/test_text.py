"""The text, JSON and folded reports."""
import os
import re

import pytest

from harness import Folded, json_report, milliseconds, near


def test_text_is_one_screen_that_opens_with_its_quality(recorded):
    lines = recorded.run("report").stdout.splitlines()
    assert len(lines) <= 24
    assert re.search(r"of CPU time in .* of wall time; .* samples of cpu-clock at 999 Hz", lines[1])
    assert re.search(r"lost, .* truncated, .* unnamed, .* not sampled", lines[2])
    first = lines[lines.index("") + 2].split()
    assert first[-2:] == ["spin", "leaf"] and float(first[0].rstrip("%")) > 90


def test_tree_nests_callees(recorded):
    tree = recorded.run("report", "--tree").stdout
    columns = [len(re.search(rf"(?m)^(.*) {name}$", tree).group(1))
               for name in ("main", "outer", "inlined", "leaf")]
    assert [column - columns[0] for column in columns] == [0, 2, 4, 6]


def test_recursion_counts_once_in_a_total(sprof, program):
    sprof.profile(program("deep"), 30)
    row = re.search(r"(?m)^.* descend$", sprof.run("report", "--top", "0").stdout).group().split()
    assert 90 < float(row[3].rstrip("%")) <= 100
    assert "descend (30 deep)" in sprof.run("report", "--tree").stdout


def test_folded_is_sorted_and_adds_up(sprof):
    code = ("import argparse, time\n"
            "while time.process_time() < 0.2: compile(open(argparse.__file__).read(), '', 'exec')")
    sprof.record("/usr/bin/python3", "-c", code, flags=["-F", "4000"])
    text = sprof.run("report", "--folded").stdout
    assert len(text.splitlines()) > 50
    assert text.splitlines() == sorted(text.splitlines())
    assert Folded(text).count() == sprof.info()["samples"]
    assert sprof.run("convert", "--folded").stdout == text


def test_callers_and_callees(phases):
    both = json_report(phases, "--callers", "changing", "--callees", "by_proxy")
    assert milliseconds(both["callers"]) == near({"main": 300, "by_proxy": 100})
    assert milliseconds(both["callees"]) == near({"changing": 100})
    assert both["callers_of"]["self"] / 1e6 == near(400)
    text = phases.run("report", "--callers", "changing").stdout
    assert re.search(r"Callers of changing .*\n.*Caller\n.* main\n.* by_proxy\n$", text)


def test_rows(phases):
    assert milliseconds(json_report(phases, "--top", 2)["rows"], "self") == near(
        {"changing": 400, "steady": 200})
    assert json_report(phases, "--by", "module")["rows"][0]["name"] == "phases"
    assert json_report(phases, "--by", "file")["rows"][0]["name"].endswith("/phases.c")
    assert re.fullmatch(r"changing \(phases.c:\d+\)",
                        json_report(phases, "--by", "line")["rows"][0]["name"])
    tree = json_report(phases, "--tree")["tree"]
    steady = next(node for node in tree if node["name"] == "steady")
    assert tree[steady["parent"]]["name"] == "main"


@pytest.mark.parametrize("command", [["annotate"], ["report", "--callers"]])
def test_unknown_function_gets_near_matches(phases, command):
    for typed in ("chnaging", "chang"):
        done = phases.run(*command, typed, status=1)
        assert "did you mean 'changing'" in done.stderr and not done.stdout


def test_slow_load_shows_progress_on_a_terminal(recorded):
    terminal, other_end = os.openpty()
    reporter = recorded.start("report", "-", stderr=other_end, text=False)
    os.close(other_end)
    assert b"unwinding" in os.read(terminal, 200)
    out, _ = reporter.communicate((recorded.dir / "sprof.data").read_bytes())
    os.close(terminal)
    assert b"leaf" in out and b"unwinding" not in out
