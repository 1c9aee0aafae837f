"""Recordings that several files of tests read."""
import pytest

from machine import CPU

# It builds with the native tools; test_arm64_binaries.py is its counterpart.
collect_ignore = [] if CPU == "x86_64" else ["test_assembly_against_objdump.py"]


@pytest.fixture
def phases(sprof, program, recording):
    recording(program("phases"), 400, 200)
    return sprof


@pytest.fixture
def recorded(sprof, program, recording):
    recording(program("spin"), 300)
    return sprof
