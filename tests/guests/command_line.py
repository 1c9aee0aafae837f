"""Runs tests, or a shell command, in an emulated machine with no network."""
import argparse
import os
import shlex
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from building import build_sprof, build_static, install_tools
from catalog import GUESTS, X86_64
from emulator import Share, run_guest
from store import SOURCE, Failure, say
from sysroot import kernel_headers, sysroot

BROKEN = 125
NOBODY = 65534
PRODUCT = ["sprof", "libsprof-heap.so"]
PASSED_ON = "SPROF_TESTS_MUST_RUN", "SPROF_TEST_HANG"


def existing(text):
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return Path(text).resolve()


def parse():
    parser = argparse.ArgumentParser(
        usage="tests/guests/run GUEST [OPTION...] [PYTEST-ARGUMENT...]", description=__doc__,
        epilog="The exit status is the command's, 124 after the timeout, or 125 if the guest "
               "could not run it.", allow_abbrev=False)
    add = parser.add_argument
    add("guest", choices=GUESTS, metavar="GUEST", help=", ".join(GUESTS))
    add("--shell", metavar="COMMAND", help="run this instead of pytest")
    add("--share", type=existing, action="append", default=[], metavar="FOLDER",
        help="let the guest write to this folder, at the same path; --shell starts in the first")
    add("--cpus", type=int, metavar="N", help="2, or 1 with --icount")
    add("--icount", type=int, nargs="?", const=0, metavar="SHIFT",
        help="let an instruction take 2^SHIFT ns (1 ns), however busy the host is")
    add("--user", action="store_true", help="run as nobody, not as root")
    add("--paranoid", type=int, default=3, metavar="N", help="perf_event_paranoid (3)")
    add("--sprof", type=existing, metavar="FILE", help="use this program, and build none")
    add("--no-sprof", action="store_true", help="run without one")
    add("--timeout", type=float, default=1800, metavar="SECONDS", help="of the guest (1800)")
    add("--build", nargs="*", metavar="TARGET", help="only build, and print the program's path")
    add("--sysroot", action="store_true", help="only print where the guest's files are")
    add("--headers", action="store_true", help="only print where its kernel's headers are")
    add("--static", action="store_true", help="only build the static file, and print its path")
    options, options.pytest = parser.parse_known_args()
    if options.shell is not None and options.pytest:
        parser.error(f"unknown arguments: {shlex.join(options.pytest)}")
    options.cpus = options.cpus or (2 if options.icount is None else 1)
    if options.icount is not None and options.cpus > 1 and GUESTS[options.guest].cpu == X86_64:
        parser.error("with --icount, an x86-64 guest boots only with one CPU")
    return options


def command_for(options, sprof, scratch):
    """What the guest's shell runs."""
    path = "/forwarded:/usr/bin:/usr/sbin:/tools"
    variables = {"SPROF_GUEST": options.guest, "HOME": scratch, "TMPDIR": scratch, "PATH": path,
                 "LANG": "C.UTF-8", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1}
    variables.update((name, os.environ[name]) for name in PASSED_ON if name in os.environ)
    if sprof:
        variables.update(SPROF=sprof, PATH=f"{sprof.parent}:{path}")
    folder = Path.cwd() if Path.cwd().is_relative_to(SOURCE) else SOURCE
    if options.shell is None:
        command = ["python3", "-B", "-m", "pytest", "-p", "no:cacheprovider", "-q", "-ra",
                   *options.pytest]
    else:
        command = ["sh", "-c", options.shell]
        folder = options.share[0] if options.share else folder
    user = ["/usr/bin/setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    return f"cd {shlex.quote(str(folder))} && exec " + shlex.join([
        "/usr/bin/env", "-i", *(f"{name}={value}" for name, value in variables.items()),
        *(user if options.user else []), *command])


def compile_tests():
    """pytest keeps the tests' bytecode beside them, which the guest would take long to make."""
    subprocess.run([sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "--collect-only",
                    SOURCE / "tests/cli"], capture_output=True)


def run(options):
    guest = GUESTS[options.guest]
    if options.sysroot:
        print(sysroot(guest.cpu))
        return 0
    if options.headers:
        print(kernel_headers(guest))
        return 0
    if options.static:
        print(build_static(guest.cpu))
        return 0
    if options.build is not None:
        print(build_sprof(guest.cpu, options.build or PRODUCT))
        return 0
    install_tools(f"qemu-system-{guest.cpu.name}:{guest.cpu.qemu_package}")
    sprof = None if options.no_sprof else options.sprof or build_sprof(guest.cpu, PRODUCT)
    if options.shell is None:
        compile_tests()
    shares = list(map(Share.writable, options.share))
    for folder in [SOURCE, *([sprof.parent] if sprof else [])]:
        if not any(folder.is_relative_to(share.host) for share in shares):
            shares.append(Share.read_only(folder))
    with (tempfile.TemporaryDirectory(prefix="sprof-guest-") as private,
          tempfile.TemporaryDirectory(prefix="g", dir="/tmp") as scratch):
        return run_guest(
            guest, Path(private), Path(scratch), shares=shares,
            command=command_for(options, sprof, scratch),
            setup=[f"echo {options.paranoid} >/proc/sys/kernel/perf_event_paranoid"],
            cpus=options.cpus, icount=options.icount, timeout=options.timeout)


def main():
    # As an exception, which ends the guest on its way out.
    for number in signal.SIGTERM, signal.SIGHUP, signal.SIGINT:
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        return run(parse())
    except (Failure, subprocess.CalledProcessError) as error:
        say(error)
        return BROKEN


if __name__ == "__main__":
    sys.exit(main())
