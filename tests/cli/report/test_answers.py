"""Answers from the command line: selection, callers, source, assembly and comparisons."""
import json
import os
import re
import shutil

import pytest

from harness import PROGRAMS, TESTS


@pytest.fixture
def phases(sprof, program):
    sprof.profile(program("phases"), 400, 200)
    return sprof


def report(sprof, *arguments):
    return json.loads(sprof.run("report", "--json", *arguments).stdout)


def milliseconds(rows, field="total"):
    return {row["name"]: row[field] / 1e6 for row in rows}


def near(expected):
    return pytest.approx(expected, rel=0.12)


def test_callers_and_callees(phases):
    both = report(phases, "--callers", "changing", "--callees", "by_proxy")
    assert milliseconds(both["callers"]) == near({"main": 300, "by_proxy": 100})
    assert milliseconds(both["callees"]) == near({"changing": 100})
    assert both["callers_of"]["self"] / 1e6 == near(400)
    text = phases.run("report", "--callers", "changing").stdout
    assert re.search(r"Callers of changing .*\n.*Caller\n.* main\n.* by_proxy\n$", text)


def test_rows(phases):
    assert milliseconds(report(phases, "--top", 2)["rows"], "self") == near(
        {"changing": 400, "steady": 200})
    assert report(phases, "--by", "module")["rows"][0]["name"] == "phases"
    assert report(phases, "--by", "file")["rows"][0]["name"].endswith("/phases.c")
    assert re.fullmatch(r"changing \(phases.c:\d+\)",
                        report(phases, "--by", "line")["rows"][0]["name"])
    tree = report(phases, "--tree")["tree"]
    steady = next(node for node in tree if node["name"] == "steady")
    assert tree[steady["parent"]]["name"] == "main"


def test_frame_selection(phases):
    assert phases.folded("--focus", "^by_").share("main;by_proxy;changing$") == 1
    assert phases.folded("--ignore", "changing").count("changing|by_proxy") == 0
    hidden = phases.folded("--hide", r"libc\.so|^_start$|by_proxy")
    assert hidden.count("^main;changing$") == phases.folded().count(";changing$")
    assert "the selection keeps" in phases.run("report", "--focus", "steady").stdout
    assert "not a regular expression" in phases.run("info", "--focus", "(", status=2).stderr


@pytest.mark.parametrize("pattern, kept", [
    (r"^t[\d]$", {"t1"}), (r"^[\w]+$", {"t1", "td", "a_b"}), (r"^t\D$", {"td", "t]", "t-"}),
    (r"t[\]\-]", {"t]", "t-"}), (r"t[^\d[:alpha:]]", {"t]", "t-"}), (r"t[]1]", {"t]", "t1"}),
])
def test_patterns_mean_what_they_do_to_pprof(sprof, pattern, kept):
    (sprof.dir / "names").write_text("t1 1\ntd 1\nt] 1\nt- 1\na_b 1\n")
    assert set(sprof.folded("names", "--focus", pattern)) == kept


def test_cpu_time_merges_with_and_without_waiting(phases, program):
    phases.record(program("spin"), 100, flags=["--wall", "-o", "wall.data"])
    apart = [phases.folded(name, "--value", "cpu") for name in ("sprof.data", "wall.data")]
    for files in (["sprof.data", "wall.data"], ["wall.data", "sprof.data"]):
        assert "--value cpu" in phases.run("report", *files, status=1).stderr
        merged = phases.folded(*files, "--value", "cpu")
        assert merged.count() == pytest.approx(sum(each.count() for each in apart), abs=1)
        assert merged.count(r"\[(blocked|runnable)\]") == 0


def test_output_replaces_no_binary_or_source(sprof):
    sprof.shell(f"cp {PROGRAMS}/spin.c .; gcc -O2 -g -I{TESTS}/cases spin.c -o spin")
    sprof.profile("./spin", 50)
    for arguments in (["annotate", "leaf", "-o", "spin.c"], ["report", "-o", "spin"]):
        assert "is an input" in sprof.run(*arguments, status=1).stderr
    sprof.shell(f"cmp spin.c {PROGRAMS}/spin.c; ./spin 1")


