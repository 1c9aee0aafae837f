"""Where output goes, and what happens when it cannot."""
import json
import os

import pytest

from harness import PROGRAMS, TESTS, json_report


def test_output_never_replaces_an_input(recorded):
    before = (recorded.dir / "sprof.data").read_bytes()
    refused = recorded.run("convert", "--pprof", "-o", "./sprof.data", status=1)
    assert "is an input" in refused.stderr
    assert (recorded.dir / "sprof.data").read_bytes() == before


def test_output_replaces_no_binary_or_source(sprof):
    sprof.shell(f"cp {PROGRAMS}/spin.c .; "
                f"gcc -O2 -g -I{TESTS}/cases -I{PROGRAMS} spin.c -o spin")
    sprof.profile("./spin", 50)
    for arguments in (["annotate", "leaf", "-o", "spin.c"], ["report", "-o", "spin"]):
        assert "is an input" in sprof.run(*arguments, status=1).stderr
    sprof.shell(f"cmp spin.c {PROGRAMS}/spin.c; ./spin 1")


def test_an_outputs_extension_is_honoured_or_refused(phases):
    phases.run("report", "-o", "report.json")
    assert json.loads((phases.dir / "report.json").read_text()) == json_report(phases)
    phases.run("diff", "-o", "diff.json", "sprof.data", "sprof.data")
    assert json.loads((phases.dir / "diff.json").read_text())["total"]["change"] == 0
    refused = phases.run("diff", "-o", "diff.folded", "sprof.data", "sprof.data", status=2)
    assert ".svg" in refused.stderr and not (phases.dir / "diff.folded").exists()


@pytest.mark.parametrize("arguments", [["report"], ["report", "--folded"], ["info"]])
def test_closed_pipe_is_quiet(recorded, arguments):
    reader, writer = os.pipe()
    os.close(reader)
    assert recorded.run(*arguments, stdout=writer).stderr == ""
    os.close(writer)


def test_full_output_is_a_failure(recorded):
    with open("/dev/full", "w") as full:
        assert "No space left" in recorded.run("report", stdout=full, status=1).stderr
