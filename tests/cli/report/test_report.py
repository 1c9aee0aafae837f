"""Reports, exports, and files that are not what they should be."""
import os
import re
import struct
import zlib

import pytest

from harness import TESTS, Folded, require


@pytest.fixture
def recorded(sprof, program):
    sprof.record(program("spin"), 300, flags=["--no-kernel"])
    return sprof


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
    sprof.record("sh", "-c", "ls -lR /usr/include /usr/lib | sort | md5sum", flags=["-F", "4000"])
    text = sprof.run("report", "--folded").stdout
    assert len(text.splitlines()) > 50
    assert text.splitlines() == sorted(text.splitlines())
    assert Folded(text).count() == sprof.info()["samples"]
    assert sprof.run("convert", "--folded").stdout == text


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


def test_output_never_replaces_an_input(recorded):
    before = (recorded.dir / "sprof.data").read_bytes()
    refused = recorded.run("convert", "--pprof", "-o", "./sprof.data", status=1)
    assert "is an input" in refused.stderr
    assert (recorded.dir / "sprof.data").read_bytes() == before


@pytest.mark.parametrize("arguments", [["report"], ["report", "--folded"], ["info"]])
def test_closed_pipe_is_quiet(recorded, arguments):
    reader, writer = os.pipe()
    os.close(reader)
    assert recorded.run(*arguments, stdout=writer).stderr == ""
    os.close(writer)


def test_full_output_is_a_failure(recorded):
    with open("/dev/full", "w") as full:
        assert "No space left" in recorded.run("report", stdout=full, status=1).stderr


def with_header_field(data, offset, value):
    header = bytearray(data[:20])
    struct.pack_into("<H", header, offset, value)
    return bytes(header) + struct.pack("<I", zlib.crc32(header)) + data[24:]


@pytest.mark.parametrize("spoil, message", [
    (lambda data: b"", "is empty"),
    (lambda data: b"\x7fELF" + data, "not an sprof recording"),
    (lambda data: data[:10], "cut short"),
    (lambda data: data[:40], "cut short"),
    (lambda data: with_header_field(data, 8, 999), "newer sprof"),
    (lambda data: with_header_field(data, 16, 0x8000), "newer sprof"),
    (lambda data: with_header_field(data, 12, 183), "CPU that this sprof does not know"),
    (lambda data: data[:13] + b"\xff" + data[14:], "header is damaged"),
])
def test_bad_file_is_named_for_what_it_is(sprof, spoil, message):
    (sprof.dir / "bad").write_bytes(spoil((TESTS / "data/version-1.data").read_bytes()))
    for command in ("report", "info"):
        assert re.match(f"sprof: bad: .*{message}", sprof.run(command, "bad", status=1).stderr)


def test_missing_file(sprof):
    assert "sprof record" in sprof.run("report", status=1).stderr
    assert "nothing: No such file" in sprof.run("report", "nothing", status=1).stderr
    assert "/ is a folder, and holds no files" in sprof.run("report", "/", status=1).stderr


def test_cut_file_gives_all_that_it_holds(sprof, program):
    whole = sprof.profile(program("spin"), 1500).count()
    data = (sprof.dir / "sprof.data").read_bytes()
    (sprof.dir / "cut").write_bytes(data[:-5])
    assert whole - 900 < sprof.folded("cut").count("leaf") <= whole
    assert "cut short" in sprof.run("report", "cut").stdout
    assert not sprof.info("cut")["quality"]["complete"]


def test_format_version_1_still_opens(sprof):
    old = TESTS / "data/version-1.data"
    recorded = sprof.info(old)
    assert recorded["format_version"] == 1 and recorded["quality"]["complete"]
    stacks = sprof.folded(old)
    assert stacks.count() == recorded["samples"] == 84
    assert stacks.count(r"vfs_read_\[k\]") == 59


@pytest.mark.parametrize("arguments, message", [
    ([], "Usage"),
    (["reprot"], "did you mean 'report'"),
    (["report", "--foled"], "did you mean '--folded'"),
    (["report", "--top"], "needs a value"),
    (["report", "--folded", "--pprof"], "only one format"),
    (["convert"], "choose a format"),
])
def test_usage_errors(sprof, arguments, message):
    assert message in sprof.run(*arguments, status=2).stderr


def test_slow_load_shows_progress_on_a_terminal(recorded):
    terminal, other_end = os.openpty()
    reporter = recorded.start("report", "-", stderr=other_end, text=False)
    os.close(other_end)
    assert b"unwinding" in os.read(terminal, 200)
    out, _ = reporter.communicate((recorded.dir / "sprof.data").read_bytes())
    os.close(terminal)
    assert b"leaf" in out and b"unwinding" not in out