def test_time_selection(phases):
    end = int(phases.info()["wall_seconds"] * 1000)
    edges = ["", *(f"{end * i // 20}ms" for i in range(1, 20)), ""]
    parts = [phases.folded("--time", f"{start},{stop}") for start, stop in zip(edges, edges[1:])]
    assert sum(part.count() for part in parts) == phases.folded().count()
    first, second = ([i for i, part in enumerate(parts) if part.count(f"{name}$")]
                     for name in ("changing", "steady"))
    assert first[0] < first[-1] <= second[0] < second[-1]


def test_a_day_that_does_not_exist_is_refused(sprof):
    assert "does not have" in sprof.run("report", "--time", "2026-02-31T03:00Z,", status=2).stderr


def test_thread_and_process_selection(sprof, program):
    sprof.profile(program("family"))
    threads = {thread["name"]: thread for thread in sprof.info()["threads"]}
    old = threads["old-worker"]
    for choice in (old["tid"], "old-worker", "old*", "^old"):
        assert sprof.folded("--thread", choice).share("in_old_thread") > 0.95
    assert sprof.folded("--pid", old["pid"]).count("in_child") == 0
    grouped = sprof.folded("--group-by", "thread")
    assert grouped.count(rf"^old-worker \(tid {old['tid']}\);") == old["samples"]
    assert sprof.folded("--group-by", "process").share(r"^family \(pid \d+\);") > 0.99


def test_files_merge(phases, program):
    one = phases.folded().count("changing")
    phases.record(program("spin"), 100, flags=["-F", 500, "-o", "other"])
    merged = phases.folded("sprof.data", "other")
    assert merged.count("changing") == pytest.approx(one, abs=1)
    assert merged.count("leaf") == near(100)
    phases.record("true", flags=["--wall", "-o", "wall"])
    assert "cannot be merged" in phases.run("report", "other", "wall", status=1).stderr


@pytest.mark.parametrize("command", [["annotate"], ["report", "--callers"]])
def test_unknown_function_gets_near_matches(phases, command):
    for typed in ("chnaging", "chang"):
        done = phases.run(*command, typed, status=1)
        assert "did you mean 'changing'" in done.stderr and not done.stdout


def test_annotate_source(phases):
    text = phases.run("annotate", "changing").stdout
    assert re.search(r"(?m)^ +6\d\.\d% .* 6\d\.\d% .* BURN\(ms\); /\* the hot line", text)
    assert "Warning" not in text
    assert re.search(r"(?m)^ {18} +[45]\d\.\d% .* changing\(atol", phases.run(
        "annotate", "main").stdout)


def test_moved_and_changed_source(sprof):
    sprof.shell(f"mkdir -p old/src; cp {PROGRAMS}/phases.c old/src; "
                f"gcc -O2 -g -I{TESTS}/cases old/src/phases.c -o run; mv old new")
    sprof.profile("./run", 100, 0)
    assert "--source-dir" in sprof.run("annotate", "changing").stdout
    found = sprof.run("annotate", "changing", "--source-dir", "new").stdout
    assert "the hot line" in found and "Warning" not in found
    source = sprof.dir / "new/src/phases.c"
    source.write_text(source.read_text().replace("the hot line", "\x1b]0;title\x07"))
    os.utime(source, (2**32, 2**32))
    changed = sprof.run("annotate", "changing", "--source-dir", "new").stdout
    assert "has changed since the build" in changed and "\x1b" not in changed


def test_annotate_assembly(phases):
    text = phases.run("annotate", "--asm", "changing").stdout
    shares = re.findall(r"(?m)^ +([\d.]+)% .* [0-9a-f]+ [ ,`|>-]{6} \w", text)
    assert 60 < sum(map(float, shares)) < 72
    assert re.search(r",-*> ", text) and re.search(r"`-+ j\w+ ", text)
    assert re.search(r"# phases\.c:\d+  BURN", text)
    assert re.search(r"% .* callq? +0x\w+ <changing>",
                     phases.run("annotate", "--asm", "by_proxy").stdout)


def test_annotate_without_debug_information(sprof, program):
    sprof.profile(program("phases", "-g0"), 100, 0)
    assert "--asm" in sprof.run("annotate", "changing", status=1).stderr
    assert "imul" in sprof.run("annotate", "changing", "--asm").stdout


