"""--heap: what allocates, what holds the peak, and what leaks."""
import gzip
import re
import signal
import subprocess

import pytest

from harness import TESTS, matrix, require, require_root, wait_for_cpu
from interpreters import OWN, every

HEAP = TESTS / "targets/heap"
MB = 1_000_000


def record(sprof, *command, flags=(), status=0):
    return sprof.run("record", "--heap", *flags, "--", *command, status=status)


def megabytes(sprof, value, *flags):
    stacks = sprof.folded("--value", value, *flags)
    return lambda name="": stacks.count(rf"\b{name}\b") / MB


def check_budget(sprof, *command):
    assert record(sprof, *command, status=3).stdout == "done\n"
    allocated, live, peak = (megabytes(sprof, value) for value in ("allocated", "live", "peak"))
    assert [allocated("churn"), allocated("leak"), live("leak"), peak("hold"), peak("leak")] \
        == pytest.approx([200, 30, 30, 50, 30], rel=0.1)
    # An interpreter keeps a few objects for their next use.
    assert live("churn") + live("hold") <= (0 if len(command) == 1 else 1.1)
    assert sprof.folded("--value", "allocated").share(r"^\[truncated\]|sprof") <= 0.005
    return allocated, live


@pytest.fixture
def built(made_once):
    def build(compiler, source, *flags):
        require(compiler)
        command = [compiler, "-g", "-O", HEAP / source, *flags, "-o"]
        return made_once(command, lambda folder: subprocess.run(
            [*command, folder / "budget"], check=True)) / "budget"

    return build


def test_c_with_threads_and_a_fork(sprof, program):
    allocated, live = check_budget(sprof.unprivileged(), program("budget"))
    assert [allocated("hand_over"), live("leak_in_child")] == pytest.approx([20, 10], rel=0.1)
    assert live("hand_over") == 0
    assert megabytes(sprof, "mapped")("map") == 40
    assert sprof.folded("--value", "allocations").count(";churn$") == pytest.approx(1e6, rel=0.15)
    assert sprof.folded("--value", "cpu").count("churn") > 0
    screen = sprof.run("report").stdout
    assert re.search(r"^peak +(7[6-9]|8[0-4])\.\d MB ±\d% at .*: 6\d% hold, 3\d% leak$", screen,
                     re.M)
    assert re.search(r"^live .* at the end: 7\d% leak, 2\d% leak_in_child$", screen, re.M)
    assert re.search(r"^resident +(8|9|1\d)\d", screen, re.M)


def test_under_ptrace(sprof, program):
    sprof.record_flags += ["--sampler", "ptrace"]
    record(sprof, program("riot"), 20000)
    assert megabytes(sprof, "allocated")("make") == pytest.approx(64 * 20000 * 4516 / MB, rel=0.1)


@pytest.mark.parametrize("flags", [[], matrix(["-static-libstdc++"]), matrix(["-ljemalloc"]),
                                   matrix(["-ltcmalloc_minimal"])], ids=str)
def test_cpp(sprof, built, flags):
    check_budget(sprof, built("g++", "budget.cpp", *flags))
    assert sprof.folded("--value", "live").count("operator new") == 0


def test_rust(sprof, built):
    check_budget(sprof, built("rustc", "budget.rs"))


@pytest.mark.parametrize("python", every("python"))
def test_python(sprof, python):
    check_budget(sprof, python, HEAP / "budget.py")


@pytest.mark.parametrize("ruby", every("ruby")[:2])
def test_ruby(sprof, ruby):
    require("ruby")
    check_budget(sprof, ruby, HEAP / "budget.rb")
    assert "Ruby keeps small objects" in sprof.run("report").stdout


def test_an_interval_of_one_byte_is_exact(sprof, program):
    record(sprof, program("riot"), 20, flags=["--heap-interval", 1])
    assert sprof.folded("--value", "allocations").count(";make$") == 2 * 64 * 20


