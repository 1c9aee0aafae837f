"""The interpreters under test: the distribution's, and those in $SPROF_INTERPRETERS/*/bin."""
import os
import shutil
from pathlib import Path

import pytest

from harness import TESTS

SCRIPTS = TESTS / "targets/scripts"
OWN = {"python": "/usr/bin/python3", "ruby": shutil.which("ruby") or "ruby"}


def others(language):
    folder = os.environ.get("SPROF_INTERPRETERS")
    found = sorted(Path(folder).glob(f"{language}*/bin/{language}")) if folder else []
    assert found or not folder, f"there is no {language} in {folder}"
    return found


def every(language):
    return [pytest.param(OWN[language], id=language),
            *(pytest.param(path, id=path.parts[-3]) for path in others(language))]
