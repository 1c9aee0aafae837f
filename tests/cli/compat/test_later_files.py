"""Files as a later release may write them: what is unknown is left out with a note."""
import pytest

from recordings import (ATTRIBUTES, BY_NAME, CLOCK, COUNTER, FEATURE_SOURCES, FEATURE_VALUE_ROLES,
                        HAS_SCRIPT, PACKED, PERIOD, SCRIPT, SOURCE, UNKNOWN, file_of, record,
                        recording, script, sized, strings, varints)


def read(sprof, data):
    (sprof.dir / "later").write_bytes(data)
    quality = sprof.info("later")["quality"]
    assert quality["complete"] and quality["unreadable_bytes"] == 0
    return sprof.folded("later"), [line for line in quality["findings"] if "Note" in line]


@pytest.mark.parametrize("flags, fields, shown", [
    (HAS_SCRIPT, script(varints(3), "paragraph"), "(3)"),
    (0, record(SCRIPT, script(varints(BY_NAME) + strings("cobol\x1b"), "paragraph")),
     r"(cobol\x1b)"),
])
def test_an_unknown_language(sprof, flags, fields, shown):
    known = record(SCRIPT, script(varints(BY_NAME) + strings("ruby"), "each"))
    stacks, [note] = read(sprof, recording([(flags, fields + known)]))
    assert stacks.count() == stacks.count("each") == 1 and stacks.count("paragraph") == 0
    assert "language" in note and shown in note


def test_an_unknown_source(sprof):
    sources = [(CLOCK, "cpu-clock", "nanoseconds"), (UNKNOWN, "heat", "joules"),
               (COUNTER, "page-faults", "count")]
    samples = [(0, record(SOURCE, varints(index))) for index in (0, 0, 1, 2, 2, 2, 50)]
    stacks, notes = read(sprof, recording(samples, sources, FEATURE_SOURCES))
    assert stacks.count() == 2
    assert sprof.folded("later", "--value", "page-faults").count() == 3 * PERIOD
    assert "'heat'" in notes[0] and "not declared" in notes[1]


def test_an_unknown_attribute_and_an_unknown_extension(sprof):
    attributes = (varints(0, 2) + strings("waker") + record(UNKNOWN, b"\xff\xff")
                  + strings("tenant") + record(0, strings("acme")))
    stacks, [note] = read(sprof, recording([
        (0, record(UNKNOWN, b"\xff") + record(ATTRIBUTES, attributes)),
        (0, record(ATTRIBUTES, varints(1)))]))
    assert stacks.count() == 2 and "'waker'" in note
    sprof.run("convert", "--pprof", "later")
    assert "tenant:[acme]" in sprof.raw_pprof("sprof.pb.gz")


def test_a_packed_file_with_an_unknown_value_and_attribute(sprof):
    names = strings("main", "swing", "calls", "count", "waker")
    summary = (varints(*[0] * 9, 2, 2, 4, 3, 4, 0, 0, 0, 0, 0, 0, 1)
               + varints(0, UNKNOWN, 0) + varints(0, 0, 0))
    columns = [varints(0), varints(0), varints(1), varints(0b1111), varints(5, 7), varints(1)]
    stacks, notes = read(sprof, file_of(
        record(1, names) + record(3, varints(1, 1, 0, 0, 0, 0)) + record(4, varints(0, 0, 1, 1, 0))
        + record(5, varints(1, 1)) + record(10, varints(1, 5) + record(UNKNOWN, b"?"))
        + record(8, summary) + record(9, varints(1) + b"".join(map(sized, columns))),
        PACKED, FEATURE_VALUE_ROLES))
    assert stacks == {"main": 7}
    assert "'waker'" in notes[0] and "'swing'" in notes[1]
