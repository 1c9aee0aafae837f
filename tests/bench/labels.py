"""What libsprof's calls cost, and what reading labels costs the recorder."""
import os
import subprocess

from measure import SPROF, WORKLOADS, paired, row, sprof_record


def compile_labels():
    built = os.path.dirname(SPROF)
    subprocess.run(["gcc", "-O2", WORKLOADS / "labels.c", f"-I{WORKLOADS.parents[2]}/client",
                    f"-L{built}", f"-Wl,-rpath,{built}", "-lsprof", "-o", "labels"], check=True)
    return "./labels"


def bench_labels():
    label, pause = map(float, subprocess.check_output([compile_labels()]).split())
    row("setting one of two labels", f"{label:.1f} ns", "30 ns")
    row("a pause with no recorder", f"{pause:.1f} ns")

    def share(*flags):
        usage = sprof_record(["./labels", "work"], "--no-kernel", *flags)
        return usage.own_cpu / usage.wall

    unread, read = paired(lambda: share("--no-scripts"), share)
    row("reading labels at 999 Hz, of a core", f"{read - unread:.1%}", "1%")
