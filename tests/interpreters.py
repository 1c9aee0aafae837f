"""The interpreters under test: the distribution's, and those in $SPROF_INTERPRETERS/*/bin."""
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import TESTS, Folded

SCRIPTS = TESTS / "targets/scripts"
OWN = {"python": "/usr/bin/python3",
       **{name: shutil.which(name) or name for name in ("ruby", "java", "node", "php")}}


def others(language, program=None):
    folder = os.environ.get("SPROF_INTERPRETERS")
    found = sorted(Path(folder).glob(f"{language}*/bin/{program or language}")) if folder else []
    assert found or not folder, f"there is no {language} in {folder}"
    return found


def every(language):
    return [pytest.param(OWN[language], id=language),
            *(pytest.param(path, id=path.parts[-3]) for path in others(language))]


def bare(stacks, drop=None):
    """The same stacks without files and lines, and without the class of Ruby's top-level methods.

    What matches `drop` goes too.
    """
    counts = {}
    for stack, count in stacks.items():
        stack = re.sub(drop, "", stack) if drop else stack
        stack = re.sub(r" \(([^;()]*\.(py|rb|js|php|java)|<internal:\w+>)(:\d+)?\)|Object#", "",
                       stack) + ";"
        counts[stack] = counts.get(stack, 0) + count
    return Folded("".join(f"{stack} {count}\n" for stack, count in counts.items()))
