"""Completions follow --help, and work in their shells."""
import re

import pytest

from harness import describe, require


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
    assert offered("sprof report --group-by ") == {"process", "thread", "command", "cgroup", "cpu",
                                                   "task"}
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
