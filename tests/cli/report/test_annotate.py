"""Source and assembly."""
import os
import re

from harness import PROGRAMS, TESTS


def test_annotate_source(phases):
    text = phases.run("annotate", "changing").stdout
    assert re.search(r"(?m)^ +6\d\.\d% .* 6\d\.\d% .* BURN\(ms\); /\* the hot line", text)
    assert "Warning" not in text
    assert re.search(r"(?m)^ {18} +[45]\d\.\d% .* changing\(atol", phases.run(
        "annotate", "main").stdout)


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
    assert 60 < sum(map(float, shares)) < 72
    assert re.search(r",-*> ", text) and re.search(r"`-+ j\w+ ", text)
    assert re.search(r"# phases\.c:\d+  BURN", text)
    assert re.search(r"% .* callq? +0x\w+ <changing>",
                     phases.run("annotate", "--asm", "by_proxy").stdout)


def test_annotate_without_debug_information(sprof, program):
    sprof.profile(program("phases", "-g0"), 100, 0)
    assert "--asm" in sprof.run("annotate", "changing", status=1).stderr
    assert "imul" in sprof.run("annotate", "changing", "--asm").stdout