def test_a_riot_of_threads_signals_and_forks(sprof, program):
    printed = record(sprof, program("riot"), 5000, flags=["--heap-interval", "64k"]).stdout
    assert printed == f"ready\n{64 * sum(range(5000))}\n"
    assert megabytes(sprof, "allocated")("make") == pytest.approx(64 * 5000 * 4516 / MB, rel=0.1)
    assert megabytes(sprof, "live")("(make|handle)") == 0


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "stopped"])
@pytest.mark.parametrize("language", ["c", "python"])
def test_the_target_does_not_need_the_recorder(sprof, program, number, language):
    script = ("print('ready', flush=True); input()\n"
              "for _ in range(300_000): b'x' * 10_000\n"
              "print(7)")
    command, result = (([program("riot"), 20000], 64 * sum(range(20000))) if language == "c"
                       else ([OWN["python"], "-c", script], 7))
    recorder = sprof.start("record", "--heap", "--heap-interval", "8k", "--", "sh", "-c",
                           '"$@"; echo $?', "sh", *command)
    assert recorder.stdout.readline() == "ready\n"
    recorder.send_signal(number)
    print(file=recorder.stdin, flush=True)
    assert [recorder.stdout.readline() for _ in range(2)] == [f"{result}\n", "0\n"]
    if number == signal.SIGSTOP:
        recorder.send_signal(signal.SIGCONT)
        sprof.finish(recorder)
        allocated, live = megabytes(sprof, "allocated"), megabytes(sprof, "live")
        assert allocated() == pytest.approx(64 * 20000 * 4516 / MB if language == "c" else 3010,
                                            rel=0.1)
        assert live() < 2 and "have no stack" in sprof.run("report").stdout


def test_a_moment_can_be_chosen(sprof, program):
    record(sprof, program("budget"), status=3)
    [(number, unit)] = re.findall(r"^peak .* at ([\d.]+) (m?s):", sprof.run("report").stdout, re.M)
    moment = float(number) * (1000 if unit == "s" else 1) + 8  # while it sleeps
    live = megabytes(sprof, "live", "--time", f",{moment}ms")
    assert [live("hold"), live("leak")] == pytest.approx([50, 30], rel=0.1)
    assert megabytes(sprof, "allocated", "--time", f"{moment}ms,")("leak") == 0
    assert megabytes(sprof, "live", "--time", f"{moment}ms,")("leak") == live("leak")


def test_files_keep_it_and_go_reads_it(sprof, program):
    record(sprof, program("budget"), status=3)
    sprof.run("convert", "-o", "a.packed")
    sprof.run("convert", "-o", "a.pb.gz")
    for value in "allocated", "allocations", "live", "peak":
        for name in "a.packed", "a.pb.gz":
            assert sprof.folded("--value", value, name) == sprof.folded("--value", value)
    assert sprof.folded("--time", ",60ms", "a.packed") == sprof.folded("--time", ",60ms")
    assert b"inuse_space" in gzip.decompress((sprof.dir / "a.pb.gz").read_bytes())
    assert "alloc_objects/count alloc_space/bytes inuse_objects/count inuse_space/bytes" \
        in sprof.raw_pprof("a.pb.gz")


def test_diff(sprof):
    for name, size in ("old", 20), ("new", 50):
        record(sprof, OWN["python"], "-c",
               f"import os\ndef fill(): return bytearray({size * MB})\nkept = fill(); os._exit(0)",
               flags=["-o", name])
    text = sprof.run("diff", "--value", "live", "--fail-above", 50, "old", "new", status=1).stdout
    assert re.search(r"^ *\+30\.0 MB .* fill ", text, re.M)


