"""Other users: their processes, --user, and what they leave in a shared folder."""
import os

import pytest

from harness import NOBODY, TESTS, require_root


def test_another_users_process_is_named(sprof, program, sampler):
    require_root()
    target = sprof.spawn_ready(program("undumpable"))
    errors = sprof.unprivileged().run("record", "-p", target.pid, status=125).stderr
    assert "belongs to another user (root)" in errors


def test_undumpable_process_is_named(sprof, program, sampler):
    user = sprof.unprivileged()
    target = user.spawn_ready(program("undumpable"))
    assert "not dumpable" in user.run("record", "-p", target.pid, status=125).stderr


def test_user_runs_the_command_as_another(sprof, program, sampler):
    require_root()
    script = f"id -u; id -G; echo $USER; {program('phases')} 100 100"
    said = sprof.record("sh", "-c", script, flags=["--user", "nobody"]).stdout
    assert said.split() == [str(NOBODY), str(NOBODY), "nobody"]
    assert (sprof.dir / "sprof.data").stat().st_uid == 0
    assert sprof.folded().count("main;steady") == sprof.samples_of("steady", 0.3)


def test_user_is_refused_for_good_reasons(sprof):
    for driver, arguments, message in [
        (sprof, ["no-such-user", "true"], "there is no user 'no-such-user'"),
        (sprof, ["nobody", "-p", "1"], "not for -p"),
        (sprof.unprivileged(), ["root", "true"], "only root"),
    ]:
        assert message in driver.run("record", "--user", *arguments, status=125).stderr


@pytest.mark.parametrize("planted, target, arguments", [
    ("sprof.data", "private/file", ["record", "true"]),
    ("sprof.data", "/dev/null", ["record", "true"]),
    ("out", "private", ["record", "-o", "out/new", "true"]),
    ("ctl", "private/fifo", ["record", "--control", "ctl", "true"]),
    ("sprof.d", "private", ["agent", "true"]),
    ("sprof.svg", "private/new", ["convert", "--svg", TESTS / "data/version-1.packed"]),
])
def test_root_follows_no_planted_link(sprof, planted, target, arguments):
    require_root()
    sprof.shell("mkdir -m 700 private; echo precious > private/file; mkfifo private/fifo")
    sprof.unprivileged().shell(f"ln -s {target} {planted}")
    said = sprof.run(*arguments, status=125 if arguments[0] == "record" else 1).stderr
    assert f"'{planted}' is a symbolic link that user {NOBODY} put in a shared folder" in said
    assert sorted(os.listdir(sprof.dir / "private")) == ["fifo", "file"]
    assert (sprof.dir / "private/file").read_text() == "precious\n"


def test_planted_fifos_and_caches_are_left_alone_but_own_links_work(sprof, program):
    require_root()
    sprof.forget_cache()
    sprof.shell("mkdir -m 700 private real; ln -s real own")
    sprof.unprivileged().shell("mkfifo sprof.data; ln -s private cache")
    assert "is a FIFO that user" in sprof.run("record", "true", status=125).stderr
    sprof.run("record", "-o", "own/x.data", program("spin"), 20)
    assert (sprof.dir / "real/x.data").exists() and not os.listdir(sprof.dir / "private")
