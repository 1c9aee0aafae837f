"""Runs compilers for a guest, in which they would be too slow. forward.sh is the other end.

The guest's TMPDIR is in its own memory, but the host has a folder of the same path, so the paths in
what is built are right. A call brings its current folder and the files that it names, and takes
back whatever has changed.
"""
import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

from sysroot import sysroot
from toolchain import make_toolchain, variables_for

PASSED_ON = re.compile(r"CC|CXX|CGO_\w+|GO\w+|SOURCE_DATE_EPOCH")
REFUSED = 126


def words_in(path):
    return os.fsdecode(path.read_bytes()).split("\0")[:-1]


def versions_in(folder):
    return {path: (status.st_ino, status.st_ctime_ns, status.st_size)
            for path in folder.rglob("*") if not path.is_dir() for status in [path.lstat()]}


class HostTools:
    def __init__(self, cpu, *, calls, programs, scratch, shared):
        self.cpu, self.calls, self.programs, self.scratch = cpu, calls, programs, scratch
        self.common = [scratch, *shared]
        self.root = sysroot(cpu)
        self.names = make_toolchain(cpu, programs)
        self.answered = set()
        calls.mkdir()
        calls.chmod(0o777)

    def serve(self):
        for ready in set(self.calls.glob("*.ready")) - self.answered:
            self.answered.add(ready)
            part = ready.with_suffix
            with open(part(".stdout"), "wb") as out, open(part(".stderr"), "wb") as err:
                part(".status").write_text(f"{self.answer(part, out, err)}\n")
            for suffix in ".stdout", ".stderr", ".status", ".made":
                if part(suffix).exists():
                    part(suffix).chmod(0o666)
            part(".done").touch()
            for entry in self.scratch.iterdir():
                (shutil.rmtree if entry.is_dir() and not entry.is_symlink() else os.unlink)(entry)

    def is_common(self, path):
        return any(Path(os.path.normpath(path)).is_relative_to(folder) for folder in self.common)

    def on_the_host(self, argument):
        """Names the guest's own headers and libraries where the host has them."""
        found = re.fullmatch(r"(-[IL])?/((?:usr|lib)/.*)", argument, re.S)
        if found and (self.root / found[2]).exists():
            return f"{found[1] or ''}{self.root / found[2]}"
        return argument

    def answer(self, part, out, err):
        folder, name, *arguments = words_in(part(".arguments"))
        for path in folder, *(word for word in arguments if word.startswith(("/tmp/", "/var/"))):
            if not self.is_common(path):
                err.write(os.fsencode(f"{name} runs on the host, which does not have the guest's "
                                      f"{path}: use $TMPDIR or a shared folder\n"))
                return REFUSED
        for sent in self.calls.glob(part(".*.sent").name):
            subprocess.run(["tar", "-C", self.scratch, "-xomf", sent], check=True)
        for path in map(Path, arguments):
            if path.is_relative_to(self.scratch):
                path.parent.mkdir(parents=True, exist_ok=True)
        before = versions_in(self.scratch)

        passed = (word.partition("=") for word in words_in(part(".env")))
        done = subprocess.run(
            [self.programs / name, *map(self.on_the_host, arguments)], cwd=folder,
            env={**os.environ, **variables_for(self.cpu), "PWD": folder,
                 "PATH": f"{self.programs}:{os.environ['PATH']}",
                 **{key: value for key, _, value in passed if PASSED_ON.fullmatch(key)}},
            input=part(".stdin").read_bytes() if part(".stdin").exists() else b"",
            stdout=subprocess.PIPE, stderr=err)
        out.write(done.stdout.replace(bytes(self.root) + b"/usr/", b"/usr/"))

        if made := sorted(versions_in(self.scratch).items() - before.items()):
            with tarfile.open(part(".made"), "w", format=tarfile.GNU_FORMAT) as archive:
                for path, _ in made:
                    archive.add(path, path.relative_to(self.scratch))
        return done.returncode if done.returncode >= 0 else 128 - done.returncode
