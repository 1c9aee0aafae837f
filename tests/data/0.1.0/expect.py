"""Usage: expect.py SPROF. Writes what that build finds in each profile here, into expected/."""
import json
import os
import subprocess
import sys
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

HERE = Path(__file__).resolve().parent
SPROF = Path(sys.argv[1]).resolve()
STACKS = "--lines --group-by thread"
STRETCHES = [",70ms", "70ms,130ms", "130ms,"]
NEED_BINARIES = ["truncated", "truncated_samples", "guessed", "unnamed"]


def read(profile, *arguments):
    with tempfile.TemporaryDirectory() as cache:
        env = dict(os.environ, XDG_CACHE_HOME=cache, PERF_BUILDID_DIR=cache, DEBUGINFOD_URLS="")
        return subprocess.check_output([SPROF, *arguments, "-q", "--debug-dir", HERE, profile],
                                       env=env, text=True)


def expect(profile):
    info = json.loads(read(profile, "info", "--json"))
    del info["modules"], info["quality"]["findings"]
    if profile.stem not in ("python", "ruby"):
        views = [STACKS]
    elif profile.suffix == ".packed":
        views = [f"{STACKS} --frames all", f"{STACKS} --frames script", STACKS]
    else:
        views = [f"{STACKS} --frames script"]
        for figure in NEED_BINARIES:
            del info["quality"][figure]

    values = ["cpu", "wait", "wall"] if info["wall"] else ["cpu"]
    selections = [f"{view} --value {value}" for view in views for value in values]
    stretches = STRETCHES
    if profile.is_dir():
        second = datetime.strptime(info["started"], "%Y-%m-%dT%H:%M:%SZ") + timedelta(seconds=1)
        stretches = [*STRETCHES, f",{second.isoformat()}Z", f"{second.isoformat()}Z,"]
    if profile.stem in ("wall", "agent"):
        selections += [f"--group-by thread --time {stretch}" for stretch in stretches]
    return {"info": info,
            "folded": {options: read(profile, "report", "--folded", *options.split()).splitlines()
                       for options in selections}}


(HERE / "expected").mkdir(exist_ok=True)
for path in [*HERE.glob("*.data"), *HERE.glob("*.packed"), HERE / "agent"]:
    (HERE / "expected" / f"{path.name}.json").write_text(json.dumps(expect(path), indent=1) + "\n")
