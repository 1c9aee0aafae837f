"""Made-up memory of Python and Ruby processes, sound enough for the readers to find frames in."""
import re
import struct
from pathlib import Path

LAYOUTS = Path(__file__).resolve().parents[2] / "record/runtime/layouts"
START, STACK, SIZE = 0x10000000, 0x10010000, 4096  # the first two as in interpreters.c


class Memory:
    """Structures overlap wherever their members do not, so that most bytes matter."""

    def __init__(self):
        self.bytes = {}

    def put(self, address, members):
        for offset, value in members.items():
            data = value if isinstance(value, bytes) else struct.pack("<Q", value)
            self.bytes.update(enumerate(data, address - START + offset))
        return address

    def new(self, members):
        offsets = Memory().laid_out(members)
        return self.put(next(START + at for at in range(64, SIZE, 8)
                             if all(at + each not in self.bytes for each in offsets)), members)

    def laid_out(self, members):
        self.put(START, members)
        return list(self.bytes)

    def image(self):
        assert max(self.bytes) < SIZE
        return bytes(self.bytes.get(at, 0) for at in range(SIZE))


def on_stack(address):
    return address - START + STACK


def u32(value):
    return struct.pack("<I", value)


def rows(name):
    """Each row of a table of layouts: its heading, and its numbers by field."""
    for heading, body in re.findall(
        r"(?s)\{(\d+, \w+), \{(.*?)\}\},", (LAYOUTS / name).read_text()
    ):
        yield heading.split(", "), {field: list(map(int, re.findall(r"\d+", numbers)))
                                    for field, numbers in re.findall(r"_(\w+)\] = (.*)", body)}


class Python:
    def __init__(self, minor, free_threaded, fields):
        self.minor, self.memory = minor, Memory()
        self.at = {field: value % 1024 if published else value
                   for field, (value, published) in fields.items()}
        if minor >= 13:
            self.memory.put(START, {0: b"xdebugpy", 8: 3 << 24 | minor << 16, 16: free_threaded})
            self.memory.put(START, {published: self.at[field]
                                    for field, (_, published) in fields.items() if published})
        self.memory.put(START, {self.at["RUNTIME_INTERPRETERS"]: 0})

    def new(self, **members):
        return self.memory.new({self.at[field]: value for field, value in members.items()
                                if field in self.at})

    def string(self, text):
        state, data = ((0b11001, {"STRING_ASCII_DATA": text.encode()}) if text.isascii()
                       else (0b01010, {"STRING_WIDE_DATA": text.encode("utf-16-le")}))
        return self.new(STRING_STATE=u32(state << self.at["STRING_KIND_BIT"]),
                        STRING_LENGTH=len(text), **data)

    def thread_object(self):
        key, value = self.string("_name"), self.string("wörker")
        entry = self.at["KEYS_INDICES"] + 8 + (self.minor < 11) * 8
        keys = self.memory.new({8: 8 if self.minor < 11 else 0x10300, self.at["KEYS_COUNT"]: 1,
                                entry: key, entry + 8: value})
        kind = self.new(TYPE_FLAGS=0, TYPE_DICT_OFFSET=32)
        return self.memory.new({self.at["OBJECT_TYPE"]: kind,
                                32: self.new(DICT_KEYS=keys, DICT_VALUES=0)})

    def frames(self):
        kind = self.new(TYPE_NAME=self.memory.new({0: b"code\0"}))
        table = b"\xe8\x02\xd8\0\0\xf1\x45\x01\xff" if self.minor >= 11 else b"\2\1\4\x80\6\xff"
        lines, file = self.new(BYTES_SIZE=len(table), BYTES_DATA=table), self.string("threading.py")
        frame = on_stack(self.new(FRAME_PREVIOUS=0, FRAME_ENTRY=b"\3")) if self.minor >= 12 else 0
        for name in "_bootstrap", "né":
            code = self.new(OBJECT_TYPE=kind, CODE_NAME=self.string(name), CODE_FILE=file,
                            CODE_FIRST_LINE=u32(3), CODE_LINES=lines)
            position = code + self.at["CODE_INSTRUCTIONS"] + 4 if self.minor >= 11 else u32(3)
            frame = self.new(FRAME_PREVIOUS=frame, FRAME_CODE=code, FRAME_POSITION=position,
                             FRAME_ENTRY=b"\1", FRAME_COPY=u32(0),
                             FRAME_LOCALS=self.thread_object())
        return frame

    def image(self):
        frame = self.frames()
        thread = self.new(THREAD_NEXT=0, THREAD_ID=START, THREAD_FRAME=frame,
                          THREAD_CFRAME=on_stack(self.new(CFRAME_PREVIOUS=0, CFRAME_FRAME=frame)))
        interpreter = self.new(INTERPRETER_NEXT=0, INTERPRETER_THREADS=thread)
        self.memory.put(START, {self.at["RUNTIME_INTERPRETERS"]: interpreter})
        return bytes([3, self.minor]) + self.memory.image()


