"""Manual pages and completions follow --help, and work in their shells."""
import re

import pytest

from harness import TESTS, require


@pytest.fixture
def options(sprof):
    """The long options of each command, by its help."""
    commands = re.findall(r"(?m)^  (\w+)  ", sprof.run("--help").stdout)
    assert len(commands) >= 9
    return {command: set(re.findall(r"(?m)^  (?:-\w, |    )(--[\w-]+)",
                                    sprof.run(command, "--help").stdout)) for command in commands}


def describe(sprof, name):
    (sprof.dir / f"{name}.made").write_text(sprof.run("--describe", name).stdout)
    return f"./{name}.made"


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


def in_bash(sprof, line):
    script = ('. $0; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _sprof sprof "${@: -1}" '
              '"${@: -2:1}"; printf "%s\\n" "${COMPREPLY[@]}"')
    return sprof.spawn("bash", "-c", script, describe(sprof, "sprof"), *line.split(" "))


def in_fish(sprof, line):
    return sprof.spawn("env", "HOME=" + str(sprof.dir), "fish", "-c",
                       f"source {describe(sprof, 'sprof.fish')}; complete -C '{line}' | cut -f1")


@pytest.mark.parametrize("shell, ask", [("bash", in_bash), ("fish", in_fish)])
def test_completion(sprof, options, shell, ask):
    require(shell)

    def offered(line):
        return set(sprof.finish(ask(sprof, line)).stdout.split())

    assert offered("sprof re") == {"record", "report"}
    assert offered("sprof record --sampler ") == {"auto", "perf", "ptrace"}
    for command, names in options.items():
        assert offered(f"sprof {command} --") == names | {"--help"}


def test_zsh_completion(sprof, options, terminal):
    require("zsh")
    script = (sprof.dir / describe(sprof, "_sprof")).rename(sprof.dir / "_sprof").read_text()
    for command, names in options.items():
        assert names <= set(
            re.findall(r"--[\w-]+", script.split(f"\n{command})")[1].split(";;")[0])
        )
    (sprof.dir / ".zshrc").write_text("fpath+=$PWD; autoload compinit; compinit -u -D; PS1='z> '")
    terminal.tmux("new", "-d", f"ZDOTDIR={sprof.dir} zsh")
    terminal.shows("z>")
    terminal.send("sprof rec", "Tab", "--sample", "Tab", "pt", "Tab")
    terminal.shows("sprof record --sampler=ptrace")


def test_version_lists_every_optional_library(sprof):
    first, *rest = sprof.run("--version").stdout.splitlines()
    optional = re.findall(
        r"(?m)^SPROF_OPTIONAL\(\[(\w+)", (TESTS.parent / "configure.ac").read_text()
    )
    assert re.fullmatch(r"sprof [\d.]+", first)
    assert sorted(name for line in rest for name in line.split(":")[1].split()) == sorted(optional)
