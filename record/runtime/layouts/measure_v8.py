"""Adds a node's V8 to v8.inc, or renews its row: `python3 measure_v8.py NODE [TABLE]`.

It has node compile a known script, and searches that process's memory for known values. The build
must not be stripped. symbol/runtime/v8.h explains the fields.
"""
import re
import struct
import subprocess
import sys
from pathlib import Path
from typing import Callable, Iterable

from table import add_row

FIRST_LINE = 4321
SCRIPT = f"""
{{
const made = require("vm").runInThisContext(`
    function inlined(x) {{ return x * 3 + 1; }}
    function outer(x) {{ return inlined(x) + 1; }}
    function plain(x) {{ return x; }}
    [inlined, outer, plain]`, {{lineOffset: {FIRST_LINE}}});
const next = require("vm").runInThisContext("(function next() {{}})");
const [inlined, outer, plain] = made;
%PrepareFunctionForOptimization(inlined); %PrepareFunctionForOptimization(outer);
outer(1); outer(2); %OptimizeFunctionOnNextCall(outer); outer(3); plain(4);
for (const each of [outer, plain, next]) %DebugPrint(each);
require("fs").writeSync(1, `version ${{process.versions.v8}}\\n`);
require("fs").readSync(0, Buffer.alloc(1));
}}
"""