def test_windows_do_not_add_up(sprof):
    script = ("import os, time\n"
              f"def fill(): return bytearray({30 * MB})\n"
              f"def spike(): return len(bytearray({50 * MB}))\n"
              "kept = fill(); time.sleep(0.3); spike(); time.sleep(0.3); os._exit(0)")
    sprof.run("agent", "--heap", "--window", "100ms", "--", OWN["python"], "-c", script)
    assert len(list((sprof.dir / "sprof.d").glob("*.packed"))) > 5
    live, peak, allocated = (megabytes(sprof, value, "sprof.d")
                             for value in ("live", "peak", "allocated"))
    assert [live("fill"), live("spike"), peak("fill"), peak("spike"), allocated("fill")] \
        == pytest.approx([30, 0, 30, 50, 30], abs=0.6)


def test_the_ui_draws_it_over_time(sprof, program, terminal):
    record(sprof, program("budget"), status=3)
    terminal.start("report")
    terminal.shows("at the end: ")
    terminal.send("7")
    terminal.shows("█")


def test_a_running_process_shows_its_page_faults(sprof):
    script = "print('ready', flush=True)\ndef grow():\n  while True: b'x' * 50_000_000\ngrow()"
    target = sprof.spawn_ready(OWN["python"], "-c", script)
    recorder = sprof.attach("--heap", "-p", target.pid)
    wait_for_cpu(target.pid, 0.2)
    recorder.send_signal(signal.SIGINT)
    assert "shows its page faults" in sprof.finish(recorder).stderr
    assert sprof.folded().share("grow") > 0.9
    assert "samples of page-faults" in sprof.run("report").stdout


def test_blind_cases_are_named(sprof, program):
    static = program("spin", "-static")
    assert "spin is static" in record(sprof, static, 20).stderr
    assert "true did not load the library" in record(sprof, "env", "-i", "/bin/true").stderr
    (sprof.dir / "own.c").write_text(
        "static char heap[1 << 20], *top = heap;\n"
        "void *malloc(unsigned long size)"
        "{ return (top += size + 16 & -16) - (size + 16 & -16); }\n"
        "void free(void *block) {}\n"
        "int main(void) { return !malloc(1); }")
    sprof.shell("gcc -w -fno-builtin own.c -o own")
    assert "own has an allocator inside the executable" in record(sprof, "./own").stderr
    assert record(sprof, "sh", "-c", "/bin/true; /bin/true").stderr.count("\n") == 1


def test_setuid_is_named(sprof):
    require_root()
    sprof.shell("cp /bin/true privileged && chmod u+s privileged")
    assert "setuid" in record(sprof.unprivileged(), "./privileged").stderr


@pytest.mark.matrix
def test_managed_heaps_are_named(sprof):
    require("go", "java")
    assert "Go keeps its objects" in record(sprof, "go", "version").stderr
    assert "Java keeps its objects" in record(sprof, "java", "-version").stderr


def test_it_survives_what_programs_do_to_their_surroundings(sprof, program):
    record(sprof, "prlimit", "--fsize=1000", "/bin/true")
    record(sprof, program("spin", "-fsanitize=address"), 20)
    script = "import os; print(sorted(os.listdir('/proc/self/fd')), os.environ['LD_PRELOAD'])"
    sprof.env["LD_PRELOAD"] = "libm.so.6"
    sprof.env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
    assert re.fullmatch(r"\['0', '1', '2', '3'\] /.*/libsprof-heap.so:libm.so.6\n",
                        record(sprof, OWN["python"], "-c", script).stdout)


def test_mistakes(sprof):
    assert "needs --heap" in sprof.run("record", "--heap-interval", "1k", "true", status=125).stderr
    sprof.record("true")
    assert "with --heap" in sprof.run("report", "--value", "live", status=1).stderr
    (sprof.dir / "alone").mkdir()
    sprof.shell(f"cp {sprof.path} alone")
    lonely = sprof.finish(sprof.spawn("alone/sprof", "record", "--heap", "true"), 125)
    assert "needs libsprof-heap.so" in lonely.stderr
