"""Code that is not mapped from a binary's own file: on huge pages, in a memfd or an archive."""
import io
import tarfile
import zipfile

import pytest

from harness import FOREVER, TESTS, matrix, require, wait_for_cpu
from known_stacks import build_case, check_case
from machine import MACHINE

MOVED = r"^_start;.*;main;outer;leaf$"
BUILDS = {"pie": ("gcc",), "lld": ("clang", "-fuse-ld=lld", "-no-pie"),
          "headers in code": ("gcc", "-no-pie", "-Wl,-z,noseparate-code")}


def profile_attached(sprof, *command):
    target = sprof.spawn_ready(*command)
    recorder = sprof.attach("--no-kernel", "-p", target.pid)
    wait_for_cpu(target.pid, 0.1)
    target.kill()
    sprof.finish(recorder)
    return sprof.folded()


def mover(program, build):
    compiler, *flags = BUILDS[build]
    return program("mover", *flags, compiler=compiler)


@pytest.mark.parametrize("how, build", [
    ("anonymous", "lld"), ("memfd", "headers in code"), ("everything", "pie"),
    matrix("shared", "pie"), matrix("file", "lld"), matrix("file", "headers in code")])
def test_attach_after_code_was_moved(sprof, sampler, program, how, build):
    assert profile_attached(sprof, mover(program, build), how, FOREVER).share(MOVED) > 0.9


def profile_launched(sprof, *command):
    """The program must outlive the comparison of its code, which a busy machine may put off."""
    script = '"$@" >said & until [ -s said ]; do sleep 0.05; done; sleep 0.3; echo $!; wait'
    recorder = sprof.start("record", "--no-kernel", "--", "sh", "-c", script, "sh", *command)
    pid = int(recorder.stdout.readline())
    wait_for_cpu(pid, 0.1)
    sprof.shell(f"kill {pid}")
    sprof.finish(recorder)
    return sprof.folded()


@pytest.mark.parametrize("how, build", [
    ("memfd", "headers in code"), matrix("everything", "lld"), matrix("file", "pie"),
    matrix("slow", "pie")])
def test_code_is_moved_during_the_recording(sprof, sampler, program, how, build):
    stacks = profile_launched(sprof, mover(program, build), how, FOREVER)
    assert stacks.count(MOVED) > 50 and stacks.share(r"\[jit\]|text\+0x") < 0.1


def test_moved_code_is_inherited_from_a_parent_that_has_gone(sprof, program):
    stacks = sprof.profile("sh", "-c", f"{mover(program, 'pie')} daemon 400 | cat")
    assert stacks.share(MOVED) > 0.9


@pytest.mark.parametrize("profile", [profile_attached, matrix(profile_launched)])
def test_other_code_in_a_programs_place_is_not_given_its_names(sprof, sampler, program, profile):
    stacks = profile(sprof, mover(program, "pie"), "altered", FOREVER)
    assert stacks.count(r"\[jit\]$") > 50 and stacks.count("leaf") == 0


PLUGIN = """
#include "burn.h"
const char filler[20000] = {1};
INLINED void inlined(void) { BURN(5); }
static KEEP void NAME(void) { inlined(); }
void entry(void) { char pad[90]; TOUCH(pad); NAME(); }
"""


def zip_up(libraries, _):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, contents in libraries.items():
            entry = zipfile.ZipInfo(name)
            entry.extra = bytes(-(out.tell() + 30 + len(name)) % 4096)
            archive.writestr(entry, contents)
    return out.getvalue()


def tar_up(libraries, _):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for library in libraries.items():
            for name, contents in ("padding", bytes(-(out.tell() + 1024) % 4096)), library:
                entry = tarfile.TarInfo(name)
                entry.size = len(contents)
                archive.addfile(entry, io.BytesIO(contents))
    return out.getvalue()


def append_to(libraries, host):
    return b"".join(part + bytes(-len(part) % 4096)
                    for part in [host.read_bytes(), *libraries.values()])


def make_archive(sprof, host, pack, build):
    """Returns the arguments that make `unpacker` load its two libraries."""
    require(build.split()[0])
    (sprof.dir / "plugin.c").write_text(PLUGIN)
    libraries = {}
    for name in "first", "other":
        sprof.shell(f"{build} -O2 -g -fno-optimize-sibling-calls -shared -fPIC -nostdlib "
                    f"-Wl,-e,entry -I{TESTS}/cases -DNAME={name} plugin.c -o built")
        libraries[f"lib/{name}.so"] = (sprof.dir / "built").read_bytes()
    archive = pack(libraries, host)
    (sprof.dir / "bundle").write_bytes(archive)
    return ["bundle", *map(archive.index, libraries.values())]


def has_both(stacks):
    return all(stacks.share(f"^_start;.*;main;entry;{name};inlined$") > 0.3
               for name in ("first", "other"))


@pytest.mark.parametrize("pack, build, module", [
    (zip_up, "clang -fuse-ld=lld -Wl,--build-id=none", "bundle!/lib/first.so"),
    matrix(tar_up, "gcc -Wl,-z,noseparate-code", "bundle!/lib/first.so"),
    matrix(append_to, "gcc -gz -Wl,--build-id=0x0102", "bundle!/binary-at-0x")])
def test_attach_to_libraries_in_an_archive(sprof, sampler, program, pack, build, module):
    host = program("unpacker")
    assert has_both(profile_attached(sprof, host, FOREVER, *make_archive(sprof, host, pack, build)))
    assert any(module in each["path"] for each in sprof.info()["modules"])


def test_libraries_are_found_in_their_archive_or_the_store(sprof, program):
    host = program("unpacker")
    assert has_both(sprof.profile(host, 150, *make_archive(sprof, host, append_to, "gcc")))
    sprof.shell("mkdir elsewhere; mv bundle elsewhere")
    assert has_both(sprof.folded())
    sprof.forget_cache()
    assert sprof.folded().count(";entry") == 0
    assert has_both(sprof.folded("--debug-dir", "elsewhere"))
    sprof.run("convert", "--packed", "--debug-dir", "elsewhere", "-o", "packed")
    listing = sprof.run("annotate", "--asm", "--debug-dir", "elsewhere", "other", "packed").stdout
    assert MACHINE.multiply in listing


def test_libraries_in_memfds_without_privileges(sprof, sampler):
    build_case(sprof, "memfd-code")
    check_case("memfd-code", sprof.unprivileged().profile("./run"))
