"""Recordings that are missing, old, cut, damaged or beyond the limits."""
import os
import re
import resource
import struct
import subprocess
import zlib

import pytest

from harness import TESTS
from recordings import file_of, record, varint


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
    (lambda data: with_header_field(data, 12, 0xfeed), "CPU that this sprof does not know"),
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


def huge_stacks():
    bodies = (b"\0\1" + varint(2 * tid) + b"\1\0\0\0" + varint(1 << 40) + b"\0\1\0"
              + varint(2 * (64 << 20)) + b"\0" for tid in range(5000))
    return file_of(b"".join(record(8, body) for body in bodies))


def gzip_bomb():
    packer = zlib.compressobj(wbits=31)
    return (packer.compress(bytes(1 << 24)) + packer.flush()) * 65


@pytest.mark.parametrize("make, status, message", [
    (lambda: file_of(b"x", claimed_size=2 ** 32 - 1), 1, "damaged"),
    (huge_stacks, 0, "cannot be read"),
    (gzip_bomb, 1, "more than 1024 MiB"),
    (lambda: b"a;" * (40 << 20), 1, "line 1"),
])
def test_input_beyond_the_limits_is_refused_cheaply(sprof, make, status, message):
    (sprof.dir / "hostile").write_bytes(make())
    process = sprof.start("report", "hostile", stderr=subprocess.STDOUT,
                          preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (30, 30)))
    said = process.stdout.read()
    _, wait_status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(wait_status)
    assert process.returncode == status and message in said, said
    assert usage.ru_maxrss < 1000 * 1024
