"""Installs a program of another Debian release into a folder, with its libraries and loader."""
import argparse
import platform
from pathlib import Path

from catalog import GUESTS
from packages import apt, unpack
from sysroot import make_links_relative


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release")
    parser.add_argument("folder", type=Path)
    parser.add_argument("program", help="NAME=PATH: bin/NAME is to run the package's PATH")
    parser.add_argument("package")
    parser.add_argument("--only", help="one more package, without what it depends on")
    options = parser.parse_args()
    cpu = next(guest.cpu for guest in GUESTS.values() if guest.cpu.name == platform.machine())
    root = options.folder / "root"
    root.mkdir(parents=True, exist_ok=True)
    with apt(options.release, cpu) as source:
        for package in source.fetch_with_dependencies([options.package]):
            unpack(package, root)
        if options.only:
            unpack(source.fetch(options.only), root)
    make_links_relative(root)
    libraries = root / "usr/lib" / cpu.triplet
    name, path = options.program.split("=")
    (options.folder / "bin").mkdir()
    wrapper = options.folder / "bin" / name
    wrapper.write_text(f"#!/bin/sh\nexec {next(libraries.glob('ld-linux*'))} "
                       f'--library-path {libraries} {root / path} "$@"\n')
    wrapper.chmod(0o755)


if __name__ == "__main__":
    main()
