"""Python and Ruby frames, among the native ones."""
import functools
import re
import shutil
import signal

import pytest

from harness import TESTS, WORKLOADS, matrix, require, require_root, wait_for_cpu
from interpreters import OWN, SCRIPTS, bare, every
from truth import Between

SUFFIXES = {"python": "py", "ruby": "rb"}
BOTH = [pytest.param(language, *each.values, id=each.id)
        for language in SUFFIXES for each in every(language)]
own = pytest.mark.parametrize("language", SUFFIXES)


def copy_in(sprof, path):
    """Another user may not be able to read the checkout."""
    require(OWN["ruby"])
    return shutil.copy(path, sprof.dir)


def shapes(sprof, language, *names, seconds=0.1, interpreter=None):
    script = copy_in(sprof, SCRIPTS / f"shapes.{SUFFIXES[language]}")
    return [interpreter or OWN[language], script, seconds, *names]


def split_of(runs):
    parts = [sum(stacks.count(f";split;.*{name};") for stacks in runs)
             for name in ("heavy", "medium", "light")]
    return [100 * part / sum(parts) for part in parts]


def check_split(first_run, record_again):
    """A crowded machine allows so few stops that chance can be 3 points. It averages out over more
    runs, and a bias does not."""
    runs, known = [first_run], pytest.approx([60, 30, 10], abs=3)
    while split_of(runs) != known and len(runs) < 5:
        runs.append(record_again())
    assert split_of(runs) == known


def check_mixed(stacks, language):
    tails = {stack: re.findall(r"\b[ab]\d\b", stack.partition(";chains;")[2]) for stack in stacks}
    impossible = sum(stacks[stack] for stack, tail in tails.items()
                     if tail and tail != [f"{tail[0][0]}{i + 1}" for i in range(len(tail))])
    assert stacks.count(";chains;[ab]1;[ab]2;[ab]3;") > 100
    assert impossible <= 0.01 * stacks.count(";chains;")
    assert stacks.count(";compress_leaf;.*;deflate;") > 0.9 * stacks.count(";compress_leaf;") > 0
    sort = "sort" if language == "python" else "Enumerable#sort_by"
    assert stacks.count(f";callback;.*{sort}.*;sort_key;") > 0.97 * stacks.count(";sort_key;") > 0
    assert stacks.count("^(clone3?|__clone|thread_start);.*;worker;.*w1;w2;") > 20
    assert stacks.share(r"^\[truncated\]") < 0.01


def mixed(sprof, language, interpreter):
    script = copy_in(sprof, WORKLOADS / f"mixed.{SUFFIXES[language]}")
    return bare(sprof.profile(interpreter, script, 5))


@pytest.mark.parametrize("sampler, language", [
    ("perf", "python"), ("ptrace", "ruby"), matrix("perf", "ruby"), matrix("ptrace", "python"),
], indirect=["sampler"])
def test_the_known_profile_without_privileges(sprof, sampler, language):
    record = functools.partial(mixed, sprof.unprivileged(), language, OWN[language])
    stacks = record()
    check_mixed(stacks, language)
    check_split(stacks, record)


PYTHON_STACKS = [
    ";<module>;methods;Parser.__init__;burn;",
    ";methods;(.*;)?Parser.feed;Parser.feed.<locals>.inner;burn;",
    r";generators;([\w.]*extend;)?relay;produce;burn;",
    ";Handle._run;(.*;)?serve;fetch;burn;",
    ";<module>;recursion;(descend;){2001}burn;",
    ";<module>;fork;in_child;burn;",
    r"^MainThread \(tid \d+\);_start;.*;<module>;unicode;größe_計算_𠀀;burn;",
    r"^a name of more than fifteen bytes \(.*;Thread.run;burn;",
    r"^без замка \(.*;Thread.run;squeeze;[\w.]*compress;(.*;)?deflate;",
]
RUBY_STACKS = [
    ";methods_;Text::Parser.parse;Text::Parser#feed;Array#each;block in Text::Parser#feed;burn;",
    r"^[^;]*;block in fibers;Kernel#loop;block \(2 levels\) in fibers;in_first;burn;",
    r"^[^;]*;block in fibers;Kernel#loop;block \(2 levels\) in fibers;in_second;burn;",
    ";recursion;(descend;){2001}burn;",
    ";fork_;Kernel#fork;block in fork_;in_child;burn;",
    ";_start;.*;<main>;Array#each;block in <main>;unicode;größe_計算_𠀀;burn;",
    r"^a name of more than fifteen bytes \(.*;start_thread;block [^;]* in threads;burn;",
    r"^без замка \(.*;squeeze;Zlib::Deflate.deflate;.*;deflate;",
]


