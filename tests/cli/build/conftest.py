"""What the manuals and the completions are compared with."""
import re

import pytest


@pytest.fixture
def options(sprof):
    """The long options of each command, by its help."""
    commands = re.findall(r"(?m)^  (\w+)  ", sprof.run("--help").stdout)
    assert len(commands) >= 9
    return {command: set(re.findall(r"(?m)^  (?:-\w, |    )(--[\w-]+)",
                                    sprof.run(command, "--help").stdout)) for command in commands}
