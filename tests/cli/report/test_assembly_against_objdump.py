"""Where instructions begin, and what they say, against objdump on real vector code."""
import os
import re

import pytest

from harness import SYMBOLIZE, matrix, require
from machine import MACHINE

DISASSEMBLE = SYMBOLIZE.with_name("disassemble")

RARE_CODE = """
    vpperm %xmm6, %xmm1, %xmm3, %xmm3
    vprotd $3, 8(%rax), %xmm1
    bextr $0x1234, %eax, %ebx
    vphaddbw %xmm1, %xmm2
    pop 8(%rax)
    extrq $1, $2, %xmm1
    insertq $1, $2, %xmm1, %xmm2
    pfadd %mm1, %mm2
    vaddph 64(%rax, %rbx, 2), %zmm18, %zmm3
    vfmadd132ph %zmm1, %zmm2, %zmm3
    vcmpph $1, %zmm1, %zmm2, %k1
    tdpbssd %tmm1, %tmm2, %tmm3
    tileloadd (%rax, %rbx, 4), %tmm1
    vpscatterdd %zmm20, -2(%r14, %zmm3){%k1}
    vpaddw 0x1380(%r15, %rbp), %ymm20, %ymm19
    vpmovm2d %k5, %zmm3
    vpshufd $1, 4(%rip), %zmm1
    vzeroupper
    serialize
    ret
"""


def disassemble(sprof, path, ranges):
    query = "".join(f"{start:x} {end:x}\n" for start, end in ranges)
    rows = sprof.finish(sprof.spawn(DISASSEMBLE, path), stdin=query).stdout.splitlines()
    return {int(address, 16): text for address, text in (row.split("\t") for row in rows)}


def compare(sprof, path):
    """Returns how many vector instructions there were."""
    require("objdump")
    dump = sprof.shell(f"objdump -dwz -j .text {path}")
    rows = re.findall(r"(?m)^ *(\w+):\t([0-9a-f ]+)\t(.*)", dump)
    theirs = {int(address, 16): text for address, _, text in rows}
    ours = disassemble(sprof, path, [(min(theirs), max(theirs) + len(rows[-1][1].split()))])
    # objdump takes a wait and the x87 instruction after it for one.
    waits = {int(address, 16) + 1 for address, code, _ in rows if re.match(r"9b \w", code)}
    assert sorted(ours.keys() ^ (theirs.keys() | waits))[:10] == []

    def essence(text):
        return text[:4], re.findall(r"%\w+", text)

    vectors = [address for address, text in theirs.items() if re.match(r"[vk]\w+ +\S", text)]
    assert [(theirs[address], ours[address]) for address in vectors
            if not ours[address].startswith(".byte") and
            essence(ours[address]) != essence(theirs[address])][:10] == []
    return len(vectors)


@pytest.mark.parametrize("library", ["libmvec.so.1", matrix("libc.so.6"), matrix("libdav1d.so.6")])
def test_real_code(sprof, library):
    path = os.path.join(os.path.dirname(MACHINE.libc), library)
    if not os.path.exists(path):
        pytest.skip(f"{library} is not installed")
    assert compare(sprof, path) > 5000


def link(sprof, code):
    (sprof.dir / "code.s").write_text(code)
    sprof.shell("gcc -shared -nostdlib code.s -o code.so")
    return "./code.so"


def test_rare_encodings(sprof):
    assert compare(sprof, link(sprof, RARE_CODE)) > 5


def test_data_that_is_jumped_over_swallows_no_instruction(sprof):
    path = link(sprof, "start: jmp 1f; .byte 0x48, 0xb8; 1: .fill 8, 1, 0x90; ret\n")
    start = int(sprof.shell("nm code.so | sed -n 's/ t start//p'"), 16)
    assert [text[:3] for text in disassemble(sprof, path, [(start, start + 13)]).values()] == \
        ["jmp", ".by", *["nop"] * 8, "ret"]
