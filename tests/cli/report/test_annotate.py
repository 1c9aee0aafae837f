"""Source and assembly."""
import json
import os
import re

import pytest

from harness import PROGRAMS, TESTS, percent, share_of_line
from machine import CPU, MACHINE


def test_annotate_source(phases):
    text = phases.run("annotate", "changing").stdout
    shown = re.search(r"(?m)^ +([\d.]+)% .* ([\d.]+)% .* BURN\(ms\); /\* the hot line", text)
    assert float(shown[1]) == float(shown[2]) == percent(share_of_line(phases, "the hot line"))
    assert "Warning" not in text
    shown = re.search(r"(?m)^ {18} +([\d.]+)% .* changing\(atol",
                      phases.run("annotate", "main").stdout)
    assert float(shown[1]) == percent(share_of_line(phases, "changing(atol"))


def test_moved_and_changed_source(sprof):
    sprof.shell(f"mkdir -p old/src; cp {PROGRAMS}/phases.c old/src; "
                f"gcc -O2 -g -I{TESTS}/cases -I{PROGRAMS} old/src/phases.c -o run; mv old new")
    sprof.profile("./run", 100, 0)
    assert "--source-dir" in sprof.run("annotate", "changing").stdout
    found = sprof.run("annotate", "changing", "--source-dir", "new").stdout
    assert "the hot line" in found and "Warning" not in found
    source = sprof.dir / "new/src/phases.c"
    source.write_text(source.read_text().replace("the hot line", "\x1b]0;title\x07"))
    os.utime(source, (2**32, 2**32))
    changed = sprof.run("annotate", "changing", "--source-dir", "new").stdout
    assert "has changed since the build" in changed and "\x1b" not in changed


def test_annotate_assembly(phases):
    text = phases.run("annotate", "--asm", "changing").stdout
    shares = re.findall(r"(?m)^ +([\d.]+)% .* [0-9a-f]+ [ ,`|>-]{6} \w", text)
    assert sum(map(float, shares)) == pytest.approx(100 * phases.folded().share(";changing$"),
                                                    abs=0.051 * len(shares))
    assert re.search(r",-*> ", text) and re.search(r"`-+ (j\w+|b\.\w+|b) ", text)
    assert re.search(r"# phases\.c:\d+  BURN", text)
    assert re.search(r"% .* (callq?|bl) +#?0x\w+ <changing>",
                     phases.run("annotate", "--asm", "by_proxy").stdout)


def test_annotate_without_debug_information(sprof, program):
    sprof.profile(program("phases", "-g0"), 100, 0)
    assert "--asm" in sprof.run("annotate", "changing", status=1).stderr
    assert MACHINE.multiply in sprof.run("annotate", "changing", "--asm").stdout


def test_assembly_that_capstone_does_not_know_keeps_its_place(sprof, program):
    path = program("vectors")
    sprof.profile(path)
    dump = sprof.shell(f"objdump --disassemble=vectors --no-show-raw-insn {path}")
    text = sprof.run("annotate", "--asm", "vectors").stdout
    assert re.findall(r"(?m) ([0-9a-f]{3,}) [ ,`|>-]{6} [.a-z]", text) == \
        re.findall(r"(?m)^ +([0-9a-f]+):\t", dump)
    first, last = {"x86_64": (r"vpdpbusd|\.byte +0x62, 0xf2, 0x6d, 0x48, 0x50, 0xd9\n", "vpaddd"),
                   "aarch64": (r"sdot|\.byte +0x41, 0x00, 0x83, 0x44\n", r"add +v1\.4s")}[CPU]
    assert re.search(first, text) and re.search(last, text)


def test_an_inlined_function_alone_intels_syntax_and_the_vdso(sprof):
    (sprof.dir / "host.c").write_text("""#include <time.h>
volatile long sum;
static inline void guest(void) { for (int i = 0; i < 100; i++) sum += i; }
int main(void) {
    for (struct timespec now; sum < 5000000000; clock_gettime(CLOCK_MONOTONIC, &now)) guest();
}""")
    sprof.shell("gcc -O2 -g host.c -o host")
    sprof.record("./host")
    whole, part, intel = (sprof.run("annotate", *words).stdout for words in [
        ("--asm", "main"), ("--asm", "guest"), ("--intel", "guest")])
    assert "clock_gettime" in whole and "clock_gettime" not in part and "sum += i" in part
    assert ("ptr [" in intel and "%r" in part) == (os.uname().machine == "x86_64")
    rows = json.loads(sprof.run("report", "--json").stdout)["rows"]
    name = next(row["name"] for row in rows if row["module"] == "[vdso]")
    assert " in [vdso]" in sprof.run("annotate", "--asm", f"{name}@[vdso]").stdout
