"""Builds sprof for a guest, on the host."""
import os
import shutil
import subprocess
import sys

from store import CACHE, SOURCE, locked, say
from sysroot import sysroot


def install_tools(*needs):
    with locked(CACHE / "installing"):
        subprocess.run([SOURCE / "bootstrap", "install-tools", *needs], stdout=sys.stderr,
                       check=True)


def cross_options(cpu):
    root = sysroot(cpu)
    libraries = root / "usr/lib" / cpu.triplet
    ccache = "ccache " if shutil.which("ccache") else ""
    return [f"--host={cpu.triplet}", f"CC={ccache}{cpu.triplet}-gcc --sysroot={root}",
            f"CFLAGS={os.environ.get('CFLAGS', '-O1')}",
            f"LDFLAGS=-L{libraries} -Wl,-rpath-link,{libraries}",
            f"PKG_CONFIG_LIBDIR={libraries}/pkgconfig:{root}/usr/share/pkgconfig",
            f"PKG_CONFIG_SYSROOT_DIR={root}"]


def build_sprof(cpu, targets):
    def run(*command, cwd):
        subprocess.run(command, cwd=cwd, stdout=sys.stderr, check=True)

    folder = SOURCE / (f"build/guests/{cpu.debian}" if cpu.is_foreign else "build")
    with locked(SOURCE / "build/guests" / cpu.debian):
        folder.mkdir(exist_ok=True)
        if cpu.is_foreign:
            install_tools(f"{cpu.triplet}-g++:g++-{cpu.triplet.replace('_', '-')}")
            options, configured = cross_options(cpu), folder / "configured"
            if not configured.exists() or configured.read_text() != repr(options):
                say(f"building sprof in {folder}")
                if not (SOURCE / "configure").exists():
                    run("autoreconf", "--install", cwd=SOURCE)
                run(SOURCE / "configure", "--quiet", "--enable-werror", *options, cwd=folder)
                configured.write_text(repr(options))
        elif not (folder / "Makefile").exists():
            run("./bootstrap", "--quiet", cwd=SOURCE)
        run("make", "-s", f"-j{len(os.sched_getaffinity(0))}", *targets, cwd=folder)
    return folder / "sprof"


def build_static(cpu):
    folder = SOURCE / (f"build/guests/{cpu.debian}-static" if cpu.is_foreign else "build/static")
    subprocess.run([SOURCE / "bootstrap", "static", "--quiet", "--enable-werror",
                    *(cross_options(cpu) if cpu.is_foreign else [])],
                   env=dict(os.environ, BUILD_DIR=str(folder)), stdout=sys.stderr, check=True)
    return folder / "sprof"
