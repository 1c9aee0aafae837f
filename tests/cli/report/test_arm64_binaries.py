"""Names and instructions of arm64 binaries, which any host can build and read."""
import re

import pytest

from harness import SYMBOLIZE, require

pytestmark = pytest.mark.matrix

GCC = "aarch64-linux-gnu-gcc"
OBJDUMP = "aarch64-linux-gnu-objdump"

CALLER = """
    void first(void), second(void), taken(void);
    static void chosen(void) {}
    static void (*choose(void))(void) { return chosen; }
    static void indirect(void) __attribute__((ifunc("choose")));
    void (*pointer)(void);
    void _start(void) { pointer = taken; first(); second(); taken(); indirect(); pointer(); }
"""
CALLEES = "void first(void) {} void second(void) {} void taken(void) {}"


def names_at(sprof, path, addresses):
    query = "".join(f"{address:x}\n" for address in addresses)
    rows = sprof.finish(sprof.spawn(SYMBOLIZE, path), stdin=query).stdout.splitlines()
    return {int(row.split("\t")[0], 16): row.split("\t")[1] for row in rows}


def instructions(sprof, path):
    dump = sprof.shell(f"{OBJDUMP} -dwz {path}")
    return {int(address, 16): text
            for address, text in re.findall(r"(?m)^ *(\w+):\t\w{8} \t(.*)", dump)}


@pytest.mark.parametrize("linker, flags", [
    *((linker, f"{kind} {protection}") for kind in ("", "-pie", "-shared")
      for linker in ("ld.bfd", "ld.lld")
      for protection in ("", "-z force-bti", "-z pac-plt", "-z force-bti -z pac-plt -z now")),
    *(("mold", kind) for kind in ("", "-pie", "-shared", "-pie -z now"))])
def test_every_instruction_of_a_stub_has_its_name(sprof, linker, flags):
    linker = "aarch64-linux-gnu-ld.bfd" if linker == "ld.bfd" else linker
    require(GCC, OBJDUMP, linker)
    (sprof.dir / "caller.c").write_text(CALLER)
    (sprof.dir / "callees.c").write_text(CALLEES)
    code = "-fPIC" if re.search("-pie|-shared", flags) else "-fno-pic"
    sprof.shell(f"""{GCC} -shared -fPIC -nostdlib callees.c -o callees.so
                    {GCC} -c {code} -mbranch-protection=standard caller.c
                    {linker} -m aarch64linux {flags} caller.o callees.so -o caller""")
    code = instructions(sprof, "caller")
    stubs = [int(text.split()[1], 16) for text in code.values() if text.startswith("bl\t")]
    expected = {}
    for address, name in zip(stubs, ["first", "second", "taken", "choose|indirect"], strict=True):
        end = next(at for at in code if at >= address and code[at].startswith("br\t"))
        expected.update(dict.fromkeys(range(address, end + 4, 4), name))
    found = names_at(sprof, "./caller", expected)
    assert len(expected) >= 12
    assert [(at, name) for at, name in found.items()
            if not re.fullmatch(f"({expected[at]})@plt", name)] == []


def test_mapping_symbols_name_nothing(sprof):
    require(GCC, OBJDUMP)
    (sprof.dir / "code.s").write_text("""
                nop
                ret
                .word 1
                nop
        "$x.7": ret
        sizeless:
                b 1f
                .word 2
        1:      ret
    """)
    sprof.shell(f"{GCC} -shared -nostdlib code.s -o code.so")
    assert {"$x", "$d"} <= set(sprof.shell(f"{OBJDUMP} -t --special-syms code.so").split())
    start = min(instructions(sprof, "code.so"))
    names = list(names_at(sprof, "./code.so", range(start, start + 32, 4)).values())
    assert names[5:] == ["sizeless"] * 3 and not re.search(r"\$|sizeless", " ".join(names[:5]))


def test_instructions_against_objdump(sprof):
    """They choose different aliases, so only the registers are compared."""
    require(GCC, OBJDUMP)
    libc = sprof.shell(f"{GCC} -print-file-name=libc.so.6").strip()
    theirs = instructions(sprof, f"-j .text {libc}")
    query = f"{min(theirs):x} {max(theirs) + 4:x}\n"
    tool = sprof.spawn(SYMBOLIZE.with_name("disassemble"), libc)
    listing = sprof.finish(tool, stdin=query).stdout
    ours = {int(address, 16): text for address, text in re.findall(r"(\w+)\t(.*)", listing)}
    assert ours.keys() == theirs.keys()
    known = [address for address, text in ours.items() if not text.startswith(".byte")]
    assert len(known) > 0.99 * len(ours) > 100000

    def registers(text):
        return re.findall(r"\b[xwv]\d\d?\b", re.sub("<.*", "", text))

    assert [(ours[at], theirs[at]) for at in known
            if registers(ours[at]) != registers(theirs[at])][:10] == []
