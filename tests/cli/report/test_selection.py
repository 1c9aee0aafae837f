"""Choosing samples and frames: by name, time, thread and process."""
import pytest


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
