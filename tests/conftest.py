"""Fixtures for the end-to-end tests."""
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import TESTS, Sprof, require
from terminal import Terminal

# A shell starts background jobs with SIGINT ignored, which every program here would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


def open_directory():
    """A temporary folder that another user can work in too."""
    directory = tempfile.TemporaryDirectory(prefix="sprof-test-")
    os.chmod(directory.name, 0o777)
    return directory


@pytest.fixture(scope="session")
def shared_dir():
    with open_directory() as directory:
        shutil.copy(os.environ.get("SPROF", TESTS.parent / "build/sprof"), Path(directory, "sprof"))
        yield Path(directory)


@pytest.fixture
def sprof(shared_dir):
    with open_directory() as directory:
        driver = Sprof(shared_dir / "sprof", Path(directory))
        yield driver
        driver.end_processes()


@pytest.fixture
def terminal(sprof):
    require("tmux", "bash")
    terminal = Terminal(sprof)
    yield terminal
    terminal.tmux("kill-server")


@pytest.fixture(params=["perf", "ptrace"])
def sampler(request, sprof):
    """Runs the test under each sampler."""
    sprof.record_flags += ["--sampler", request.param]
    return request.param


@pytest.fixture(scope="session")
def program(shared_dir):
    """Builds NAME.c of tests/targets, once for each set of flags."""
    built = {}

    def build(name, *flags, compiler="gcc"):
        key = (name, flags, compiler)
        if key not in built:
            require(compiler)
            path = shared_dir / str(len(built)) / name
            path.parent.mkdir(exist_ok=True)
            source = next(TESTS.glob(f"targets/*/{name}.c"))
            subprocess.run([compiler, "-O2", "-g", "-D_GNU_SOURCE", "-fno-optimize-sibling-calls",
                            "-pthread", f"-I{TESTS / 'cases'}", source, *flags, "-o", path],
                           check=True)
            built[key] = path
        return built[key]

    return build


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and os.environ.get("SPROF_TESTS_MUST_RUN"):
        report.outcome = "failed"
        report.longrepr = f"no test may be skipped here: {report.longrepr}"
