"""Writes sprof's files byte by byte, as docs/file-format.md lays them out."""
import struct
import zlib

RECORDING, PACKED = 1, 2
X86_64 = 62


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
