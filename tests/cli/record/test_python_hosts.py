"""Python beyond one interpreter with one stack for each thread."""
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import matrix
from interpreters import OWN, SCRIPTS, bare, others
from known_stacks import CASES, check_case

PYTHONS = {path.parts[-3]: path for path in others("python")}
FOLDER = os.environ.get("SPROF_INTERPRETERS")
GEVENTS = sorted(Path(FOLDER).glob("gevent*/bin/python")) if FOLDER else []
OLD_GREENLETS = sorted(Path(FOLDER).glob("greenlet1/bin/python")) if FOLDER else []


def rarer(*names):
    return [pytest.param(PYTHONS[name], id=name, marks=pytest.mark.matrix)
            for name in names if name in PYTHONS]


def ask(python, expression):
    code = f"import sys; from sysconfig import *; print({expression})"
    return subprocess.check_output([python, "-c", code], text=True).strip()


def library_of(python):
    return ask(python, "get_config_var('LIBDIR') + '/libpython%s.so.1.0' "
                       "% get_config_var('LDVERSION')")


def check_routes(stacks, routes, least):
    """Each route leads to burn, and hardly any other does."""
    counts = {route: stacks.count(f"{route};burn;") for route in routes}
    assert min(counts.values()) > least, stacks
    assert sum(counts.values()) > 0.95 * stacks.count("(^|;)burn;"), stacks


def script_frames(sprof, *flags):
    """Without the wrappers and lambdas whose names change with the version."""
    return bare(sprof.folded("--frames", "script", *flags),
                drop=r" \(<s\w+>(:\d+)?\)|;Interpreter.exec [^;]*|;[^;]*<lambda>[^;]*")


def check_subinterpreters(sprof, python):
    sprof.record(python, SCRIPTS / "subinterpreters.py", flags=["--no-kernel"])
    check_routes(script_frames(sprof, "--group-by", "thread"), [
        "^MainThread [^;]*;<module>;from_main;enter;<module>;first",
        "^for second [^<]*;Thread.run;enter;<module>;second",
        "^for third [^<]*;Thread.run;enter;<module>;third",
        "^MainThread [^;]*;<module>;in_host",
        "^MainThread [^;]*;<module>;nested;<module>;in_outer;<module>;in_inner",
    ], 35)


def test_subinterpreters(sprof, sampler):
    check_subinterpreters(sprof, OWN["python"])


@pytest.mark.matrix
@pytest.mark.parametrize("python", rarer(*PYTHONS))
def test_subinterpreters_of_each_version(sprof, python):
    check_subinterpreters(sprof, python)


@pytest.mark.parametrize("sampler, python", [
    ("perf", OWN["python"]), ("ptrace", OWN["python"]),
    *(matrix("perf", PYTHONS[name]) for name in ("python3.9", "python3.13") if name in PYTHONS),
], indirect=["sampler"], ids=lambda value: value.parts[-3] if isinstance(value, Path) else None)
def test_an_embedder_that_lends_its_states(sprof, program, sampler, python):
    library = library_of(python)
    headers = ask(python, "get_path('include')")
    target = program("embeds_subinterpreters", "-pthread", f"-I{headers}", library,
                     f"-Wl,-rpath,{Path(library).parent}")
    stacks = bare(sprof.profile("env", "PYTHONHOME=" + ask(python, "sys.prefix"), target),
                  drop=r" \(<string>\)")
    check_routes(stacks, [
        ";start_thread;work;<module>;lent_host",
        ";start_thread;work;<module>;lent_guest",
        ";main;work;<module>;in_host;cross;work;<module>;in_guest;cross;work;<module>;called_back",
    ], 45)


def check_gevent(sprof, python):
    sprof.record(python, SCRIPTS / "greenlets.py", flags=["--no-kernel"])
    check_routes(script_frames(sprof),
                 ["^handler", "^Thread._bootstrap;[^<]*;in_thread", "^<module>;main"], 45)
    stacks = bare(sprof.folded("--frames", "all"))
    entry = "^[^;]*inner_bootstrap;"
    for name in (";handler;", ";in_thread;", ";PKCS5_PBKDF2_HMAC;"):
        assert stacks.count(f"{entry}.*{name}") >= 0.95 * stacks.count(name) > 0, name
    assert stacks.count(";[^;]*(inner_bootstrap|g_switchstack);") == 0
    assert stacks.count("^[^;]*g_switchstack;") > 0
    assert stacks.count("^[^;]*g_switchstack;(.*;)?(rally|ping|pong);") == 0


@pytest.mark.matrix
def test_gevent(sprof, sampler):
    check_gevent(sprof, OWN["python"])
    assert sprof.folded("--thread", "MainThread").count(";in_thread ") > 45


@pytest.mark.matrix
@pytest.mark.parametrize("python", GEVENTS, ids=[path.parts[-3] for path in GEVENTS])
def test_gevent_of_other_builds(sprof, python):
    check_gevent(sprof, python)


