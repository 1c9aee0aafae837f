"""Gzipped input that is cut, damaged, padded or joined."""
import gzip
import os
import zlib

import pytest

from harness import TESTS, Folded
from perf_data import PerfData
from recordings import event, file_of, recording

OLD = TESTS / "data/0.1.0"
TEXT = b"main;first 12\nmain;second 345\n"


def cut_after(data):
    packer = zlib.compressobj(wbits=31)
    return packer.compress(data) + packer.flush(zlib.Z_SYNC_FLUSH)


def read(sprof, data):
    """The stacks and the header, which must be the same through a pipe."""
    (sprof.dir / "in").write_bytes(data)
    result = sprof.run("report", "--folded", "in")
    assert sprof.shell(f"cat in | {sprof.path} report --folded -") == result.stdout
    return Folded(result.stdout), " ".join(result.stderr.split())


def perf_data(sprof, program, samples):
    data = PerfData(program("spin", "-no-pie", "-O0"))
    data.event("cpu-clock")
    data.map_program()
    for _ in range(samples):
        data.sample("leaf")
    data.write(sprof.dir / "perf.data")
    return (sprof.dir / "perf.data").read_bytes()


@pytest.mark.parametrize("kind", ["recording", "packed", "perf.data"])
def test_a_cut_file_is_read_like_a_plain_one(sprof, program, kind):
    data = {"recording": recording([(0, b"")] * 3) + file_of(event(2))[24:-3],
            "packed": (OLD / "wall.packed").read_bytes() + file_of(b"")[24:-3],
            "perf.data": perf_data(sprof, program, 20)[:-500]}[kind]
    plain, said = read(sprof, data)
    assert plain.count() > 0 and "file is cut short" in said
    stacks, said = read(sprof, cut_after(data))
    assert stacks == plain and "file is cut short" in said and "gzip data is cut short" in said


def test_a_cut_line_is_left_out(sprof):
    stacks, said = read(sprof, cut_after(TEXT[:-2]))
    assert stacks == {"main;first": 12} and "gzip data is cut short" in said
    assert not sprof.info("in")["quality"]["complete"]


def test_a_pprof_needs_all_but_the_trailer(sprof):
    whole, _ = read(sprof, TEXT)
    sprof.run("convert", "--pprof", "in")
    data = (sprof.dir / "sprof.pb.gz").read_bytes()
    stacks, said = read(sprof, data[:-3])
    assert stacks == whole and "gzip data is cut short" in said
    for size in 5, len(data) // 2:
        (sprof.dir / "in").write_bytes(data[:size])
        assert "gzip data is cut short" in sprof.run("report", "in", status=1).stderr


@pytest.mark.parametrize("data, note", [
    (gzip.compress(TEXT[:9]) + gzip.compress(b"") + gzip.compress(TEXT[9:]) + bytes(500), None),
    (gzip.compress(TEXT) + b"junk", "followed by other bytes"),
    (gzip.compress(TEXT) + gzip.compress(TEXT)[:6], "cut short"),
    (gzip.compress(TEXT)[:-8] + bytes(8), "may be wrong"),
], ids=["joined and padded", "junk", "second member", "trailer"])
def test_what_follows_the_data(sprof, data, note):
    stacks, said = read(sprof, data)
    assert stacks == Folded(TEXT.decode()) and (note in said if note else "gzip" not in said)


def test_a_recordings_own_checksums_vouch_for_it(sprof):
    stacks, said = read(sprof, gzip.compress(recording([(0, b"")] * 3))[:-8] + bytes(8))
    assert stacks.count() == 3 and "gzip data is damaged" in said and "wrong" not in said


def test_a_binary_newer_than_a_gzipped_perf_data_is_not_believed(sprof, program):
    zipped = sprof.dir / "perf.data.gz"
    zipped.write_bytes(gzip.compress(perf_data(sprof, program, 1)))
    assert sprof.folded(zipped).count("leaf") == 1
    os.utime(zipped, (1000, 1000))
    assert sprof.folded(zipped).count("leaf") == 0