@pytest.fixture
def versions(sprof, program):
    """The second is rebuilt, renamed, sampled at another rate, and faster in one function."""
    shutil.copy(program("phases", "-O1"), sprof.dir / "renamed")
    sprof.record(program("phases"), 600, 300, flags=["--no-kernel", "-o", "slow"])
    sprof.record("./renamed", 200, 300, flags=["--no-kernel", "-F", 2500, "-o", "fast"])
    return sprof


def test_diff_blames_only_what_changed(versions):
    rows = json.loads(versions.run("diff", "--json", "slow", "fast").stdout)["rows"]
    by_name = {row["name"]: row for row in rows}
    assert rows[0]["name"] == "changing" and not rows[0]["self"]["noise"]
    assert rows[0]["self"]["change"] / 1e6 == near(-400)
    assert by_name["steady"]["self"]["noise"]
    assert by_name["by_proxy"]["total"]["change"] / 1e6 == pytest.approx(-100, rel=0.2)
    text = versions.run("diff", "slow", "fast").stdout
    assert re.search(r"Total: \d+\.\d ms before, \d+\.\d ms after: -\d+\.\d ms \(-\d+\.\d%\)", text)
    assert re.search(r"(?m)^ +[-+][\d.]+ ms~ .* steady$", text)


def test_diff_matches_threads_by_name(sprof, program):
    for name in ("a", "b"):
        sprof.record(program("spin"), 50, flags=["-o", name])
    shown = json.loads(sprof.run("diff", "--json", "--group-by", "thread", "a", "b").stdout)
    [row] = (row for row in shown["rows"] if row["name"] == "spin (thread)")
    assert row["total"]["before"] > 0 < row["total"]["after"]


def test_fail_above(versions):
    versions.run("diff", "--fail-above", 5, "slow", "fast")
    versions.run("diff", "--fail-above", 0, "slow", "slow")
    versions.run("diff", "--fail-above", "150%", "fast", "slow")
    failed = versions.run("diff", "--fail-above", 50, "fast", "slow", status=1)
    assert "regression" in failed.stderr and "changing" in failed.stdout
    mistyped = versions.run("diff", "--fail-above", 5, "--focus", "stedy", "fast", "slow", status=1)
    assert "nothing was checked" in mistyped.stderr
    assert "two profiles" in versions.run("diff", "slow", status=2).stderr


def test_fail_above_sees_kernel_time_that_this_user_may_not_sample(sprof, program):
    user = sprof.unprivileged()
    work = f"{program('spin')} 300"
    reads = "dd if=/dev/zero of=/dev/null bs=1M"
    user.record("sh", "-c", work, flags=["-o", "before"])
    user.record("sh", "-c", f"{work}; ulimit -t 1; {reads}; true", flags=["-o", "after"])
    failed = user.run("diff", "--fail-above", 100, "before", "after", status=1)
    assert "not sampled" in failed.stderr
    user.run("diff", "--fail-above", 100, "--focus", "leaf", "before", "after")


def test_an_outputs_extension_is_honoured_or_refused(phases):
    phases.run("report", "-o", "report.json")
    assert json.loads((phases.dir / "report.json").read_text()) == report(phases)
    phases.run("diff", "-o", "diff.json", "sprof.data", "sprof.data")
    assert json.loads((phases.dir / "diff.json").read_text())["total"]["change"] == 0
    refused = phases.run("diff", "-o", "diff.html", "sprof.data", "sprof.data", status=2)
    assert ".svg" in refused.stderr and not (phases.dir / "diff.html").exists()


def test_the_header_says_what_it_leaves_out_of_a_merge(phases):
    phases.run("convert", "--pprof")
    alone = phases.run("report").stdout.splitlines()
    merged = phases.run("report", "sprof.data", "sprof.pb.gz").stdout
    assert merged.splitlines()[:3] == alone[:3]
    assert "leave out the files in pprof" in merged and "different rates" not in merged


def test_manual_lists_the_keys_of_the_help(sprof):
    assert sprof.run("report", "--keys").stdout in (TESTS.parent / "docs/ui.md").read_text()
