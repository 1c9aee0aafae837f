"""The manual pages and the docs follow --help."""
import re

from harness import TESTS, describe, require


def test_each_command_has_an_installed_page_with_every_option(sprof, options):
    require("man")
    overview = sprof.shell(f"MANWIDTH=200 man -l {describe(sprof, 'sprof.1')}")
    for command, names in options.items():
        page = sprof.finish(sprof.spawn("env", "MANWIDTH=200", "man", "--warnings", "-l",
                                        describe(sprof, f"sprof-{command}.1")))
        assert not page.stderr
        assert names <= set(re.findall(r"--[\w-]+", page.stdout))
        assert f"sprof-{command}(1)" in overview
        assert f"share/sprof-{command}.1" in (TESTS.parent / "Makefile.am").read_text()


def test_manual_lists_the_keys_of_the_help(sprof):
    assert sprof.run("report", "--keys").stdout in (TESTS.parent / "docs/ui.md").read_text()
