"""Names, lines and inlined calls, from each form of debug information."""
import re
import shutil

import pytest

from harness import PROGRAMS, SYMBOLIZE, TESTS, matrix, require
from machine import MACHINE


def line_of(text):
    lines = (PROGRAMS / "spin.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.strip() == text)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flag", ["-gdwarf-4", "-gdwarf-5", "-flto", "-gz", "-O0"])
def test_lines_and_inlined_calls(sprof, program, compiler, flag):
    linker = ["-fuse-ld=lld"] if compiler == "clang" else []
    sprof.profile(program("spin", flag, *linker, compiler=compiler), 100)
    expected = [("main", "outer(atol(argv[1]));"), ("outer", "inlined(ms);"),
                ("inlined", "leaf(ms);"), ("leaf", "BURN(ms);")]
    stack = ";".join(f"{name} (spin.c:{line_of(text)})" for name, text in expected)
    assert sprof.folded("--lines").share(re.escape(stack) + "$") > 0.9
    assert sprof.folded("--no-inline").share("main;outer;leaf$") > 0.9


def test_stripped_function_is_named_by_its_start(sprof, program):
    symbols = sprof.shell(f"strip -o stripped {program('spin')}; nm {program('spin')}")
    start = {name: int(address, 16) for address, name in re.findall(r"(\w+) [tT] (\w+)", symbols)}
    stacks = sprof.profile("./stripped", 100)
    names = ";".join(rf"stripped\+{start[name]:#x}" for name in ("main", "outer", "leaf"))
    assert stacks.share(names + "$") > 0.9
    assert "unnamed in stripped" in sprof.run("report").stdout


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]])
def test_changed_binary_is_never_used(sprof, program, flags):
    shutil.copy(program("spin", *flags), sprof.dir / "changing")
    sprof.profile("./changing", 100)
    sprof.forget_cache()
    shutil.copy(program("deep", *flags), sprof.dir / "changing")
    stacks = sprof.folded()
    assert stacks.share(r"^\[truncated\];.*changing\+0x\w+$") > 0.9
    assert stacks.count("leaf|descend|main;") <= 5
    assert "has changed since the recording" in sprof.run("report").stdout


def test_debug_file_of_another_build_is_never_used(sprof, program):
    sprof.shell(f"""objcopy --only-keep-debug {program('deep')} run.debug
                    objcopy --strip-all --add-gnu-debuglink=run.debug {program('spin')} run""")
    assert sprof.profile("./run", 100).share(r"run\+0x\w+$") > 0.9


def test_rust_legacy_names(sprof):
    require("rustc")
    source = TESTS / "cases/rust-v0/main.rs"
    sprof.shell(f"rustc --edition 2021 --crate-name demo -O -g {source} -o run")
    stacks = sprof.profile("./run")
    assert stacks.share(r"demo::main;.*Digest>::digest;demo::work::inlined;demo::work::leaf") > 0.9
    assert stacks.count(r"::h[0-9a-f]{16}|\$LT\$") == 0


NESTED_C = """
int main(int count, char **words) {
    int fib(int n) { return n < 2 ? count : fib(n - 1) + fib(n - 2); }
    return !fib(38);
}
"""

FORTRAN_MODULE = """
module sums
contains
  recursive integer function fib(n) result(sum)
    integer, value :: n
    sum = 1
    if (n > 1) sum = fib(n - 1) + fib(n - 2)
  end function
end module
program run
  use sums
  print *, fib(38 + command_argument_count())
end program
"""


@pytest.mark.parametrize("compiler, file, source, name", [
    ("gcc", "run.c", NESTED_C, "fib"),
    ("gfortran", "run.f90", FORTRAN_MODULE, "sums::fib"),
], ids=["nested C", "Fortran"])
def test_a_function_has_one_name_inlined_or_not(sprof, compiler, file, source, name):
    require(compiler)
    (sprof.dir / file).write_text(source)
    sprof.shell(f"{compiler} -O3 -g {file} -o run")
    stacks = sprof.profile("./run")
    assert stacks != sprof.folded("--no-inline")
    assert {frame for stack in stacks for frame in stack.split(";") if "fib" in frame} == {name}


def test_names_from_the_target_stay_text(sprof, program):
    evil = "x\x1b[2J;\ny"
    sprof.finish(sprof.spawn("objcopy", "--redefine-sym", f"leaf={evil}", "--strip-debug",
                             program("spin"), evil))
    assert sprof.profile(f"./{evil}", 100).share(re.escape(r";x\x1b[2J,\x0ay") + "$") > 0.9
    for arguments in (["report"], ["report", "--tree", "--group-by", "thread"], ["info"],
                      ["info", "--json"], ["report", "--folded"]):
        done = sprof.run(*arguments)
        assert "\x1b" not in done.stdout + done.stderr


STUBS_C = """
#include <stdlib.h>
#include <string.h>
__attribute__((noinline)) static void release(void *block) { free(block); }
void copy(const char *name) { release(strdup(getenv(name))); release(strdup(name)); }
"""


@pytest.mark.parametrize("flags", ["", matrix(MACHINE.branch_flags), matrix("-fno-plt"),
                                   matrix("-fuse-ld=gold"), matrix("-fuse-ld=lld"),
                                   matrix("-fuse-ld=mold")])
def test_names_and_stubs_need_no_section_headers(sprof, flags):
    require("llvm-objcopy")
    (sprof.dir / "stubs.c").write_text(STUBS_C)
    sprof.shell(f"""gcc -O2 -s -shared -fPIC {flags} stubs.c -o with.so
                    llvm-objcopy --strip-sections with.so without.so""")
    query = "".join(f"{address:x}\n" for address in range(0, 0x3000, 2))
    expected, found = (sprof.finish(sprof.spawn(SYMBOLIZE, path), stdin=query).stdout.splitlines()
                       for path in ("./with.so", "./without.so"))
    assert found == expected
    assert {"copy", "__cxa_finalize@plt"} <= {row.split("\t")[1] for row in found}
