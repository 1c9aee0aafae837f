"""Writes a perf.data, for recordings that need a rare CPU, or a newer kernel or perf."""
import re
import struct
import subprocess

HARDWARE, SOFTWARE, TRACEPOINT = 0, 1, 2
INHERIT, NO_USER_CHAINS, BUILD_IDS = 1 << 1, 1 << 22, 1 << 34
TIMES, ID, GROUP = 3, 4, 8  # of what is read
EXIT, READ, MMAP2, DEFERRED_CHAIN = 4, 8, 10, 22
HAS_BUILD_ID = 1 << 14
IN_KERNEL, IN_USER, DEFERRED = (2 ** 64 - number for number in (128, 512, 640))
KERNEL_PC = 0xffffffff81000100
PID, PERIOD, CPUS = 1000, 10 ** 6, 2
PRIVATE, SHARED = 2, 1


def words(*numbers):
    return struct.pack(f"<{len(numbers)}Q", *numbers)


def padded(text):
    return text.encode() + bytes(8 - len(text.encode()) % 8)


def id_of(event, cpu=0):
    return 1 + CPUS * event + cpu


class PerfData:
    """`program` is built with -no-pie. Samples read `read_format`, unless that is 0."""

    def __init__(self, program, read_format=0, pid=PID, has_cpus=False):
        listed = subprocess.run(["nm", "--defined-only", program], capture_output=True, text=True)
        self.address = {name: int(address, 16)
                        for address, _, name in map(str.split, listed.stdout.splitlines())}
        self.program, self.read_format, self.pid = program, read_format, pid
        self.events, self.records, self.time = [], [], 10 ** 9
        self.has_cpus = has_cpus

    def return_address(self, callee):
        """Of the first call to it."""
        listing = subprocess.run(["objdump", "-d", "--no-show-raw-insn", self.program],
                                 capture_output=True, text=True).stdout
        return int(re.search(rf"\t.* <{callee}>\n *(\w+):", listing)[1], 16)

    def event(self, name, kind=SOFTWARE, config=0, flags=INHERIT):
        fields = 0x167 | bool(self.read_format) << 4  # IP, TID, TIME, CALLCHAIN, ID, PERIOD; READ
        fields |= self.has_cpus << 7
        attributes = struct.pack("<II", kind, 128) + words(config, PERIOD, fields, self.read_format,
                                                           flags | 1 << 18)
        self.events.append((name, attributes.ljust(128, b"\0")))

    def add(self, kind, misc, body):
        self.records.append(struct.pack("<IHH", kind, misc, 8 + len(body)) + body)

    def record(self, kind, body, misc=2, tid=None):
        self.time += 1000
        self.add(kind, misc, body + struct.pack("<IIQQ", self.pid, tid or self.pid, self.time, 1)
                 + words(0) * self.has_cpus)

    def map(self, path, start, size, offset=0, file=bytes(24), misc=0, flags=PRIVATE):
        self.record(MMAP2, struct.pack("<II", self.pid, self.pid) + words(start, size, offset)
                    + file + struct.pack("<II", 5, flags) + padded(str(path)), 2 | misc)

    def map_program(self, file=None, misc=0):
        file = file or words(0, self.program.stat().st_ino, 0)
        self.map(self.program, 0x400000, 0x10000, 0, file, misc)

    def end_round(self):
        self.add(68, 0, b"")

    def sample(self, pc, event=0, cpu=0, tid=None, counts=(), chain=None):
        pc = self.address.get(pc, pc)
        chain = chain or [IN_KERNEL if pc >> 63 else IN_USER, pc]
        self.time += PERIOD
        self.add(9, 1 if pc >> 63 else 2, struct.pack("<QII", pc, self.pid, tid or self.pid)
                 + words(self.time, id_of(event, cpu), *[cpu] * self.has_cpus, PERIOD, *counts,
                         len(chain), *chain))

    def write(self, path):
        ids = words(*range(1, 1 + CPUS * len(self.events)))
        table, names = b"", struct.pack("<II", len(self.events), 128)
        for index, (name, attributes) in enumerate(self.events):
            table += attributes + words(104 + 8 * CPUS * index, 8 * CPUS)
            names += attributes + struct.pack("<II", 0, len(padded(name))) + padded(name)
        data, start = b"".join(self.records), 104 + len(ids) + len(table)
        header = b"PERFILE2" + words(104, 144, 104 + len(ids), len(table), start, len(data), 0, 0,
                                     1 << 12, 0, 0, 0)
        path.write_bytes(header + ids + table + data + words(start + len(data) + 16, len(names))
                         + names)