@pytest.mark.matrix
@pytest.mark.parametrize("python", OLD_GREENLETS, ids=[path.parts[-3] for path in OLD_GREENLETS])
def test_a_stripped_greenlet_in_c(sprof, python):
    shutil.copytree(ask(python, "__import__('greenlet').__path__[0]"), sprof.dir / "greenlet")
    sprof.shell("strip greenlet/_greenlet*.so")
    stacks = sprof.profile(python, shutil.copy(CASES / "python-greenlet/app.py", sprof.dir))
    check_case("python-greenlet", stacks)
    assert stacks.share(r"^_greenlet[^;]*\+0x\w+;(reader|writer) ") > 0.7


def load_pythons(sprof, program, how, *pythons):
    places = [word for each in pythons for word in (library_of(each), ask(each, "sys.prefix"))]
    said = sprof.record(program("loads_pythons"), how, *places).stderr
    assert "native frames only" not in said
    return script_frames(sprof)


@pytest.mark.parametrize("how, inner", [
    ("dlmopen", OWN["python"]), ("unload", OWN["python"]),
    *(matrix(how, PYTHONS[name]) for how, name in [
        ("deepbind", "python3.9"), ("dlmopen", "python3.13"), ("unload", "python3.14"),
    ] if name in PYTHONS),
], ids=lambda value: value.parts[-3] if isinstance(value, Path) else None)
def test_two_pythons_that_both_run(sprof, program, how, inner):
    outer = "" if how == "unload" else "<module>;within_1;"
    check_routes(load_pythons(sprof, program, how, OWN["python"], inner),
                 ["^<module>;before_1", "^<module>;after_1",
                  f"^{outer}<module>;before_2", f"^{outer}<module>;after_2"], 45)


@pytest.mark.parametrize("minor", [None, 99], ids=["known", "unknown"])
def test_an_idle_python_gives_no_note(sprof, program, minor):
    image = Path(library_of(OWN["python"])).read_bytes()
    if minor:
        version = int(ask(OWN["python"], "sys.hexversion")).to_bytes(8, "little")
        assert version in image
        image = image.replace(version, version[:2] + bytes([minor]) + version[3:])
    (sprof.dir / "libidle.so").write_bytes(image)
    said = sprof.record(program("loads_pythons"), "idle", "./libidle.so", "/").stderr
    assert "native frames only" not in said + sprof.run("report").stdout
    assert sprof.folded().count(";native_work") > 100


def record_trampolines(sprof, python, setting, flags):
    """The child ends without flushing its jitdump, so its trampolines have no names."""
    script = shutil.copy(SCRIPTS / "shapes.py", sprof.dir)
    sprof.record("env", f"{setting}=1", python, script, 0.1, "methods", "generators", "fork",
                 flags=["--no-kernel", *flags])
    for pid in set(re.findall(r"pid (\d+)", "".join(sprof.folded("--group-by", "process")))):
        for name in (f"perf-{pid}.map", f"jit-{pid}.dump"):
            Path("/tmp", name).unlink(missing_ok=True)
    stacks = sprof.folded("--frames", "all")
    assert stacks.count(";py::burn:") > 100 and stacks.share("^_start;") > 0.97
    assert sprof.info()["quality"]["guessed"] < 0.3


@pytest.mark.matrix
@pytest.mark.parametrize("sampler, name, setting", [
    each for each in [("perf", "python3.12", "PYTHONPERFSUPPORT"),
                      ("ptrace", "python3.12", "PYTHONPERFSUPPORT"),
                      ("ptrace", "python3.13", "PYTHON_PERF_JIT_SUPPORT"),
                      ("perf", "python3.15", "PYTHON_PERF_JIT_SUPPORT")] if each[1] in PYTHONS
], indirect=["sampler"])
def test_trampolines(sprof, sampler, name, setting):
    record_trampolines(sprof, PYTHONS[name], setting, [])
    stacks = bare(sprof.folded())
    assert stacks.count(r";<module>;.*(py::|\[jit\])") == 0
    check_routes(stacks, [";<module>;methods;Parser.__init__", ";Parser.feed.<locals>.inner",
                          ";relay;produce", ";serve;fetch", ";<module>;fork;in_child"], 25)


@pytest.mark.matrix
@pytest.mark.parametrize("python", rarer("python3.12"))
def test_trampolines_without_script_frames(sprof, python):
    record_trampolines(sprof, python, "PYTHONPERFSUPPORT", ["--no-scripts"])


def test_built_ins_of_a_stripped_interpreter_bear_their_types(sprof):
    (sprof.dir / "app.py").write_text(
        "import re, marshal\ntext = 'a b ' * 10000\nsaved = marshal.dumps(text.split())\n"
        "for _ in range(150): re.compile('a').sub('c', text)\n"
        "for _ in range(500): text.split(); marshal.loads(saved); sorted(text[:4000])")
    sprof.record("/usr/bin/python3", "app.py")
    stacks = sprof.folded()
    for name in r"re\.Pattern\.sub", r"str\.split", r"marshal\.loads", "sorted":
        assert stacks.count(rf"\(app.py\);{name}(;|$)") > 0
    assert sprof.folded("--focus", "^sub$").count() == stacks.count(r";re\.Pattern\.sub(;|$)")
