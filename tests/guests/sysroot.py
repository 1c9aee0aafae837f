"""The programs and libraries of a guest: the host's own, or Debian's for another CPU."""
import os
import subprocess
import sys
from pathlib import Path

from catalog import RELEASE
from packages import apt, unpack
from store import cached

PACKAGES = """
    libc6-dev libdw-dev libelf-dev libiberty-dev zlib1g-dev liblzma-dev libzstd-dev
    libdebuginfod-dev libdeflate-dev libncurses-dev libcapstone-dev libcurl4-openssl-dev
    libmicrohttpd-dev libtracefs-dev libtraceevent-dev libpfm4-dev libcmocka-dev libbz2-dev
    bash dash coreutils diffutils findutils grep sed mawk gzip tar xz-utils util-linux mount procps
    libc-bin ncurses-base binutils strace tmux iproute2 openssl linux-perf
    python3 python3-pytest python3-pytest-xdist python3-greenlet libpython3-dev ruby
    libc6-dbg libstdc++-12-dev libgfortran5 libboost-context1.74-dev libssl-dev libluajit-5.1-dev
    musl-dev openjdk-17-jre-headless nodejs php8.2-cli
""".split()
# What the packages' own scripts would link.
LINKS = {"usr/bin/awk": "mawk", "usr/bin/which": "which.debianutils", "usr/bin/php": "php8.2",
         "usr/bin/java": "../lib/jvm/java-17-openjdk-{debian}/bin/java"}


def make_links_relative(root):
    """A cross linker would follow an absolute link out to the host's files."""
    for folder, folders, files in os.walk(root):
        for path in (Path(folder, name) for name in folders + files):
            if path.is_symlink() and (target := path.readlink()).is_absolute():
                path.unlink()
                path.symlink_to(os.path.relpath(root / target.relative_to("/"), folder))


def sysroot(cpu):
    def make(root):
        for name in "bin", "sbin", "lib", "lib64":
            (root / "usr" / name).mkdir(parents=True)
            (root / name).symlink_to(f"usr/{name}")
        with apt(RELEASE, cpu) as source:
            for package in source.fetch_with_dependencies(PACKAGES):
                unpack(package, root)
        make_links_relative(root)
        for path, target in LINKS.items():
            if not (root / path).is_symlink():
                (root / path).symlink_to(target.format(debian=cpu.debian))
        # A guest has no /etc to speak of.
        for path in (root / "usr/lib/jvm").rglob("*"):
            if path.is_symlink() and (real := path.resolve()).is_relative_to(root / "etc"):
                if real.is_file():
                    real.replace(path)
        # Bytecode suits any CPU, and the guest would compile it slowly at every start.
        subprocess.run([sys.executable, "-m", "compileall", "-qq", "-s", root, "-p", "/",
                        *root.glob("usr/lib/python3*")])

    if not cpu.is_foreign:
        return Path("/")
    return cached(f"sysroot-{cpu.debian}", (RELEASE, PACKAGES, LINKS), make)


def kernel_headers(guest):
    """Those of the guest's kernel, as one folder to include from."""
    def make(root):
        with apt(guest.release, guest.cpu) as source:
            unpack(source.fetch("linux-libc-dev"), root)
        (root / "usr/include/asm").symlink_to(f"{guest.cpu.triplet}/asm")

    return cached(f"headers-{guest.release}-{guest.cpu.debian}", (), make) / "usr/include"
