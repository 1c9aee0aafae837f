"""Builds that share a build ID are told apart, and a recording keeps the names that it had."""
import shutil
import signal

import pytest

from harness import TESTS, matrix, require, stat_fields, wait_for
from known_stacks import build_case, check_case
from recordings import without_digests

SOURCE = """
#include "burn.h"
INLINED void INNER(void) { BURN(60); }
static KEEP void NAME(void) { INNER(); }
int main(void) { NAME(); return 0; }
"""
FIXED_ID = "-Wl,--build-id=0x5eed5eed"
SPLIT = "objcopy --only-keep-debug run run.debug; objcopy -S --add-gnu-debuglink=run.debug run"


def build_command(sprof, name, compiler="gcc", inner="inner"):
    """Every build gets the same time, as in a reproducible one."""
    require(compiler.split()[0])
    (sprof.dir / "main.c").write_text(SOURCE)
    return (f"{compiler} -O2 -fno-optimize-sibling-calls -I{TESTS}/cases -DNAME={name} "
            f"-DINNER={inner} main.c -o run; touch -d @1 run")


def build(sprof, name, compiler="gcc", then="true", inner="inner"):
    sprof.shell(f"{build_command(sprof, name, compiler, inner)}; {then}")


def record(sprof, output="sprof.data"):
    sprof.record("./run", flags=["--no-kernel", "-o", output])


def names(sprof, *arguments):
    """Those of the names under test that a report shows."""
    stacks = sprof.folded(*arguments)
    return {name for name in ("load", "scan") if stacks.count(rf"\b{name}\b")}


@pytest.mark.parametrize("compiler, then", [
    ("gcc", "true"), ("gcc", SPLIT), matrix(f"gcc -g {FIXED_ID}", SPLIT),
    matrix(f"clang -fuse-ld=lld -static {FIXED_ID}", "true"),
    matrix("gcc -Wl,--build-id=none", "true")], ids=["ld", "split", "fixed", "lld", "no ID"])
def test_a_function_is_renamed(sprof, sampler, compiler, then):
    for name in "load", "scan":
        build(sprof, name, compiler, then)
        record(sprof, name)
    assert names(sprof, "load") == {"load"} and names(sprof, "scan") == {"scan"}
    sprof.forget_cache()
    assert names(sprof, "load") == set() and names(sprof, "scan") == {"scan"}
    assert "has changed since the recording" in sprof.run("report", "load").stdout


def test_an_inlined_function_is_renamed_under_a_fixed_id(sprof):
    for name in "load", "scan":
        build(sprof, "outer", f"gcc -g {FIXED_ID}", inner=name)
        record(sprof, name)
    assert names(sprof, "load") == {"load"} and names(sprof, "scan") == {"scan"}


def test_a_function_is_renamed_during_the_recording(sprof, sampler):
    for name in "load", "scan":
        build(sprof, name, then=f"mv run {name}")
    stacks = sprof.profile("sh", "-c", "for each in load scan; do cp -p $each run; ./run; "
                                       "sleep 0.1; rm run; done")
    assert stacks.count("main;load$") > 30 and stacks.count("main;scan$") > 30


def record_late(sprof, unseen):
    """The recorder gets inodes for build IDs, and looks only once `unseen` has run and ended."""
    require("setarch")
    for name in "load", "scan":
        build(sprof, name, then=f"mv run {name}")
    shell = sprof.spawn_ready("sh", "-c", f"echo ready; read go; {unseen}")
    recorder = sprof.under("setarch", "--uname-2.6").attach("-F", 200, "-p", shell.pid)
    recorder.send_signal(signal.SIGSTOP)
    wait_for(lambda: stat_fields(recorder.pid)[0] == "T", "the recorder to stop")
    sprof.finish(shell, stdin="\n")
    recorder.send_signal(signal.SIGCONT)
    sprof.finish(recorder)


@pytest.mark.parametrize("unseen, expected", [
    ("./load", {"load"}),
    ("cp -p load run; ./run; cp -p scan run", set()),
    matrix("cp -p load run; ./run; rm run; cp -p scan run", set())])
def test_a_process_that_ends_before_its_binary_is_seen(sprof, unseen, expected):
    record_late(sprof, unseen)
    assert names(sprof) == expected


def test_a_stripped_rebuild_gets_no_names_from_the_store(sprof):
    build(sprof, "load")
    record(sprof)
    build(sprof, "scan", then="strip run")
    record(sprof)
    assert names(sprof) == set()


def test_copies_and_twins_are_used_unless_they_are_of_another_build(sprof):
    sprof.env["SPROF_STORE_MB"] = "0"
    sprof.shell("mkdir copy twin split other other-split")
    split_into = "objcopy --only-keep-debug run {0}/run.debug; strip -o {0}/run run".format
    build(sprof, "scan", then=f"cp run other; {split_into('other-split')}")
    build(sprof, "load", then=f"cp run copy; strip -g -o twin/run run; {split_into('split')}")
    record(sprof)
    (sprof.dir / "run").unlink()
    for folder in "copy", "twin", "split":
        assert names(sprof, "--debug-dir", folder) == {"load"}, folder
    for folder in "other", "other-split":
        assert names(sprof, "--debug-dir", folder) == set(), folder
    assert names(sprof, "--debug-dir", "other", "--debug-dir", "copy") == {"load"}


