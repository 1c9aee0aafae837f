"""Writes sprof's files byte by byte, as docs/file-format.md lays them out."""
import collections
import struct
import zlib

RECORDING, PACKED = 1, 2
X86_64 = 62
FEATURE_SOURCES, FEATURE_VALUE_ROLES = 1, 2
COUNTER, CLOCK, UNKNOWN = 0, 1, 99
UNSAMPLED, HAS_SCRIPT, BY_NAME = 1 << 11, 1 << 14, 127
SOURCE, ATTRIBUTES, SCRIPT = 1, 2, 3  # extensions of a sample
MAPPING = 7
PERIOD = 1000


def varint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7f | 0x80]) + varint(number >> 7)


def varints(*numbers):
    return b"".join(map(varint, numbers))


def strings(*texts):
    return b"".join(text.encode() + b"\0" for text in texts)


def sized(body):
    return varint(len(body)) + body


def record(kind, body):
    return bytes([kind]) + sized(body)


def with_checksum(header):
    return header + struct.pack("<I", zlib.crc32(header))


def file_of(records, content=RECORDING, features=0, claimed_size=None):
    packed = zlib.compress(records)
    header = b"\x89SPROF\r\n" + struct.pack("<HHHHI", 1, content, X86_64, 1, features)
    chunk = b"\xc5CHK" + struct.pack("<IIQI", len(packed), claimed_size or len(records), 0,
                                     zlib.crc32(packed))
    return with_checksum(header) + with_checksum(chunk) + packed


def event(kind, body=b""):
    return record(kind, varints(2, 7, 0) + body)


def start(*sources):
    listed = b"".join(sized(varints(kind) + strings(name, unit) + varints(0, PERIOD))
                      for kind, name, unit in sources)
    return event(1, varints(1, 0, PERIOD, 1 << 4) + strings("run", "perf", "cpu-clock", "9", "9")
                 + (varints(len(sources)) + listed if sources else b""))


def script(language, name):
    """One new frame in place of none."""
    return (varints(0, 1, 0) + language + varints(1) + strings(name) + varints(0) + strings("f")
            + varints(0, 0, 0))


def recording(samples, sources=(), features=0):
    """Each sample has one period, and the fields that follow its native stack."""
    events = [event(8, varints(flags, 0 if number else 2 * PERIOD, 0) + rest)
              for number, (flags, rest) in enumerate(samples)]
    return file_of(start(*sources) + b"".join(events) + event(2), features=features)


Sample = collections.namedtuple("Sample", "source weight stack attributes flags tid",
                                defaults=["", {}, 0, 7])


def zigzag(number):
    return varint(2 * number if number >= 0 else -2 * number - 1)


def attributes_of(items):
    return varints(0, len(items)) + b"".join(
        strings(key) + (record(0, strings(value)) if isinstance(value, str)
                        else record(1, strings("") + zigzag(value)))
        for key, value in items.items())


def of_events(sources, samples):
    """A source is its kind, name, frequency and period. Stacks are of Python, as in "a;b"."""
    listed = b"".join(
        sized(varints(kind) + strings(name, "nanoseconds" if kind == CLOCK else "count")
              + varints(frequency, period)) for kind, name, frequency, period in sources)
    records = event(1, varints(1, 0, 0, 0) + strings("run", "perf", "", "9", "9")
                    + varints(len(sources)) + listed)
    weights, depths = collections.Counter(), collections.Counter()
    for each in samples:
        names = each.stack.split(";") if each.stack else []
        body = varints(each.flags | (HAS_SCRIPT if names else 0))
        body += zigzag(each.weight - weights[each.tid]) + varints(0)
        weights[each.tid] = each.weight
        if names:
            body += varints(depths[each.tid], len(names)) + b"".join(
                script(varints(0), name)[2:] for name in names)
            depths[each.tid] = len(names)
        body += record(SOURCE, varints(each.source))
        body += record(ATTRIBUTES, attributes_of(each.attributes)) if each.attributes else b""
        records += record(8, varints(2, 7) + zigzag(each.tid - 7) + body)
    return file_of(records + event(2), features=FEATURE_SOURCES)


def with_every_extension():
    attributes = (varints(0, 2) + strings("size") + record(1, strings("bytes") + varints(9))
                  + strings("tenant") + record(0, strings("acme")))
    ruby = script(varints(BY_NAME) + strings("ruby"), "each")
    return recording(
        [(HAS_SCRIPT, script(varints(0), "feed") + record(SCRIPT, ruby)),
         (0, record(SOURCE, varints(1)) + record(ATTRIBUTES, attributes))],
        [(CLOCK, "cpu-clock", "nanoseconds"), (COUNTER, "page-faults", "count")], FEATURE_SOURCES)


def skip_varints(data, at, count):
    for _ in range(count):
        while data[at] > 127:
            at += 1
        at += 1
    return at


def split_sized(data, at):
    """The bytes that a length at `at` announces, and where they end."""
    start = skip_varints(data, at, 1)
    end = start + sum((byte & 127) << 7 * i for i, byte in enumerate(data[at:start]))
    return data[start:end], end


def without_digests(chunks):
    """The recording as release 0.1.0 would have written it."""
    files = []
    for chunk in chunks:
        records, at = b"", 0
        while at < len(chunk):
            kind = chunk[at]
            body, at = split_sized(chunk, at + 1)
            if kind == MAPPING:
                _, id_end = split_sized(body, body.index(0, skip_varints(body, 0, 6)) + 1)
                body = body[:skip_varints(body, id_end, 2)]
            records += record(kind, body)
        files.append(file_of(records))
    return files[0] + b"".join(file[24:] for file in files[1:])
