"""An option that changes nothing is warned of, and no other is."""
import re

import pytest


@pytest.fixture
def warnings(sprof, program, recording):
    recording(program("spin"), 100, name="in")
    (sprof.dir / "other").write_text("main;emit 60\n")

    def run(command):
        done = sprof.run(*command.split())
        return re.findall(".*(?:no effect|matches no).*", done.stderr)

    return run


@pytest.mark.parametrize("command, idle", [
    ("report in", ["--reverse", "--inverted", "--min-percent 5", "--hide nothing",
                   "--ignore nothing", "--own nothing", "--idle", "--source-dir ."]),
    ("report in --tree", ["--top 3", "--sort total", "--own leaf"]),
    ("report in --by thread", ["--sort total", "--lines"]),
    ("report in --folded", ["--inverted", "--own leaf"]),
    ("convert in --pprof", ["--lines", "--reverse"]),
    ("annotate leaf in", ["--lines", "--group-by thread"]),
    ("diff in in --svg", ["--top 3", "--hide nothing"]),
    ("record --sampler perf", ["--allow-short-io true", "-F 99 -c 1000000 true"]),
], ids=lambda value: value if isinstance(value, str) else "")
def test_an_idle_option(warnings, command, idle):
    for option in idle:
        [warning] = warnings(f"{command} {option}")
        assert option.split()[0] in warning or "options of text" in warning
    assert warnings(f"{command} -q {idle[-1]}") == []


def test_options_that_have_an_effect(warnings):
    for command in ["report in --hide outer --ignore leaf --own leaf --lines",
                    "report in --folded --mine --own leaf --lines --group-by thread",
                    "report in --html --source-dir . --own leaf --lines",
                    "report in --tree --reverse --min-percent 5",
                    "annotate leaf in --source-dir .",
                    "diff in in --by package --own leaf",
                    "record -o x -F 99 -F 49 true",
                    "record -o x -e cpu-clock,page-faults -F 99 -c 10 true"]:
        assert warnings(command) == [], command


def test_a_pattern_need_match_only_one_side(warnings, sprof):
    (sprof.dir / "one").write_text("main;parse 60\n")
    assert warnings("diff one other --hide parse") == warnings("diff one other --hide emit") == []