def check_shapes(sprof, language, command):
    special = "generators" if language == "python" else "fibers"
    sprof.record(*command, "methods", special, "recursion", "unicode", "threads", "fork", "churn",
                 flags=["--no-kernel"])
    stacks = bare(sprof.folded("--group-by", "thread"))
    for pattern in PYTHON_STACKS if language == "python" else RUBY_STACKS:
        assert stacks.count(pattern) > 50, pattern
    assert stacks.count(";made_a;under_a;") > 50 and stacks.count(";made_b;under_b;") > 50
    assert stacks.count(";made_a;under_b;|;made_b;under_a;") == 0
    assert stacks.share(r"\[truncated\]") < 0.02


@pytest.mark.parametrize("python", every("python"))
def test_a_throw_through_generators(sprof, python):
    stacks = bare(sprof.profile(*shapes(sprof, "python", "throws", interpreter=python)))
    callers = "^_start;.*;<module>;throws;"
    if sprof.shell(f"{python} -V").startswith("Python 3.9."):
        callers = r"^\[truncated\];"
    whole = stacks.count(callers + r"(\w+;)*passes_on;(\w+;)*catches;burn;")
    assert whole > 0.95 * stacks.count("burn;") > 50


@pytest.mark.parametrize("language, interpreter", BOTH)
def test_each_version(sprof, language, interpreter):
    command = shapes(sprof, language, "lines", interpreter=interpreter)
    check_shapes(sprof, language, command)
    source = (SCRIPTS / f"shapes.{SUFFIXES[language]}").read_text().splitlines()
    stacks = sprof.folded("--lines")
    three, one = (stacks.count(rf"lines \(shapes...:{number}\);[^;]*burn ")
                  for number, line in enumerate(source, 1) if re.search("# .* parts?$", line))
    assert three + one > 0.9 * stacks.count(r"lines \(.*burn ") and three > 1.5 * one > 0
    script = copy_in(sprof, WORKLOADS / f"mixed.{SUFFIXES[language]}")
    stacks = bare(sprof.profile(interpreter, script, 0.2))
    assert stacks.count(";callback;.*sort.*;sort_key;") > 0.8 * stacks.count(";sort_key;") > 0


@pytest.mark.parametrize("ruby", [each for each in every("ruby") if each.id != "ruby3.2"])
def test_yjit(sprof, ruby):
    """conda-forge builds 3.2 without it."""
    _, script, *rest = shapes(sprof, "ruby", "methods", "unicode", "fibers")
    stacks = bare(sprof.profile(ruby, "--yjit", "--yjit-call-threshold=2", "--yjit-exec-mem-size=8",
                                "--disable-gems", script, *rest))
    assert stacks.count(";unicode;größe_計算_𠀀;burn;") > 50
    assert stacks.count(r"in fibers;in_first;burn;") > 50
    assert stacks.share(r"\[truncated\]|\[jit\]") < 0.03
    assert sprof.folded("--frames", "all").share(r"burn .*\[jit\]") > 0.3


@pytest.mark.parametrize("language, interpreter", [each for each in BOTH if each.id in (
    "python", "ruby", "python3.9", "python3.14", "ruby4.0")])
def test_a_stripped_copy_by_ptrace(sprof, language, interpreter):
    require("strip")
    binary = sprof.shell(f"ldd {interpreter} | grep -o '/[^ ]*libruby[^ ]*' || "
                         f"readlink -f {interpreter}").strip()
    copy = sprof.dir / binary.rsplit("/", 1)[1]
    sprof.shell(f"strip -o {copy} {binary}")
    if language == "ruby":
        libraries = sprof.shell(f"{interpreter} -e 'print $LOAD_PATH.join(%q(:))'")
        start = ["env", f"LD_PRELOAD={copy}", f"LD_LIBRARY_PATH={binary.rsplit('/', 1)[0]}",
                 f"RUBYLIB={libraries}", interpreter, "--disable-gems"]
    else:
        start = ["env", f"PYTHONHOME={binary.rsplit('/', 2)[0]}", copy]
    sprof.record_flags += ["--sampler", "ptrace"]
    check_shapes(sprof, language, [*start, *shapes(sprof, language)[1:]])


