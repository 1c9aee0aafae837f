"""Runs the fuzz targets from their seeds and from the inputs that once failed, in found/."""
import argparse
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import seeds

FOUND = Path(__file__).resolve().parent / "found"


def sow(target):
    corpus = Path("corpus", target)
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds.TARGETS[target]()):
        (corpus / f"seed-{number}").write_bytes(seed)


def fuzz(target, seconds):
    """Returns whether it survived."""
    found = [FOUND / target] if (FOUND / target).exists() else []
    log = Path(f"{target}.log")
    with log.open("w") as output:
        status = subprocess.run(
            ["./fuzzer", "-seed=1", f"-max_total_time={seconds}", "-timeout=25", "-max_len=32768",
             "-rss_limit_mb=2500", f"-artifact_prefix={target}-", f"corpus/{target}", *found],
            stderr=output, env={**os.environ, "FUZZ_TARGET": target, "DEBUGINFOD_URLS": "",
                                "XDG_CACHE_HOME": "/nonexistent", "HOME": "/nonexistent",
                                "UBSAN_OPTIONS": "print_stacktrace=1"}).returncode
    lines = log.read_text(errors="replace").splitlines()
    shown = lines[-60:] if status else [line for line in lines if "DONE" in line]
    print(f"{target}:", *shown, sep="\n" if status else " ", flush=True)
    return status == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", help="the folder of the fuzzer, which gets corpora and failures")
    parser.add_argument("targets", nargs="*", default=list(seeds.TARGETS))
    parser.add_argument("--seconds", type=int, default=300, help="for each target")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_intermixed_args()
    os.chdir(options.build)
    for target in options.targets:
        if target not in seeds.TARGETS:
            parser.error(f"no target {target}; there are: {', '.join(seeds.TARGETS)}")
        sow(target)
    with ThreadPoolExecutor(options.jobs) as pool:
        sys.exit(not all(list(pool.map(lambda name: fuzz(name, options.seconds), options.targets))))


if __name__ == "__main__":
    main()
