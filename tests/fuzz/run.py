"""Runs the fuzz targets from their seeds and from the inputs that once failed, in found/."""
import argparse
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import seeds

FOUND = Path(__file__).resolve().parent / "found"


def sow(target):
    corpus = Path("corpus", target)
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds.TARGETS[target]()):
        (corpus / f"seed-{number}").write_bytes(seed)


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def stop_after(fuzzer, seconds, log):
    """libFuzzer's own limit is in wall time, so that a busy machine would test less."""
    while fuzzer.poll() is None:
        if cpu_seconds(fuzzer.pid) >= seconds and b"INITED" in log.read_bytes():
            fuzzer.send_signal(signal.SIGUSR1)
            break
        time.sleep(0.1)
    return fuzzer.wait()


def fuzz(target, seconds):
    """Returns whether it survived."""
    found = [FOUND / target] if (FOUND / target).exists() else []
    log = Path(f"{target}.log")
    longest = max(32768, *(seed.stat().st_size for seed in Path("corpus", target).glob("seed-*")))
    is_snapshot = target in ("hotspot", "v8", "php", "python-tasks", "goroutines")
    longest = longest if is_snapshot else 32768  # a snapshot must be whole
    with log.open("w") as output:
        fuzzer = subprocess.Popen(
            ["./fuzzer", "-seed=1", "-timeout=60", f"-max_len={longest}", "-rss_limit_mb=2500",
             f"-artifact_prefix={target}-", f"corpus/{target}", *found],
            stderr=output, env={**os.environ, "FUZZ_TARGET": target, "DEBUGINFOD_URLS": "",
                                "XDG_CACHE_HOME": "/nonexistent", "HOME": "/nonexistent",
                                "UBSAN_OPTIONS": "print_stacktrace=1"})
        status = stop_after(fuzzer, seconds, log)
    lines = log.read_text(errors="replace").splitlines()
    shown = lines[-60:] if status else [line for line in lines if line.startswith("#")][-1:]
    print(f"{target}:", *shown, sep="\n" if status else " ", flush=True)
    return status == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", help="the folder of the fuzzer, which gets corpora and failures")
    parser.add_argument("targets", nargs="*", default=list(seeds.TARGETS))
    parser.add_argument("--seconds", type=int, default=300, help="of CPU time for each target")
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