@own
def test_attaching_and_waiting(sprof, sampler, language):
    target = sprof.spawn_ready(*shapes(sprof, language, "forever"))
    recorder = sprof.attach("-p", target.pid)
    wait_for_cpu(target.pid, 0.2)
    recorder.send_signal(signal.SIGINT)
    sprof.finish(recorder)
    assert bare(sprof.folded()).share(";forever;burn;") > 0.95
    target.kill()

    user = sprof.unprivileged()
    took = user.record(*shapes(sprof, language, "nap"), flags=["--wall", "-o", "wall.data"]).stdout
    waits = bare(user.folded("wall.data"))
    blocked = waits.count(r"^_start;.*;nap;[^;]*sleep;.*\[blocked\];") / 999
    assert blocked == Between(0.9 * 0.3, 1.1 * float(took))
    assert re.search(r"sys_\w+_\[k\] +(Object#)?nap \(", user.run("report", "wall.data").stdout)


@own
def test_through_a_shim_in_other_namespaces(sprof, language):
    require_root()
    require("unshare")
    command = " ".join(map(str, shapes(sprof, language, "threads")))
    sprof.record("unshare", "--pid", "--mount", "--fork", "sh", "-c", f"true; exec env {command}")
    assert bare(sprof.folded("--thread", "без замка")).count(";squeeze;") > 50


def test_a_virtual_environment(sprof):
    sprof.shell(f"{OWN['python']} -m venv --without-pip --copies env")
    stacks = sprof.profile(*shapes(sprof, "python", "unicode", interpreter="env/bin/python"))
    assert stacks.count(r";unicode \(shapes.py\);") > 50


@pytest.mark.parametrize("linking", ["shared", "static"])
def test_python_embedded_in_a_program(sprof, program, linking):
    def setting(name):
        return sprof.shell(f"{OWN['python']} -c 'import sysconfig; "
                           f"print(sysconfig.get_config_var(\"{name}\"))'").strip()

    library = [f"-lpython{setting('LDVERSION')}"] if linking == "shared" else [
        "-no-pie", f"{setting('LIBPL')}/{setting('LIBRARY')}", *setting("MODLIBS").split(), "-lm"]
    stacks = sprof.profile(program("embeds_python", f"-I{setting('INCLUDEPY')}", *library))
    assert stacks.share(r";main;run_plugin;<module> \(<string>\);plugin \(<string>\);"
                        r"host_service;host_work") > 0.5


def test_several_runtimes_in_one_process(sprof, sampler):
    script = copy_in(sprof, SCRIPTS / "two_runtimes.py")
    libpython = sprof.shell(f"{OWN['python']} -c 'import sysconfig; "
                            "print(sysconfig.get_config_var(\"INSTSONAME\"))'").strip()
    libruby = sprof.shell(f"{OWN['ruby']} -e 'print RbConfig::CONFIG[%q(LIBRUBY_SO)]'")
    stacks = bare(sprof.profile(OWN["python"], "-S", script, libpython, libruby))
    routes = [stacks.count(f"^_start;[^<]*;<module>;{route};burn;") for route in (
        "before_loading", "after_loading", r"through_ruby;.*;in_ruby\b.*call_python;.*called_back")]
    assert min(routes) > 75 and sum(routes) > 0.97 * stacks.count(";burn;")
    assert stacks.count("<module>;.*<module>;.*burn;") == 0


