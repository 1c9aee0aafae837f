"""Code that is made at run time."""
import os
import signal

import pytest

from harness import KERNEL_FRAME, NOBODY, WORKLOADS, require, require_root, wait_for_cpu


def profile_jit(sprof, *command):
    """The stacks, after removing the file that the program says it wrote."""
    path = sprof.record(*command).stdout.strip()
    (sprof.dir / path).unlink(missing_ok=True)
    return sprof.folded("--hide", KERNEL_FRAME)


@pytest.mark.parametrize("kind", ["map", "dump"])
def test_reused_address_is_named_by_time(sprof, sampler, program, kind):
    stacks = profile_jit(sprof, program("jit"), kind)
    assert stacks.count("^_start;.*main;run;first kind$") == sprof.samples_of("first", 0.15)
    assert stacks.count("^_start;.*main;run;second, kind$") == sprof.samples_of("second", 0.15)


def test_another_users_map_is_not_trusted(sprof, program):
    require_root()
    stacks = profile_jit(sprof, program("jit"), "map", NOBODY)
    assert stacks.count("kind") == 0 and stacks.share(r"run;\[jit\]$") > 0.9
    assert "does not own it" in sprof.run("report").stdout


def test_map_in_other_namespaces(sprof, program):
    require_root()
    script = f"exec 3<{program('jit')}; mount -t tmpfs none /tmp; exec /proc/self/fd/3 map"
    stacks = sprof.profile("unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-c",
                           script)
    assert stacks.share("main;run;.* kind$") > 0.9


def check_runtime(sprof, command, function):
    """Where its frames are not read, a runtime is asked for its own names."""
    done = sprof.record(*command, flags=["--no-scripts"])
    assert "--no-jit-flags" in done.stderr
    stacks = sprof.folded()
    assert stacks.share(r"^\[truncated\]") <= 0.03
    assert stacks.share(r"\[jit\]") <= 0.03
    assert stacks.count(function) > 10
    assert not os.path.exists(f"/tmp/perf-{sprof.info()['threads'][0]['pid']}.map")
    assert {path.name for path in sprof.dir.iterdir()} <= {"sprof.data", "cache", "Items.class"}


def test_node(sprof):
    require("node")
    check_runtime(sprof, ["node", WORKLOADS / "items.js"], r"round .*checksum \S*items\.js")


def test_java(sprof):
    require("javac")
    sprof.shell(f"javac -d . {WORKLOADS}/Items.java")
    check_runtime(sprof, ["java", "Items"], r"JavaMain;.*Items\.checksum")


def test_an_interrupted_java_still_gives_its_names(sprof):
    require("javac")
    (sprof.dir / "Loop.java").write_text("""class Loop {
        static long sum;
        static void hot() { for (int i = 0; i < 1000000; i++) sum += i % 7; }
        public static void main(String[] words) {
            System.out.println(ProcessHandle.current().pid());
            for (;;) hot();
        }
    }""")
    sprof.shell("javac Loop.java")
    recorder = sprof.start("record", "--no-scripts", "java", "Loop")
    pid = int(recorder.stdout.readline())
    wait_for_cpu(pid, 0.5)
    recorder.terminate()
    sprof.finish(recorder, 128 + signal.SIGTERM)
    assert sprof.folded().count(r"Loop\.(hot|main)") > 250
    assert not os.path.exists(f"/tmp/perf-{pid}.map")


def test_no_jit_flags(sprof):
    require("node")
    script = "console.log(process.execArgv.length)"
    done = sprof.record("node", "-e", script, flags=["--no-scripts", "--no-jit-flags"])
    assert done.stdout == "2\n" and "added" not in done.stderr


def test_node_prints_only_its_own_output(sprof):
    require("node")
    assert sprof.record("node", "-e", "console.log(1)", flags=["--no-scripts"]).stdout == "1\n"


@pytest.mark.parametrize("flags", [[], ["--no-scripts"]], ids=["read", "mapped"])
def test_tiny_functions_keep_their_callers(sprof, sampler, flags):
    require("node")
    script = """function leaf(x) { return x + 1; }
                function mid(x) { return leaf(x) ^ 1; }
                function top() { for (let i = 0, x = 0; i < 1e6; i++) x = mid(x); }
                while (process.cpuUsage().user < 8e5) top();"""
    stacks = sprof.profile("node", "--no-turbo-inlining", "-e", script, flags=flags)
    assert stacks.count(r"top [^;]*;[^;]*mid [^;]*;[^;]*leaf ") > 0.95 * stacks.count("leaf ") > 20
    assert stacks.count(r"top [^;]*;[^;]*mid ") > 0.95 * stacks.count("mid ")
