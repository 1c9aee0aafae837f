"""Files written by a released sprof give the samples and stacks that it found in them."""
import json

import pytest

from harness import TESTS

PROFILES = sorted(f"{path.parts[-3]}/{path.stem}" for path in TESTS.glob("data/*/expected/*.json")
                  if path.parts[-3][0].isdigit())

each_profile = pytest.mark.parametrize("name", PROFILES)


@pytest.fixture(autouse=True)
def without_perfs_cache(sprof):
    """It could hold the interpreters, whose recordings are expected to be read without them."""
    sprof.env["PERF_BUILDID_DIR"] = str(sprof.dir)


def expected(name):
    path = TESTS / "data" / name
    return json.loads((path.parent / "expected" / f"{path.name}.json").read_text())


def source(name):
    """Only a recording is told where its binary is."""
    path = TESTS / "data" / name
    return ["--debug-dir", path.parent, path] if name.endswith(".data") else [path]


def known_part(found, known):
    """Leaves out the fields that the release did not have, or that depend on the machine."""
    if isinstance(known, dict):
        return {key: known_part(found[key], known[key]) for key in known}
    return found


@each_profile
def test_every_sample_is_counted(sprof, name):
    info = expected(name)["info"]
    assert known_part(sprof.info(*source(name)), info) == info


@each_profile
def test_every_stack_is_found(sprof, name):
    for options, lines in expected(name)["folded"].items():
        found = sprof.run("report", "--folded", *options.split(), *source(name)).stdout
        assert found.splitlines() == lines, options


@pytest.mark.parametrize("name", ["heap.data", "heap.packed"])
def test_a_frame_added_after_reading_has_its_own_name(sprof, name):
    """The second report comes from the cache."""
    for _ in range(2):
        stacks = sprof.folded("--frames", "script", "--value", "allocations",
                              TESTS / "data/0.2.0" / name)
        assert stacks.count(r"^\[native\]$") == 256
