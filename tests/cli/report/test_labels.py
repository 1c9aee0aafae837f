"""--group-by label:KEY and --by label:KEY."""
import json

import pytest

from recordings import COUNTER, Sample, of_events

SOURCES = [(COUNTER, "syscalls:sys_enter_*", 0, 1), (COUNTER, "page-faults", 0, 1)]
SAMPLES = [Sample(0, 1, "main", {"event": "read", "fd": 3}),
           Sample(0, 2, "main", {"event": "write", "fd": 3}, tid=8),
           Sample(0, 4, "main", {"event": "write", "fd": -100}), Sample(1, 8, "main")]


@pytest.fixture
def labelled(sprof):
    (sprof.dir / "sprof.data").write_bytes(of_events(SOURCES, SAMPLES))
    return sprof


def roots(sprof, *arguments):
    return {stack.split(";")[0]: count for stack, count in sprof.folded(*arguments).items()}


@pytest.mark.parametrize("file", ["sprof.data", "a.packed", "a.pb.gz"])
def test_stacks_begin_with_the_label(labelled, file):
    if file != "sprof.data":
        labelled.run("convert", "-o", file)
    assert roots(labelled, "--group-by", "label:fd", file) == {"fd=3": 3, "fd=-100": 4}
    assert roots(labelled, "--group-by", "label:event", file) == {"event=read": 1, "event=write": 6}
    assert roots(labelled, "--group-by", "label:fd", "--value", "page-faults", file) == {
        "[no fd]": 8}


def test_a_row_for_each_value(labelled):
    table = labelled.run("report", "--by", "label:fd").stdout.split("\n\n")[1]
    assert [" ".join(line.split()) for line in table.splitlines()] == [
        "syscalls:sys_enter_* page-faults Label", "57.1% 4 0 fd=-100", "42.9% 3 0 fd=3",
        "0.0% 0 8 [no fd]"]
    rows = json.loads(labelled.run("report", "--json", "--by", "label:fd", "--thread", 8).stdout)
    assert [(row["name"], row["self"]) for row in rows["rows"]] == [("fd=3", 2)]


def test_diff_matches_rows_by_label(labelled):
    (labelled.dir / "after").write_bytes(of_events(SOURCES, SAMPLES[2:] * 5))
    shown = labelled.run("diff", "--json", "--by", "label:fd", "sprof.data", "after").stdout
    assert {row["name"]: (row["self"]["before"], row["self"]["after"])
            for row in json.loads(shown)["rows"]} == {"fd=3": (3, 0), "fd=-100": (4, 20)}


@pytest.mark.parametrize("option", ["--by", "--group-by"])
def test_mistakes(labelled, option):
    said = labelled.run("report", option, "label:size", status=1).stderr
    assert "no sample has the label 'size'; they have event, fd" in said
    assert "needs its key" in labelled.run("report", option, "label:", status=2).stderr
    assert "|label:KEY" in labelled.run("report", option, "fd", status=2).stderr
    (labelled.dir / "plain").write_bytes(of_events(SOURCES, SAMPLES[3:]))
    assert "or any other" in labelled.run("report", option, "label:fd", "plain", status=1).stderr
