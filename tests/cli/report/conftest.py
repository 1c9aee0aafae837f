"""Recordings that several files of tests read."""
import pytest


@pytest.fixture
def phases(sprof, program, recording):
    recording(program("phases"), 400, 200)
    return sprof


@pytest.fixture
def recorded(sprof, program, recording):
    recording(program("spin"), 300)
    return sprof