class Node:
    def __init__(self, pid: int) -> None:
        self.memory = open(f"/proc/{pid}/mem", "rb", 0)
        maps = [line.split() for line in Path(f"/proc/{pid}/maps").read_text().splitlines()]
        path = next((row[5] for row in maps if row[5:] and "libnode" in row[5]),
                    str(Path(f"/proc/{pid}/exe").readlink()))
        start = min(int(row[0].split("-")[0], 16) for row in maps
                    if row[5:] == [path] and int(row[2], 16) == 0)
        with open(path, "rb") as file:
            bias = start if file.read(17)[16] == 3 else 0  # it is position-independent
        listed = subprocess.check_output(["nm", "--print-size", path], text=True)
        self.symbols = {
            name: (bias + int(address, 16), int(size, 16)) for address, size, name in re.findall(
                r"(?m)^(\w+) (\w+) \w (v8dbg_\w+|\w+kBytecodeSizesE)$", listed)}

    def read(self, address: int, size: int) -> bytes:
        self.memory.seek(address)
        return self.memory.read(size)

    def published(self, prefix: str) -> int:
        return next((struct.unpack("<i", self.read(address, 4))[0] for name, (address, _)
                     in self.symbols.items() if name.startswith(f"v8dbg_{prefix}")), 0)

    def word(self, reference: int, offset: int, size: int = 8) -> int:
        return int.from_bytes(self.read((reference & ~3) + offset, size), "little")

    def is_a(self, value: int, *types: str) -> bool:
        try:
            return value % 2 == 1 and self.word(self.word(value, 0), 12, 2) in [
                self.published(f"type_{name}__") or -1 for name in types]
        except (OSError, OverflowError, ValueError):
            return False

    def has_bytes(self, value: int) -> bool:
        return self.is_a(value, "ByteArray", "TrustedByteArray") and self.word(value, 12, 4) > 0

    def bytecode_sizes(self) -> list[str]:
        address, size = self.symbols["_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE"]
        letters = "".join(chr(ord("a") + each) for each in self.read(address, size))
        return [letters[size // 3 * i:size // 3 * (i + 1)] for i in range(3)]


def only(candidates: Iterable[int], fits: Callable[[int], bool]) -> int:
    [found] = filter(fits, candidates)
    return found


def measure_functions(node: Node, outer: int, plain: int, following: int) -> dict[str, int]:
    slot = node.published("class_SharedFunctionInfo__script_")
    script, next_script = node.word(outer, slot), node.word(following, slot)
    bytecode = node.word(plain, 8)
    assert node.is_a(script, "Script") and node.is_a(bytecode, "BytecodeArray")
    return {
        "SHARED_LITERAL_ID": only(range(slot + 8, slot + 28, 4), lambda at: (
            node.word(outer, at, 4), node.word(plain, at, 4)) == (2, 3)),
        "SCRIPT_ID": only(range(8, 96, 8), lambda at: (
            node.word(next_script, at) - node.word(script, at)) == 1 << 32),
        "SCRIPT_FIRST_LINE": only(range(8, 96, 8),
                                  lambda at: node.word(script, at) == FIRST_LINE << 32),
        "BYTECODE_POSITIONS": only(range(16, 48, 8),
                                   lambda at: node.has_bytes(node.word(bytecode, at))),
    }


def measure_exit_mode(node: Node, relocations: int) -> int:
    """Each exit has four relocations in a row, with numbers of 4, 4, 1 and 4 bytes."""
    data = node.read(relocations + 15, node.word(relocations, 12, 4))[::-1]
    return only(range(60), lambda mode: any(
        [data[at + distance] for distance in (0, 6, 12, 15)] == [
            (mode + step) << 2 | 3 for step in range(4)] for at in range(len(data) - 15)))


def measure_code(node: Node, code: int, shared: int) -> dict[str, int]:
    data_slot = only(range(8, 32, 8), lambda at: node.is_a(
        node.word(code, at), "FixedArray", "TrustedFixedArray", "ProtectedFixedArray"))
    data = node.word(code, data_slot)
    elements = [node.word(data, 16 + 8 * index) for index in range(10)]
    fields = {"CODE_DEOPTIMIZATION": data_slot, "CODE_POSITIONS": data_slot + 8}
    assert node.has_bytes(node.word(code, data_slot + 8))
    if not node.published("DeoptimizationDataLiteralArrayIndex"):
        fields["INDEX_SHARED"] = elements.index(shared)
        fields["INDEX_LITERALS"] = only(range(10),
                                        lambda at: node.is_a(elements[at], "WeakFixedArray"))
        fields["INDEX_INLININGS"] = only(range(1, 10), lambda at: node.has_bytes(elements[at]))
    if header := node.published("class_InstructionStream__instruction_start__"):
        stream = node.word(code, only(range(8, 48, 8), lambda at: node.is_a(
            node.word(code, at), "InstructionStream")))
        assert node.word(stream, 8) == code
        start = fields["CODE_START"] = only(range(8, 64, 8),
                                            lambda at: node.word(code, at) == stream - 1 + header)
        if node.has_bytes(node.word(stream, 16)):  # earlier versions have no Maglev
            fields["FIRST_EXIT_MODE"] = measure_exit_mode(node, node.word(stream, 16))
        if not node.published("class_Code__flags__"):
            turbofan = node.published("CodeKindBaseline") + 2
            fields["CODE_FLAGS"] = only(range(start + 8, start + 16, 4),
                                        lambda at: node.word(code, at, 4) % 16 == turbofan)
            fields["CODE_SIZE"] = fields["CODE_FLAGS"] + 8
            assert 64 < node.word(code, fields["CODE_SIZE"], 4) < 4096
    return fields


def measure(program: str) -> str:
    with subprocess.Popen(["stdbuf", "-o0", program, "--allow-natives-syntax", "-e", SCRIPT],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        printed = ""
        while not (version := re.search(r"version (\d+)\.(\d+)", printed)):
            assert process.stdout and (line := process.stdout.readline()), "node ended early"
            printed += line
        node = Node(process.pid)
        outer, plain, following = (int(each, 16)
                                   for each in re.findall(r"shared_info: (\w+)", printed))
        code = int(re.findall(r" - code: (\w+)", printed)[0], 16)
        fields = {
            **measure_functions(node, outer, plain, following), **measure_code(node, code, outer)}
        sizes = node.bytecode_sizes()
    offsets = "".join(f"        [V8_{name}] = {value},\n" for name, value in fields.items())
    texts = "".join("\n".join(f'        "{row[at:at + 70]}"'
                              for at in range(0, len(row), 70)) + ",\n" for row in sizes)
    return f"{{{version[1]}, {version[2]}, {{\n    {{\n{offsets}    }}, {{\n{texts}    }},\n}}}},\n"


if __name__ == "__main__":
    if not sys.argv[1:]:
        sys.exit(__doc__)
    add_row(Path(sys.argv[2]) if sys.argv[2:] else Path(__file__).with_name("v8.inc"),
            "measure_v8.py", measure(sys.argv[1]))
