"""Whole stacks from any compiler, linker and runtime."""
import os
import re
import struct
import sys

import pytest

from harness import TESTS, WORKLOADS, matrix, require
from machine import MACHINE

ROUTES = ["main;grown", "main;realigned", "main;with_cold_part;rare", "main;switched",
          "main;.*compare", "main;.*handler", "in_thread"]
NO_TABLES = "-g0 -fno-asynchronous-unwind-tables -fno-unwind-tables"


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-O0"), ("gcc", "-O3 -flto"), ("gcc", "-static"), ("gcc", "-Wl,--no-eh-frame-hdr"),
    ("gcc", NO_TABLES), ("clang", "-flto -fuse-ld=lld"), ("musl-gcc", "-O1"),
    matrix("gcc", "-Os"), matrix("gcc", MACHINE.branch_flags),
    matrix("gcc", "-fuse-ld=mold -gdwarf-4"), matrix("gcc", "-static-pie"),
    matrix("gcc", f"-O0 {NO_TABLES}"), matrix("gcc", f"-Os -fstack-clash-protection {NO_TABLES}"),
    matrix("clang", "-O0 -gdwarf-4"), matrix("clang", "-Os -fuse-ld=mold"),
    matrix("clang", f"{MACHINE.branch_flags} {NO_TABLES}"), matrix("musl-gcc", "-static"),
])
def test_every_route_is_whole(sprof, sampler, program, compiler, flags):
    require("mold", "ld.lld")
    stacks = sprof.profile(program("tangle", *flags.split(), compiler=compiler))
    for route in ROUTES:
        assert stacks.count(rf"^[^\[].*;{route};leaf$") > 25, f"{route}\n{stacks}"
    assert stacks.share(r"^\[truncated\]") < 0.03


def test_stripped_musl_has_the_same_shape(sprof, program):
    sprof.shell(f"strip -o run {program('tangle', '-static', compiler='musl-gcc')}")
    assert sprof.profile("./run").share(r"^\[truncated\]") < 0.03


def test_guessed_frames_are_counted(sprof, program):
    sprof.profile(program("spin", *NO_TABLES.split()), 100)
    assert sprof.info()["quality"]["guessed"] > 0.9
    sprof.profile(program("spin"), 100)
    assert sprof.info()["quality"]["guessed"] < 0.05


@pytest.mark.parametrize("flags", ["-fuse-ld=lld", MACHINE.branch_flags,
                                   matrix("-fuse-ld=mold"), matrix("-Wl,-z,now")])
def test_plt_stubs_of_each_linker(sprof, flags):
    case = TESTS / "cases/plt-stub"
    sprof.shell(f"""gcc -O2 -I{case}/.. -fPIC -shared {case}/tiny.c -o libtiny.so
                    gcc -O2 -I{case}/.. {flags} {case}/main.c -L. -ltiny -Wl,-rpath,$PWD -o run""")
    stacks = sprof.profile("./run")
    assert stacks.count(r"^_start;.*call_loop;tiny_(one|two)@plt$") > 0
    assert stacks.share(r"^\[truncated\]|run\+0x") < 0.02


@pytest.mark.parametrize("command", [
    matrix(["clang++", "-std=c++17", "-O0", "-c", WORKLOADS / "templates.cpp"]),
    [sys.executable, WORKLOADS / "threads.py"],
    ["ruby", WORKLOADS / "threads.rb"],
], ids=lambda command: os.path.basename(command[0]))
def test_real_programs_reach_their_root(sprof, command):
    require(command[0])
    stacks = sprof.busy_profile(*command)
    assert stacks.share(r"^\[truncated\]") <= 0.005


@pytest.mark.parametrize("flags", ["", matrix("-ldflags='-s -w'"),
                                   matrix("-buildmode=pie -ldflags='-s -w'")])
def test_go(sprof, flags):
    require("go")
    sprof.shell(f"env -u XDG_CACHE_HOME go build {flags} -o run {WORKLOADS}/goroutines.go")
    samples = truncated = 0
    while samples < 3000:  # one run on a fast CPU has too few to measure so small a share
        stacks = sprof.profile("./run")
        assert stacks.count(r"^runtime\.goexit;main\.main\.func1;main\.work;.*;compress/flate") > 20
        samples += stacks.count()
        truncated += stacks.count(r"^\[truncated\]")
    assert truncated <= 0.005 * samples
    assert sprof.folded("--lines").count(r";main\.work \(goroutines\.go:\d+\);sort\.Slice") > 0


def go_module_record(image):
    """Its offset in a program with a fixed address. It points to the table and its names."""
    base, = struct.unpack_from("<Q", image, 64 + 16)  # the address of the program headers
    for header in re.finditer(rb"[\xf0\xf1]\xff\xff\xff\0\0.\x08", image):
        table = base - 64 + header.start()
        names = table + struct.unpack_from("<I", image, header.start() + 32)[0]
        if (found := image.find(struct.pack("<QQ", table, names))) > 0:
            return found


@pytest.mark.matrix
def test_go_that_has_moved_its_inlined_calls(sprof):
    """Go 1.27 puts three more words before their address."""
    require("go")
    sprof.env["SPROF_STORE_MB"] = "0"
    sprof.shell("env -u XDG_CACHE_HOME CGO_ENABLED=0 go build -ldflags='-s -w' -o run "
                f"{TESTS}/cases/common/engine.go")
    stacks = sprof.profile("./run")
    assert stacks.count(r"work;main\.inlined;main\.leaf$") > 100
    run = sprof.dir / "run"
    image, status = run.read_bytes(), run.stat()
    start = go_module_record(image) + 8 * 36
    end = start + 8 * 12

    def report_with(words):
        run.write_bytes(image[:start] + words + image[end:])
        os.utime(run, ns=(status.st_atime_ns, status.st_mtime_ns))
        sprof.forget_cache()
        return sprof.folded(), "inlined calls or lines are missing" in sprof.run("report").stdout

    assert report_with(bytes(24) + image[start:end - 24]) == (stacks, False)
    flat, is_marked = report_with(bytes(end - start))
    assert is_marked and flat.count(r"work;main\.leaf$") == stacks.count(r"inlined;main\.leaf$")


def test_go_in_the_vdso(sprof, sampler):
    require("go")
    (sprof.dir / "main.go").write_text("""package main
        import "time"
        func main() { for i := 0; i < 4000000; i++ { time.Now() } }""")
    sprof.shell("env -u XDG_CACHE_HOME go build -o run main.go")
    assert sprof.profile("./run").share(r"^runtime\.goexit;runtime\.main;main\.main") > 0.9
