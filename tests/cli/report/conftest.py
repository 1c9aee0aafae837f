"""Recordings that several files of tests read."""
import pytest


@pytest.fixture
def phases(sprof, program):
    sprof.profile(program("phases"), 400, 200)
    return sprof


@pytest.fixture
def recorded(sprof, program):
    sprof.record(program("spin"), 300, flags=["--no-kernel"])
    return sprof