def test_a_patched_copy_takes_its_names_from_the_original(sprof):
    require("patchelf")
    build(sprof, "load", "gcc -g -no-pie",
          f"mkdir built; cp run built; strip run; patchelf --set-rpath /{'x' * 200} run")
    record(sprof)
    assert sprof.folded("--debug-dir", "built").share("^_start;.*;main;load;inner$") > 0.8
    (sprof.dir / "run").unlink()
    sprof.forget_cache()
    assert names(sprof, "--debug-dir", "built") == set()  # its code lies elsewhere in the file


def test_a_debug_file_of_another_library_with_the_same_id_is_not_used(sprof):
    for name in "load", "scan":
        (sprof.dir / f"{name}.c").write_text(
            f'#include "burn.h"\nstatic KEEP void {name}(void) {{ BURN(60); }}\n'
            f"void do_{name}(void) {{ {name}(); }}\n")
        sprof.shell(f"gcc -O2 -g -shared -fPIC -I{TESTS}/cases {FIXED_ID} {name}.c -o {name}.full; "
                    f"strip -o lib{name}.so {name}.full")
    (sprof.dir / "main.c").write_text("void do_scan(void); int main(void) { do_scan(); }")
    sprof.shell("gcc main.c ./libscan.so -o run; mkdir -p tree/.build-id/5e")
    record(sprof)
    for name, expected in ("load", set()), ("scan", {"scan"}):
        sprof.shell(f"objcopy --only-keep-debug {name}.full tree/.build-id/5e/ed5eed.debug")
        assert names(sprof, "--debug-dir", "tree") == expected


@pytest.mark.parametrize("compiler, then", [
    ("gcc -g", SPLIT), matrix("clang -g -fuse-ld=lld -Wl,--build-id=none", SPLIT),
    matrix("gcc -g", f"cp run twin; dwz -m common -r run twin; {SPLIT}")],
    ids=["gcc", "no ID", "dwz"])
def test_a_debug_file_is_kept_with_its_recording(sprof, compiler, then):
    require("dwz")
    build(sprof, "load", compiler, then)
    record(sprof)
    sprof.shell("rm -f run.debug common")
    assert sprof.folded().share("main;load;inner$") > 0.8
    build(sprof, "scan", compiler, then)
    assert sprof.folded().share("main;load;inner$") > 0.8


def test_a_debug_file_that_a_report_found_outlasts_an_upgrade(sprof):
    install = "mkdir -p debug; objcopy --only-keep-debug run debug/run.debug; strip run"
    build(sprof, "load", "gcc -g", install)
    record(sprof)
    assert names(sprof, "--debug-dir", "debug") == {"load"}
    build(sprof, "scan", "gcc -g", install)
    assert names(sprof, "--debug-dir", "debug") == {"load"}


@pytest.mark.parametrize("change", ["touch", "strip -g"])
def test_a_store_of_the_first_release_is_read(sprof, change):
    """It named each binary by its build ID alone, and its recordings have no digests."""
    release = TESTS / "data/0.1.0"
    expected = sprof.folded("--no-inline", "--debug-dir", release, release / "perf.data")
    [build_id] = (module["build_id"] for module in sprof.info(release / "perf.data")["modules"]
                  if module["path"].endswith("/target"))
    store = sprof.dir / "cache/sprof/binaries"
    store.mkdir(mode=0o700)
    shutil.copy(release / "target", store / build_id)
    sprof.shell(f"{change} {store / build_id}")
    assert sprof.folded("--no-inline", release / "perf.data") == expected


@pytest.mark.parametrize("case", ["same-build-id", matrix("patchelf-copy")])
def test_a_recording_without_digests_goes_by_path_size_and_time(sprof, case):
    build_case(sprof, case)
    record(sprof)
    (sprof.dir / "old").write_bytes(without_digests(sprof.chunks("sprof.data")))
    check_case(case, sprof.folded("old"))


@pytest.mark.matrix
def test_a_stripped_twin_whose_headers_lie_among_its_code(sprof):
    """Go's linker puts the table of sections there, and strip moves it."""
    require("go")
    sprof.env["SPROF_STORE_MB"] = "0"
    sprof.shell("env -u XDG_CACHE_HOME go build -ldflags=-B=0x1234 -o run "
                f"{TESTS}/cases/common/engine.go")
    stacks = sprof.profile("./run")
    sprof.shell("strip run")
    assert sprof.folded().count(r"main\.main") == stacks.count(r"main\.main") > 0