def test_choosing_frames_and_every_view(sprof):
    require("go")
    command = shapes(sprof, "python", "threads", "lines")
    (sprof.dir / "répertoire").mkdir()
    command[1] = shutil.move(command[1], sprof.dir / "répertoire/脚本.py")
    sprof.record(*command, flags=["--no-kernel"])
    loop = "_PyEval_EvalFrameDefault"
    default, everything, script, native = (
        sprof.folded(*flags)
        for flags in ([], *(["--frames", x] for x in ("all", "script", "native")))
    )
    assert default.count(rf"\.py\).*{loop}") == 0 and default.count(r"脚本.py\);.*;deflate") > 50
    assert everything.count(rf"{loop};(.*;)?squeeze \(脚本.py\);.*;deflate") > 50
    assert all(re.fullmatch(r"([^;]* \([^;]*\);?)+|\[native\]", stack) for stack in script)
    assert native.count(r"\.py\)") == 0 and native.count(f"{loop};.*;deflate") > 50
    assert len({stacks.count() for stacks in (default, everything, script, native)}) == 1

    assert re.search(r"\d%.*burn\(0.003\)", sprof.run("annotate", "lines").stdout)
    assert "no assembly" in sprof.run("annotate", "--asm", "lines", status=1).stderr
    assert "burn (脚本.py)" in sprof.run("diff", "sprof.data", "sprof.data", "--top", 0).stdout
    sprof.run("convert", "--packed")
    assert sprof.folded("sprof.packed") == default
    assert sprof.folded("sprof.packed", "--frames", "native") == native
    sprof.run("convert", "--pprof")
    assert re.search(r"burn \(脚本.py\) \S*répertoire/脚本.py:\d+",
                     sprof.shell("go tool pprof -raw sprof.pb.gz"))
    assert sprof.profile(*command, flags=["--no-scripts"]).count(r"\.py\)") == 0


def test_a_stack_beyond_the_limit_is_marked(sprof):
    code = ("import sys, time; sys.setrecursionlimit(30000)\n"
            "def f(n):\n"
            "    while not n and time.process_time() < 0.4: sum(range(20000))\n"
            "    n and f(n - 1)\n"
            "f(17000)")
    stacks = sprof.profile(OWN["python"], "-c", code, flags=["-F", 100])
    assert stacks.share(r"^\[truncated\];_start;[^<]*;f \(<string>\);") > 0.7
    assert "16,384 frames" in sprof.run("report").stdout


@pytest.mark.parametrize("new, reason", [
    (b"\xf0\x02\x63\x03\0\0\0\0", "3.99 in .*know this version"),
    (b"\xf0\x02\x0c\x03\0\0\0\0", "3.12 in .*unknown way"),
])
def test_an_unknown_interpreter_gives_native_stacks_and_one_line(sprof, new, reason):
    version = int(sprof.shell(f"{OWN['python']} -c 'import sys; print(sys.hexversion)'"))
    with open(OWN["python"], "rb") as file:
        image = file.read()
    (sprof.dir / "python").write_bytes(image.replace(version.to_bytes(8, "little"), new))
    (sprof.dir / "python").chmod(0o755)
    said = sprof.record(*shapes(sprof, "python", "unicode", "fork", interpreter="./python")).stderr
    assert len(re.findall(f"Python {reason}", said)) == 1
    assert re.search(reason, sprof.run("report").stdout)
    stacks = sprof.folded()
    # Starting and ending take as long as the machine needs; the two burns take 100 ms each.
    assert stacks.count(r"\.py\)") == 0 and stacks.count("^_start;.*_PyEval_EvalFrame") > 180
    assert stacks.share("^_start;") > 0.9


def test_a_python_whose_loop_runs_without_frames_is_told_of(sprof, program):
    said = sprof.record(program("hollow_python", "-rdynamic")).stderr
    assert len(re.findall("Python 3.11 in .*unknown way", said)) == 1
    assert sprof.folded().share(";main;_PyEval_EvalFrameDefault") > 0.9


@pytest.mark.matrix
@pytest.mark.parametrize("language, interpreter", [each for each in BOTH if "." in each.id])
def test_the_layouts_are_what_the_generators_measure(sprof, language, interpreter):
    layouts = TESTS.parent / "record/runtime/layouts"
    table = shutil.copy(layouts / f"{language}.inc", sprof.dir)
    sprof.shell(f"PYTHONDONTWRITEBYTECODE=1 {interpreter} "
                f"{layouts}/measure_{language}.{SUFFIXES[language]} {table}")
    sprof.shell(f"diff {layouts}/{language}.inc {table} >&2")


def test_samples_that_were_not_held_are_counted(sprof):
    target = sprof.spawn_ready(*shapes(sprof, "python", "forever"))
    recorder = sprof.attach("-F", 200, "-p", target.pid)
    wait_for_cpu(target.pid, 0.1)
    recorder.send_signal(signal.SIGSTOP)
    wait_for_cpu(target.pid, 0.15)
    recorder.send_signal(signal.SIGCONT)
    wait_for_cpu(target.pid, 0.05)
    recorder.send_signal(signal.SIGINT)
    sprof.finish(recorder)
    assert sprof.info()["quality"]["not_held_samples"] >= 20
    assert "was not held" in sprof.run("report").stdout
