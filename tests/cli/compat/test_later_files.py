"""Files as a later release may write them: what is unknown is left out with a note."""
import pytest

from recordings import PACKED, file_of, record, sized, strings, varints

FEATURE_SOURCES, FEATURE_VALUE_ROLES = 1, 2
COUNTER, CLOCK, UNKNOWN = 0, 1, 99
HAS_SCRIPT, BY_NAME = 1 << 14, 127
SOURCE, ATTRIBUTES, SCRIPT = 1, 2, 3  # extensions of a sample
PERIOD = 1000


def event(kind, body=b""):
    return record(kind, varints(2, 7, 0) + body)


def start(*sources):
    listed = b"".join(sized(varints(kind) + strings(name, unit) + varints(0, PERIOD))
                      for kind, name, unit in sources)
    return event(1, varints(1, 0, PERIOD, 1 << 4) + strings("run", "perf", "cpu-clock", "9", "9")
                 + (varints(len(sources)) + listed if sources else b""))


def script(language, name):
    """One new frame in place of none."""
    return varints(0, 1, 0) + language + varints(1) + strings(name) + b"\0" + strings("f") + bytes(3)


def recording(samples, sources=(), features=0):
    """Each sample has one period, and the fields that follow its native stack."""
    events = [event(8, varints(flags, 0 if number else 2 * PERIOD, 0) + rest)
              for number, (flags, rest) in enumerate(samples)]
    return file_of(start(*sources) + b"".join(events) + event(2), features=features)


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
    assert stacks.count() == 2 and sprof.folded("later", "--value", "page-faults").count() == 3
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
    summary = varints(*[0] * 9, 2, 2, 4, 3, 4, 0, 0, 0, 0, 0, 0, 1) + varints(0, UNKNOWN, 0, 0, 0, 0)
    columns = [varints(0), varints(0), varints(1), varints(0b1111), varints(5, 7), varints(1)]
    stacks, notes = read(sprof, file_of(
        record(1, names) + record(3, varints(1, 1, 0, 0, 0, 0)) + record(4, varints(0, 0, 1, 1, 0))
        + record(5, varints(1, 1)) + record(10, varints(1, 5) + record(UNKNOWN, b"?"))
        + record(8, summary) + record(9, varints(1) + b"".join(map(sized, columns))),
        PACKED, FEATURE_VALUE_ROLES))
    assert stacks == {"main": 7}
    assert "'waker'" in notes[0] and "'swing'" in notes[1]
