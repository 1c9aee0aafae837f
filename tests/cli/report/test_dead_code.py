"""Debug information of code that a linker or compiler has discarded, or folded into other code."""
import collections
import re

import pytest

from harness import SYMBOLIZE, TESTS, matrix, require

TOOLCHAINS = [("gcc", "gold", 5), ("gcc", "bfd", 4), ("clang", "lld", 5),
              matrix("gcc", "gold", 4), matrix("gcc", "bfd", 5), matrix("gcc", "lld", 4),
              matrix("gcc", "mold", 5), matrix("clang", "gold", 4), matrix("clang", "gold", 5),
              matrix("clang", "bfd", 5), matrix("clang", "mold", 4)]


def functions(prefix, count, attribute=""):
    """Of few different sizes, so that dead ones come to lie exactly on live ones."""
    return "".join(f"""
static inline __attribute__((always_inline)) void {prefix}_inner{n}(void) {{
    {"sink = 1000; " * (1 + n % 2)}
}}
{attribute} void {prefix}{n}(void) {{
    sink = {n};
    {prefix}_inner{n}();
}}""" for n in range(count))


def caller(name, prefix, count):
    return f"\nvoid {name}(void) {{ {''.join(f'{prefix}{n}(); ' for n in range(count))}}}\n"


def describe_live_code(sprof, binary):
    symbols = sprof.shell(f"nm -S {binary}")
    places = {int(start, 16) + offset: (name, offset) for start, size, name in
              re.findall(r"(?m)^(\w+) (\w+) [tT] ((?:live|hot|bare)\d+)$", symbols)
              for offset in range(int(size, 16))}
    query = "".join(f"{address:x}\n" for address in places)
    frames = collections.defaultdict(list)
    for row in sprof.finish(sprof.spawn(SYMBOLIZE, f"./{binary}"), stdin=query).stdout.splitlines():
        address, *frame = row.split("\t")
        frames[places[int(address, 16)]].append(frame)
    return frames


@pytest.mark.parametrize("compiler, linker, version", TOOLCHAINS)
def test_discarding_code_changes_nothing_about_the_rest(sprof, compiler, linker, version):
    require(compiler, f"ld.{linker}")
    head, kept = "extern volatile int sink;\n", "__attribute__((noinline))"
    in_section = '__attribute__((noinline, section(".text.{}")))'.format
    sources = {
        "dead": head + functions("dead", 150, in_section("dead")),
        "mixed": head + functions("unused", 150, in_section("unused")) +
        functions("hot", 8, in_section("kept")) + caller("run_hot", "hot", 8),
        "live": head + functions("live", 8, kept) + caller("run_live", "live", 8),
        "bare": "volatile int sink; void run_hot(void), run_live(void);" +
        functions("bare", 8, kept) + caller("run_bare", "bare", 8) +
        "int main(void) { run_hot(); run_live(); run_bare(); }",
    }
    for name, source in sources.items():
        (sprof.dir / f"{name}.c").write_text(source)
    link = f"{compiler} -fuse-ld={linker} dead.o mixed.o live.o bare.o"
    sprof.shell(f"""{compiler} -O1 -falign-functions=16 -gdwarf-{version} -c dead.c mixed.c live.c
                    {compiler} -O1 -falign-functions=16 -c bare.c
                    {link} -Wl,--gc-sections -o run""")
    assert "dead0" not in sprof.shell("nm run")
    found = describe_live_code(sprof, "run")
    sprof.shell(f"{link} -o whole")
    assert found == describe_live_code(sprof, "whole")
    assert found["bare3", 0] == [["bare3", "", "0"]]
    assert ["hot_inner3", "hot3"] in ([frame[0] for frame in frames] for frames in found.values())


TWINS = """#include "burn.h"
%s
INLINED void add_weights(void) { BURN(40); }
%s __attribute__((noinline)) void total_weight(void) { add_weights(); }
INLINED void add_prices(void) { BURN(40); }
%s __attribute__((noinline)) void cost(void) { add_prices(); }
%s
int main(void) { total_weight(); cost(); return 0; }
"""
TWIN_LINES = [r"total_weight \(twins\.\w+:4\);[^;]*add_weights \(twins\.\w+:3\)$",
              r"cost \(twins\.\w+:6\);[^;]*add_prices \(twins\.\w+:5\)$"]
FOLD = "-ffunction-sections -Wl,--icf=all -fuse-ld="


@pytest.mark.parametrize("compiler, flags, is_local", [
    ("gcc", f"-fno-ipa-icf {FOLD}gold", False),
    ("gcc", "-fipa-icf", True),
    ("g++", f"-fno-ipa-icf {FOLD}lld", True),
    matrix("gcc", f"-fno-ipa-icf -gdwarf-4 {FOLD}mold", False),
    matrix("gcc", f"-fno-ipa-icf {FOLD}gold", True),
    matrix("g++", "-fipa-icf", True),
    matrix("clang", f"-gdwarf-4 {FOLD}lld", True),
    matrix("clang++", f"{FOLD}gold", False),
    matrix("clang++", f"{FOLD}mold", False),
])
def test_folded_function_is_wholly_one_of_the_twins(sprof, compiler, flags, is_local):
    require(compiler)
    file, is_cxx = ("twins.cpp", True) if "++" in compiler else ("twins.c", False)
    storage = "static" if is_local else ""
    (sprof.dir / file).write_text(TWINS % ("namespace shop {" if is_cxx else "", storage, storage,
                                           "} using namespace shop;" if is_cxx else ""))
    sprof.shell(f"{compiler} -O2 -g -I{TESTS}/cases {flags} {file} -o run")
    assert len(set(re.findall(r"(?m)^(\w+) . .*(?:total_weight|cost)", sprof.shell("nm run")))) == 1
    sprof.profile("./run")
    stacks = sprof.folded("--lines")
    assert stacks.share("|".join(TWIN_LINES)) > 0.8, stacks


def test_alias_keeps_its_public_name(sprof):
    (sprof.dir / "alias.c").write_text("""#include "burn.h"
        INLINED void search(void) { BURN(80); }
        KEEP void pool_take_block(void) { search(); }
        void take(void) __attribute__((alias("pool_take_block")));
        int main(void) { take(); return 0; }""")
    sprof.shell(f"gcc -O2 -g -I{TESTS}/cases alias.c -o run")
    assert sprof.profile("./run").share("main;take;search$") > 0.8
