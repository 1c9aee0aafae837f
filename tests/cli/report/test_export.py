"""Flame graphs, and the formats of other viewers. tests/viewers opens them in those."""
import itertools
import json
import re
from xml.etree import ElementTree

import pytest

from harness import AWKWARD_NAMES, AWKWARD_STACKS, require

SVG = "{http://www.w3.org/2000/svg}"


def boxes(sprof, *arguments):
    """By tooltip, each box's rectangle."""
    root = ElementTree.fromstring(sprof.run(*arguments, "--svg", "-o", "-").stdout)
    return {group.find(SVG + "title").text: group.find(SVG + "rect").attrib
            for group in root.iter(SVG + "g")}


def test_flame_graph_geometry(sprof):
    (sprof.dir / "in").write_text("main;b;leaf 2\nmain;a;leaf 5\nmain;a;read_[k] 1\nmain 2\n")
    graph = boxes(sprof, "convert", "in")
    assert {
        name: (float(box["x"][:-1]), float(box["width"][:-1])) for name, box in graph.items()
    } == {
        "all (10, 100.0%)": (0, 100),
        "main (10, 100.0%)": (0, 100),
        "a (6, 60.0%)": (0, 60),
        "leaf (5, 50.0%)": (0, 50),
        "read_[k] (1, 10.0%)": (50, 10),
        "b (2, 20.0%)": (60, 20),
        "leaf (2, 20.0%)": (60, 20),
    }
    for flags, rises in ([], True), (["--inverted"], False):
        graph = boxes(sprof, "convert", "in", *flags)
        assert (int(graph["a (6, 60.0%)"]["y"]) < int(graph["all (10, 100.0%)"]["y"])) == rises
    assert {"leaf (7, 70.0%)", "a (5, 50.0%)"} < set(boxes(sprof, "convert", "in", "--reverse"))
    assert set(boxes(sprof, "convert", "in", "--focus", "^b$", "--hide", "leaf")) == {
        "all (2, 100.0%)", "main (2, 100.0%)", "b (2, 100.0%)"}


def test_differential_flame_graph(sprof):
    (sprof.dir / "before").write_text("m;gone 300\nm;grew 100\nm;same 500\n")
    (sprof.dir / "after").write_text("m;grew 400\nm;same 505\n")
    graph = boxes(sprof, "diff", "before", "after")
    assert graph["gone (300 → 0)"]["fill"].endswith("ff")
    assert graph["grew (100 → 400)"]["fill"].startswith("#ff")
    assert graph["same (500 → 505, within noise)"]["fill"] == "#e4e4e4"


def test_names_stay_text(sprof):
    (sprof.dir / "in").write_bytes(AWKWARD_STACKS)
    tooltips = {name.rsplit(" (", 1)[0] for name in boxes(sprof, "convert", "in")}
    assert tooltips >= set(AWKWARD_NAMES)
    page = sprof.run("convert", "--html", "-o", "-", "in").stdout
    assert page.lower().count("</script") == 2 and "<!--" not in page
    assert not re.search(r"https?://|\bsrc=\"", page)
    for kind in "--firefox", "--speedscope":
        sprof.run("convert", kind, "-o", "out", "in")
        text = json.dumps(json.loads((sprof.dir / "out").read_bytes().decode()), ensure_ascii=False)
        assert "</script><img" in text and "bad\ufffdbyte" in text


@pytest.mark.parametrize("command", [
    "report --text", "report --tree", "report --json", "report --by process", "info", "diff in",
    *(f"convert -o out --{kind}"
      for kind in ["folded", "pprof", "packed", "svg", "html", "firefox", "speedscope"])])
def test_sums_beyond_64_bits_do_not_wrap(sprof, command):
    (sprof.dir / "in").write_text(f"a;b {2**62 + 5}\na;b {2**62 + 5}\na;c {2**62}\n")
    (sprof.dir / "out").touch()
    shown = sprof.run(*command.split(), "in").stdout.encode() + (sprof.dir / "out").read_bytes()
    assert shown and not re.search(rb"-\d{15}", shown)


@pytest.fixture
def timed(sprof, program):
    sprof.record("sh", "-c", f"{program('phases')} 100 60; sleep 0.6", flags=["--wall"])
    return json.loads(sprof.run("report", "--json").stdout)["total"]


