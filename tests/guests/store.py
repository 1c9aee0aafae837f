"""The cache of what guests are made from, which several runs may use at once."""
import contextlib
import fcntl
import hashlib
import os
import shutil
import sys
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("SPROF_GUEST_CACHE") or SOURCE / "build/guests/cache").resolve()


class Failure(Exception):
    """The guest could not be made or run."""


def say(text):
    print(f"guests: {text}", file=sys.stderr, flush=True)


@contextlib.contextmanager
def locked(folder):
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def cached(name, recipe, make):
    """A folder that `make(folder)` has filled. It appears whole, and never changes after that."""
    folder = CACHE / f"{name}-{hashlib.sha1(repr(recipe).encode()).hexdigest()[:8]}"
    with locked(folder):
        if not folder.exists():
            say(f"fetching {name}")
            partial = Path(f"{folder}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            make(partial)
            partial.rename(folder)
    return folder