class Ruby:
    CLASS_PATH, ATTACHED = 1, 2  # the identifiers of a class's variables, before 3.3

    def __init__(self, major, minor, fields):
        self.version, self.memory = bytes([0x80 | major, minor]), Memory()
        self.at = {field: value for field, (value,) in fields.items()}
        self.new = self.memory.new
        self.memory.put(START, {0: bytes(112)})  # for the context, the identifiers and the machine

    def string(self, text):
        return self.new({0: 5 | 1 << 13, 16: len(text), 24: self.new({0: text.encode()})})

    def array(self, elements):
        return self.new({0: 7, 16: max(elements) + 1,
                         32: self.new({8 * index: value for index, value in elements.items()})})

    def identifiers(self):
        names = {self.CLASS_PATH: "__classpath__", self.ATTACHED: "__attached__", 43: "+", 60: "<"}
        page = self.array({2 * number: self.string(name) for number, name in names.items()})
        return self.new({0: 7 | 1 << 13 | 1 << 15, 16: page})

    def owner(self):
        path = self.string("Parser")
        if "CLASS_PATH" in self.at:
            return self.new({0: 2, self.at["CLASS_PATH"]: path})
        if self.version[1] == 1:
            table = self.new({40: 1, 48: self.new({0: 0, 8: self.CLASS_PATH, 16: path})})
            return self.new({0: 2, 24: self.new({self.at["CLASS_VARIABLES"]: table})})
        shapes = self.new({8: 0, 40: self.CLASS_PATH, 48: 1, 56: 0})
        self.memory.put(START, {104: self.new({0: shapes, 8: shapes, 16: 20})})
        return self.new({0: 2 | 1 << 32, self.at["CLASS_VARIABLES"]: self.new({0: path})})

    def frames(self):
        method = self.new({0: 0x601a, 16: self.new({0: 0, 8: 0x1000, 32: 43}), 32: self.owner()})
        location, table = self.at["BODY_BASE_LABEL"], self.at["BODY_ROWS"]
        body = self.new({4: u32(900), 8: 0x2000, location - 8: self.array({1: self.string("a.rb")}),
                         location: self.string("feed"), location + 8: self.string("block in feed"),
                         location + 16: 7, table: self.new({0: 4, 12: 5}), table + 16: 2,
                         table + 24: self.new({0: 0x4081, 48: 1, 64: 5})})
        code, size = self.new({0: 0x701a, 16: body}), self.at["FRAME_SIZE"]
        members = {}
        for i, (pc, flags) in enumerate([(0, 0x55550083), (0x2010, 0x11110023),
                                         (0x2200, 0x11110023), (0x2010, 0x11110023)]):
            members.update({i * size: pc, i * size + 16: code,
                            i * size + 32: self.new({0: method, 8: 0, 16: flags}) + 16})
        return self.new(members), 4 * size

    def image(self):
        first, size = self.frames()
        tag = 0
        for _ in range(3):
            tag = on_stack(self.new({8: 4, 24: 0x3000, 56: tag}))
        self.memory.put(START, {0: first, 8: size // 8, 16: first, 24: tag, 64: 300,
                                48: self.new({self.at["THREAD_NAME"]: self.string("worker")}),
                                80: self.identifiers()})
        return self.version + self.memory.image()


def images():
    for (minor, free_threaded), fields in rows("python.inc"):
        yield Python(int(minor), int(free_threaded == "true"), fields).image()
    for (major, minor), fields in rows("ruby.inc"):
        yield Ruby(int(major), int(minor), fields).image()