def test_firefox_has_true_weights_in_time_order(sprof, timed):
    profile = json.loads(sprof.run("convert", "--firefox", "-o", "-").stdout)
    threads = {thread["name"]: thread for thread in profile["threads"]}
    assert len({thread["tid"] for thread in profile["threads"]}) == len(profile["threads"])
    assert sum(sum(thread["samples"]["weight"]) for thread in profile["threads"]) == pytest.approx(
        timed / 1e6)
    samples, stacks = threads["sleep"]["samples"], threads["sleep"]["stackTable"]
    assert samples["time"] == sorted(samples["time"])
    waits = [(time, weight) for time, weight, stack in
             zip(samples["time"], samples["weight"], samples["stack"])
             if profile["meta"]["categories"][stacks["category"][stack]]["name"] == "Waiting"]
    assert sum(weight for _, weight in waits) > 560 and waits[-1][0] - waits[0][0] > 500


def test_speedscope_lists_each_thread_in_time_order(sprof, timed):
    file = json.loads(sprof.run("convert", "--speedscope", "-o", "-").stdout)
    assert sum(sum(profile["weights"]) for profile in file["profiles"]) == timed
    profile, = (each for each in file["profiles"] if each["name"].startswith("phases (tid "))
    stacks = [[file["shared"]["frames"][frame]["name"] for frame in sample]
              for sample in profile["samples"]]
    phases = [stack[stack.index("main") + 1] for stack in stacks
              if stack[0] == "_start" and {"steady", "changing"} & set(stack)]
    assert [name for name, _ in itertools.groupby(phases)] == ["changing", "by_proxy", "steady"]


@pytest.mark.parametrize("name, start", [
    ("out.svg", b"<?xml"), ("out.html", b"<!DOCTYPE html>"), ("out.pb.gz", b"\x1f\x8b"),
    ("out.folded", b"_start;"), ("out.speedscope.json", b'{"$schema"'),
])
def test_the_extension_chooses_the_format(sprof, program, name, start):
    sprof.run("record", "--no-kernel", "-o", name, "--", "sh", "-c",
              f"{program('spin')} 30; exit 3", status=3)
    made = (sprof.dir / name).read_bytes()
    assert start in made[:20] or b"\n" + start in made
    sprof.run("convert", "-o", f"again-{name}")
    assert (sprof.dir / f"again-{name}").read_bytes() == made


def test_an_output_is_whole_or_absent_and_replaces_no_input(sprof):
    sprof.forget_cache()
    (sprof.dir / "in.folded").write_text("a 1\n")
    assert "is an input" in sprof.run("convert", "-o", "in.folded", "in.folded", status=1).stderr
    with open(sprof.dir / "in.folded") as redirected:
        process = sprof.start("convert", "-o", "in.folded", "-", stdin=redirected)
        assert "is an input" in sprof.finish(process, 1).stderr
    sprof.under("prlimit", "--fsize=2000").run("convert", "--html", "in.folded", status=1)
    assert "choose a format" in sprof.run("convert", "-o", "x.png", "in.folded", status=2).stderr
    sprof.run("record", "-o", "missing/out.svg", "--", "touch", "ran", status=125)
    assert sorted(path.name for path in sprof.dir.iterdir()) == ["in.folded"]


def test_go_pprof_reads_the_export(recorded, program):
    require("go")
    stacks = recorded.folded()
    assert "sprof.pb.gz" in recorded.run("convert", "--pprof").stderr
    top = recorded.shell("go tool pprof -sample_index=samples -top -nodefraction=0 sprof.pb.gz")
    assert f"of {stacks.count()} total" in top
    assert re.search(rf"(?m)^ +{stacks.count(';leaf$')} .* leaf$", top)
    assert re.search(r"inlined \(inline\)", top)
    assert "File: spin" in top
    nanoseconds = recorded.shell("go tool pprof -unit=ns -top sprof.pb.gz")
    assert f"of {stacks.count() * recorded.info()['period']}ns total" in nanoseconds
    raw = recorded.shell("go tool pprof -raw sprof.pb.gz")
    assert re.search(r"leaf \S*spin\.c:\d+", raw) and "thread:[spin]" in raw
    module = next(each for each in recorded.info()["modules"] if each["path"].endswith("/spin"))
    assert f"{program('spin')} {module['build_id']} [FN][FL][LN][IN]" in raw
