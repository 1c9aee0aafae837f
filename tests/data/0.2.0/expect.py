"""Usage: expect.py SPROF. Writes what that build finds in each profile here, into expected/."""
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
VIEWS = {"heap": ["--value peak --group-by label:tenant", "--value live", "--value allocations"],
         "tasks": ["--value wait --group-by task", "--value cpu --group-by label:tenant"],
         "node": ["--lines"], "runs": ["--label run=2"]}


def read(profile, *arguments):
    with tempfile.TemporaryDirectory() as cache:
        env = dict(os.environ, XDG_CACHE_HOME=cache, PERF_BUILDID_DIR=cache, DEBUGINFOD_URLS="")
        return subprocess.check_output([sys.argv[1], *arguments, "-q", profile], env=env, text=True)


def expect(profile):
    info = json.loads(read(profile, "info", "--json"))
    views = [f"--frames script {view}" for view in VIEWS[profile.stem]]
    return {"info": {key: info[key] for key in ("samples", "cpu_seconds", "wall_seconds")},
            "folded": {view: read(profile, "report", "--folded", *view.split()).splitlines()
                       for view in views}}


(HERE / "expected").mkdir(exist_ok=True)
for path in [*HERE.glob("*.data"), *HERE.glob("*.packed")]:
    (HERE / "expected" / f"{path.name}.json").write_text(json.dumps(expect(path), indent=1) + "\n")
