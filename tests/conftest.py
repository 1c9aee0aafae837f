"""Fixtures for the end-to-end tests."""
import fcntl
import hashlib
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import CGROUPS, GUEST, PERF_IS_DENIED, TESTS, Sprof, require, wait_for
from terminal import Terminal

# A shell starts background jobs with SIGINT ignored, which every program here would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


def open_directory():
    """A temporary folder that another user can work in too."""
    directory = tempfile.TemporaryDirectory(prefix="sprof-test-")
    os.chmod(directory.name, 0o777)
    return directory


def pytest_configure(config):
    """The first process makes the shared folder, and the workers inherit its name."""
    if not hasattr(config, "workerinput"):
        directory = open_directory()
        config.add_cleanup(directory.cleanup)
        os.environ["TESTS_SHARED_DIR"] = directory.name


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """More than there are CPUs, since many tests wait."""
    return min(len(os.sched_getaffinity(0)) + 3, 16)


@pytest.fixture(scope="session")
def made_once():
    """Returns a folder that `make(folder)` has filled, once for each key among all workers."""
    def get(key, make):
        name = hashlib.sha1(repr(key).encode()).hexdigest()[:10]
        folder = Path(os.environ["TESTS_SHARED_DIR"], name)
        with open(folder.with_suffix(".lock"), "a+") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if os.fstat(lock.fileno()).st_size == 0:
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                make(folder)
                lock.write("made")
        return folder

    return get


@pytest.fixture(scope="session")
def shared_dir(made_once):
    """Holds a copy of sprof that any user can run."""
    built = os.environ.get("SPROF", TESTS.parent / "build/sprof")

    def copy(folder):
        shutil.copy(built, folder / "sprof")
        for library in Path(built).parent.glob("libsprof*.so*"):
            shutil.copy(library, folder)

    return made_once("sprof", copy)


@pytest.fixture(scope="session")
def kernel_cache(made_once, shared_dir):
    """Where sprof has cached the kernel's names, which take longer to read than most tests do."""
    def record(folder):
        Sprof(shared_dir / "sprof", folder).record(
            "dd", "if=/dev/zero", "of=/dev/null", "bs=1M", f"count={20 if GUEST else 1000}")

    return made_once("kernel", record) / "cache/sprof/kernel"


@pytest.fixture
def sprof(shared_dir, kernel_cache):
    with open_directory() as directory, tempfile.NamedTemporaryFile(dir=shared_dir) as times:
        os.chmod(times.name, 0o666)
        driver = Sprof(shared_dir / "sprof", Path(directory), Path(times.name))
        if kernel_cache.exists():
            shutil.copytree(kernel_cache, driver.dir / "cache/sprof/kernel", copy_function=os.link)
        yield driver
        driver.end_processes()


@pytest.fixture
def recording(sprof, made_once):
    """Gives the test its own copy of a recording of user space, which is made only once."""
    def copy(*command, flags=(), name="sprof.data"):
        folder = made_once((command, flags), lambda folder: Sprof(sprof.path, folder).record(
            *command, flags=["--no-kernel", *flags]))
        shutil.copy(folder / "sprof.data", sprof.dir / name)

    return copy


@pytest.fixture
def terminal(sprof):
    require("tmux", "bash")
    terminal = Terminal(sprof)
    yield terminal
    terminal.tmux("kill-server")


@pytest.fixture
def cgroup(sprof):
    """Makes cgroups, which are removed after the test."""
    assert GUEST, "only a guest's cgroups are ours"
    (CGROUPS / "cgroup.subtree_control").write_text("+cpu")
    made = []

    def make(path):
        made.append(CGROUPS / path)
        made[-1].mkdir()
        return made[-1]

    yield make
    sprof.end_processes()
    for folder in reversed(made):
        wait_for(lambda: not (folder / "cgroup.procs").read_text(), "an empty cgroup")
        folder.rmdir()


@pytest.fixture(params=["ptrace"] if PERF_IS_DENIED else ["perf", "ptrace"])
def sampler(request, sprof):
    """Runs the test under each sampler."""
    sprof.record_flags += ["--sampler", request.param]
    return request.param


@pytest.fixture(scope="session")
def program(made_once):
    """Builds NAME.c of tests/targets, once for each set of flags."""
    def build(name, *flags, compiler="gcc"):
        require(compiler)
        command = [compiler, "-O2", "-g", "-D_GNU_SOURCE", "-fno-optimize-sibling-calls",
                   "-pthread", f"-I{TESTS / 'cases'}", next(TESTS.glob(f"targets/*/{name}.c")),
                   *flags, "-o"]
        return made_once(
            command, lambda folder: subprocess.run([*command, folder / name], check=True)) / name

    return build


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and os.environ.get("SPROF_TESTS_MUST_RUN"):
        report.outcome = "failed"
        report.longrepr = f"no test may be skipped here: {report.longrepr}"


def lacks_interpreters(item):
    """A test of other interpreters has nothing to run on unless SPROF_INTERPRETERS names some."""
    return not os.environ.get("SPROF_INTERPRETERS") and any(
        "empty parameter set" in mark.kwargs.get("reason", "")
        for mark in item.iter_markers("skip"))


def is_for_another_machine(item):
    if item.get_closest_marker("two_cpus") and os.cpu_count() < 2:
        return True
    return any(not GUEST or mark.args and GUEST not in mark.args
               for mark in item.iter_markers("guest"))


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=list(filter(is_for_another_machine, items)))
    items[:] = [item for item in items
                if not lacks_interpreters(item) and not is_for_another_machine(item)]
