"""Binaries that cannot be opened, are corrupt, or change while they are in use."""
import os
import random
import re
import struct
from pathlib import Path

import pytest

from harness import Folded, wait_for
from recordings import without_digests


def test_a_report_without_descriptors_says_so(sprof, program):
    sprof.record(program("spin"), 50)
    assert "Too many open files" in sprof.under("prlimit", "--nofile=5").run("report").stdout
    assert "Too many open files" not in sprof.run("report").stdout


def test_a_recorded_path_is_opened_only_if_it_is_a_regular_file(sprof, program):
    sprof.env["SPROF_STORE_MB"] = "0"
    sprof.shell(f"cp {program('spin')} spin")
    sprof.record("./spin", 50)
    sprof.shell("rm spin; mkfifo spin")
    assert "spin is not a regular file" in sprof.run("report").stdout


def test_a_binary_cut_short_while_it_is_read(sprof, program):
    sprof.shell(f"cp {program('phases')} phases")
    sprof.record("./phases", 100, 100, flags=["--no-kernel"])
    total = sprof.folded().count()
    report = sprof.start("report", "--folded", "-", text=False)
    report.stdin.write((sprof.dir / "sprof.data").read_bytes())
    report.stdin.flush()
    wait_for(lambda: "/phases" in Path(f"/proc/{report.pid}/maps").read_text(), "it to be opened")
    os.truncate(sprof.dir / "phases", 0)
    done = sprof.finish(report)
    assert Folded(done.stdout.decode()).count() == total
    assert b"rewritten while sprof read it" in done.stderr


@pytest.mark.parametrize("sections", [r"\.debug_", r"\.eh_frame", r"\.(symtab|strtab|rela|plt)",
                                      "headers"])
def test_a_corrupt_binary_costs_only_names(sprof, program, sections):
    sprof.env["SPROF_STORE_MB"] = "0"
    sprof.shell(f"cp {program('phases')} phases")
    sprof.record("./phases", 40, 40, flags=["--no-kernel"])
    total = sprof.folded().count()
    # Digests would keep most of the corrupt files from being read.
    (sprof.dir / "trusting").write_bytes(without_digests(sprof.chunks("sprof.data")))
    sound = (sprof.dir / "phases").read_bytes()
    table = re.findall(r"\] (\S+) +\S+ +\w{16} (\w+) (\w+)", sprof.shell("readelf -SW phases"))
    ranges = [(int(at, 16), int(size, 16)) for name, at, size in table if re.match(sections, name)]
    headers, = struct.unpack_from("<Q", sound, 0x28)
    ranges = ranges or [(16, 700), (headers, len(sound) - headers)]
    chance = random.Random(sections)
    for _ in range(25):
        data = bytearray(sound)
        for at, size in chance.choices(ranges, k=8):
            data[at + chance.randrange(size)] = chance.choice([0, 1, 0x7f, 0x80, 0xff])
        (sprof.dir / "phases").write_bytes(data)
        assert sprof.folded("--lines", "trusting").count() == total
    assert sprof.folded("--lines").count() == total
