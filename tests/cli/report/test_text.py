"""The text, JSON and folded reports."""
import os
import re

import pytest

from harness import Folded, json_report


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


def periods(sprof, rows, field="total"):
    period = sprof.info()["period"]
    return {row["name"]: row[field] / period for row in rows}


def test_callers_and_callees(phases):
    stacks = phases.folded()
    direct, by_proxy = stacks.count("main;changing"), stacks.count("by_proxy;changing")
    assert direct > by_proxy > 0
    both = json_report(phases, "--callers", "changing", "--callees", "by_proxy")
    assert periods(phases, both["callers"]) == {"main": direct, "by_proxy": by_proxy}
    assert periods(phases, both["callees"]) == {"changing": by_proxy}
    assert both["callers_of"]["self"] == stacks.count(";changing$") * phases.info()["period"]
    text = phases.run("report", "--callers", "changing").stdout
    assert re.search(r"Callers of changing .*\n.*Caller\n.* main\n.* by_proxy\n$", text)


def test_rows(phases):
    stacks = phases.folded()
    assert periods(phases, json_report(phases, "--top", 2)["rows"], "self") == {
        name: stacks.count(f";{name}$") for name in ("changing", "steady")}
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
