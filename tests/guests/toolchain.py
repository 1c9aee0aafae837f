"""The host's compilers, under their usual names, making programs for a guest's CPU."""
import shlex
import shutil
import subprocess
from pathlib import Path

from sysroot import sysroot

GNU = "gcc g++ gfortran gdc".split()
LINKERS = "ld.lld ld.mold mold".split()
FOR_ANY_CPU = [*LINKERS, "llvm-objcopy", "dwz", "patchelf", "javac"]
FOR_THE_HOST_ONLY = "nasm yasm ldc2 ocamlopt".split()
NAMES = [*GNU, "cc", "clang", "clang++", "musl-gcc", "go", "rustc", *FOR_ANY_CPU,
         *FOR_THE_HOST_ONLY]


def rust_has(target):
    found = subprocess.run(["rustc", "--print", "target-libdir", "--target", target],
                           capture_output=True, text=True)
    return found.returncode == 0 and Path(found.stdout.strip()).is_dir()


def cross_commands(cpu, folder):
    root = sysroot(cpu)
    libraries = root / "usr/lib" / cpu.triplet
    # With -B, the guest's libc comes before the cross compiler's, and the linkers are found.
    flags = [f"--sysroot={root}", f"-B{libraries}", f"-B{folder}"]
    commands = {name: [f"{cpu.triplet}-{name}", *flags] for name in GNU}
    commands.update({name: [name] for name in FOR_ANY_CPU})
    commands.update({name: [name, f"--target={cpu.triplet}", "-Qunused-arguments", *flags]
                     for name in ("clang", "clang++")})
    commands["cc"] = commands["gcc"]

    specs = (root / f"usr/lib/{cpu.name}-linux-musl/musl-gcc.specs").read_text()
    (folder / "musl.specs").write_text(specs.replace("/usr/", f"{root}/usr/"))
    commands["musl-gcc"] = [f"{cpu.triplet}-gcc", f"-specs={folder}/musl.specs"]
    commands["go"] = ["go"]
    if shutil.which("rustc") and rust_has(target := f"{cpu.name}-unknown-linux-gnu"):
        commands["rustc"] = ["rustc", f"--target={target}", f"-Clinker={folder}/gcc"]
    return commands


def make_toolchain(cpu, folder):
    """Fills the folder with a program for each tool that the host has, and returns their names."""
    folder.mkdir()
    commands = cross_commands(cpu, folder) if cpu.is_foreign else {name: [name] for name in NAMES}
    names = []
    for name, (program, *flags) in commands.items():
        if path := shutil.which(program):
            (folder / name).write_text(f'#!/bin/sh\nexec {shlex.join([path, *flags])} "$@"\n')
            (folder / name).chmod(0o755)
            names.append(name)
    return names


def variables_for(cpu):
    """Go turns cgo off for another CPU, which it does not on the guest's own."""
    return {"GOARCH": cpu.debian, "CGO_ENABLED": "1"} if cpu.is_foreign else {}
