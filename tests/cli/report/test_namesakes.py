"""Different functions of one name are told apart, and one function is never split."""
import json
import re
import shutil
from collections import Counter

import pytest

from harness import TESTS, json_report, matrix, require

NAMESAKES = TESTS / "targets/namesakes"
INCLUDE = f"-I{TESTS / 'cases'}"
PYTHON = "/usr/bin/python3"
# Whole words, or a sample in the C library's start or exit could match.
FLUSH, SHARED = r"^flush\b", r"^(flush|checksum)\b"
STATICS = "statics.c net/util.c disk/util.c"
FLUSHES = {"flush (net/util.c)", "flush (disk/util.c)"}
VIEW = """import time


def home(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        sum(range(2000))
"""
LAMBDAS = """#include "burn.h"
#include <functional>
KEEP void call(const std::function<void()> &function) { function(); }
%s
int main()
{
    call([] { BURN(%d); });
    call([] { BURN(%d); });
}
"""


def leaves(stacks, pattern=""):
    counts = Counter()
    for stack, count in stacks.items():
        counts[stack.rpartition(";")[2]] += count
    return Counter({name: count for name, count in counts.items() if re.search(pattern, name)})


def frames(stacks, pattern):
    return {name for stack in stacks for name in stack.split(";") if re.search(pattern, name)}


def changes(sprof, pattern, *files):
    """By name, the total before and after."""
    rows = json.loads(sprof.run("diff", "--json", "--top", 0, *files).stdout)["rows"]
    return {row["name"]: (row["total"]["before"], row["total"]["after"])
            for row in rows if re.search(pattern, row["name"])}


def record(sprof, name, *command):
    sprof.record(*command, flags=["--no-kernel", "-o", name])


def build_statics(sprof, folder, compiler="gcc -g", lines_above=0):
    shutil.copytree(NAMESAKES, sprof.dir / folder)
    for unit in (sprof.dir / folder).glob("*/util.c"):
        unit.write_text("\n" * lines_above + unit.read_text())
    sprof.shell(f"cd {folder} && {compiler} -O2 {INCLUDE} {STATICS} -o {folder}")
    return f"{folder}/{folder}"


def write_site(sprof, folder, lines_above=0):
    for app in ("billing", "search"):
        (sprof.dir / folder / app).mkdir(parents=True)
        (sprof.dir / folder / app / "views.py").write_text("\n" * lines_above + VIEW)
    (sprof.dir / folder / "main.py").write_text(
        "import importlib, sys\nfor app in sys.argv[1:]:\n"
        "    importlib.import_module(app + '.views').home(0.04)\n")
    return PYTHON, "-BS", f"{folder}/main.py"


@pytest.fixture
def statics(sprof):
    record(sprof, "sprof.data", build_statics(sprof, "one"), 90, 30)
    return sprof


def test_two_files_of_one_name(sprof, sampler):
    record(sprof, "sprof.data", *write_site(sprof, "site"), "billing", "billing", "search")
    stacks = sprof.folded()
    assert frames(stacks, "^home") == {"home (billing/views.py)", "home (search/views.py)"}
    assert stacks.count(r"home \(billing") > stacks.count(r"home \(search")
    assert all(re.fullmatch(r"home \((billing|search)/views.py:\d\)", name)
               for name in frames(sprof.folded("--lines"), "^home"))
    assert frames(sprof.folded("--focus", r"^home \(views.py\)$"), "^home") == frames(
        stacks, "^home")
    for name in ("home", "home (views.py)"):
        assert sprof.run("report", "--callers", name).stdout.count("Callers of home (") == 2


@pytest.mark.parametrize("compiler", [
    "gcc -g", "clang -g", matrix("gcc -g -flto"), matrix("gcc -gdwarf-4 -gz"), matrix("gcc -g1")])
def test_static_functions_are_apart_and_a_header_is_one(sprof, sampler, compiler):
    require(compiler.split()[0])
    counts = leaves(sprof.profile(build_statics(sprof, "one", compiler), 60, 20), SHARED)
    assert set(counts) == {*FLUSHES, "checksum"}
    assert counts["flush (net/util.c)"] > counts["flush (disk/util.c)"]


def test_static_functions_without_debug_information(sprof):
    stacks = sprof.profile(build_statics(sprof, "one", "gcc"), 30, 30)
    assert frames(stacks, FLUSH) == {"flush (util.c)", "flush (util.c#2)"}


@pytest.mark.parametrize("flags", ["-g", ""])
def test_parts_and_clones_are_one_function(sprof, flags):
    (sprof.dir / "parts.c").write_text("""#include "burn.h"
        volatile int rare = 1;
        __attribute__((cold, noipa)) void warn(void) {}
        __attribute__((noinline)) void parse(int ms) {
            BURN(ms);
            if (rare) { warn(); BURN(20); }
        }
        int main(void) { void (*volatile whole)(int) = parse; parse(20); whole(20); }""")
    assert "parse.cold" in sprof.shell(f"gcc -O3 {flags} {INCLUDE} parts.c -o parts; nm parts")
    assert frames(sprof.profile("./parts"), r"^parse\b") == {"parse"}


@pytest.mark.parametrize("compiler, names", [
    ("g++", {"(anonymous namespace)::scale (overloads.cpp:23)",
             "(anonymous namespace)::scale (overloads.cpp:24)",
             "visit(int)::{lambda()#1}::operator()() const",
             "visit(char)::{lambda()#1}::operator()() const", "main::{lambda()#1}::operator()"}),
    matrix("clang++", {"(anonymous namespace)::scale(int)", "(anonymous namespace)::scale(double)",
                       "visit::$_0::operator()", "visit::$_1::operator()",
                       "main::$_2::operator()"})], ids=["g++", "clang++"])
def test_overloads(sprof, sampler, compiler, names):
    require(compiler)
    sprof.shell(f"{compiler} -O2 -g {INCLUDE} {NAMESAKES}/overloads.cpp -o run")
    assert set(leaves(sprof.profile("./run"), "Book|Shelf|::scale|::operator")) == {
        "Book::Book", "Shelf::Shelf", "Book::get()", "Book::get() const", "Book::get(Order const&)",
        *names}
    assert len(frames(sprof.folded("--focus", "^Book::get$"), "::get")) == 3
    for pattern in (r"get\(Order", "_ZN4Book3getERK5Order"):
        assert frames(sprof.folded("--focus", pattern), "Book") == {"Book::get(Order const&)"}
    assert sprof.folded("--ignore", "Order|^_Z").count("Order"), "a parameter is no name"
    for name, count in [("get", 3), ("Book::get() const", 1), ("_ZNK4Book3getEv", 1)]:
        assert sprof.run("report", "--callers", name).stdout.count("Callers of Book::get") == count


@pytest.mark.matrix
@pytest.mark.parametrize("flags", ["-g", ""])
def test_rust_closures(sprof, flags):
    require("rustc")
    sprof.shell(f"rustc -O {flags} {NAMESAKES}/closures.rs -o run")
    assert len(frames(sprof.profile("./run"), r"closures::main::\{")) == 2


@pytest.mark.matrix
@pytest.mark.parametrize("compiler", ["gdc -o run", "ldc2 -g -of run"])
def test_d_overloads(sprof, compiler):
    require(compiler.split()[0])
    body = "{ long x; foreach (i; 0 .. 30_000_000) x += i % (n + 3) > 1; return x; }"
    (sprof.dir / "app.d").write_text(
        f"long put(int n) {body} long put(long n) {body} void main() {{ put(1); put(1L); }}")
    sprof.shell(f"{compiler} app.d")
    assert frames(sprof.profile("./run"), "app.put") == {"app.put(int)", "app.put(long)"}
    assert frames(sprof.folded("--focus", "_D3app3putFiZl"), "app.put") == {"app.put(int)"}


def test_ruby_blocks(sprof):
    require("ruby")
    stacks = sprof.profile("ruby", "--disable-gems", NAMESAKES / "blocks.rb")
    assert frames(stacks, "^block") == {f"block in Object#work (blocks.rb:{n})" for n in (2, 3)}


def test_two_libraries(sprof):
    (sprof.dir / "plugin.c").write_text('#include "burn.h"\nvoid run(void) { BURN(30); }')
    (sprof.dir / "host.c").write_text("""#include <dlfcn.h>
        int main(int argc, char **argv) {
            while (*++argv) ((void (*)(void))dlsym(dlopen(*argv, RTLD_NOW), "run"))();
        }""")
    sprof.shell(f"gcc host.c -o host; gcc -shared -s -O1 {INCLUDE} plugin.c -o a.so;"
                f"gcc -shared -s -O2 {INCLUDE} plugin.c -o b.so")
    stacks = sprof.profile("./host", "./a.so", "./b.so")
    assert frames(stacks, r"^run\b") == {"run (a.so)", "run (b.so)"}
    rows = json_report(sprof)["rows"]
    assert {row["module"] for row in rows if row["name"] == "run"} == {"a.so", "b.so"}
    record(sprof, "a", "./host", "./a.so")
    record(sprof, "b", "./host", "./b.so")
    assert set(changes(sprof, r"^run\b", "a", "b")) == {"run"}, "a library may be renamed"


def test_every_view_and_export_has_the_titles(statics):
    for view in (["--text"], ["--tree"], ["--json"], ["--folded", "--no-inline"]):
        text = statics.run("report", *view).stdout
        assert all(name in text for name in FLUSHES), view
    for form in ("svg", "html", "firefox", "speedscope"):
        statics.run("convert", f"--{form}", "-o", "out")
        text = statics.shell("gzip -dcf out").replace("\\/", "/")
        assert all(name in text for name in FLUSHES), form
    for form in ("pprof", "packed"):
        statics.run("convert", f"--{form}", "-o", form)
        assert statics.folded(form) == statics.folded()
        assert set(changes(statics, FLUSH, form, "sprof.data")) == FLUSHES


def test_a_selection_keeps_the_titles(statics):
    for pattern in ("net_run", r"^flush \(net/util.c\)$"):
        assert frames(statics.folded("--focus", pattern), FLUSH) == {"flush (net/util.c)"}
    statics.run("convert", "--focus", "net_run", "-o", "part.packed")
    assert frames(statics.folded("part.packed"), FLUSH) == {"flush (net/util.c)"}
    assert not statics.folded("--hide", "^flush$").count(r"\bflush\b")


def test_a_name_without_its_title_finds_them_all(statics):
    for command in (["annotate"], ["annotate", "--asm"], ["report", "--callees"]):
        text = statics.run(*command, "flush").stdout
        assert text.index("flush (net/util.c)") < text.index("flush (disk/util.c)")
    assert "net" not in statics.run("report", "-q", "--callers", "flush (disk/util.c)").stdout
    found = json_report(statics, "--callers", "flush")
    assert [[row["name"] for row in each["callers"]]
            for each in (found, *found["callers_of_namesakes"])] == [["net_run"], ["disk_run"]]


def test_the_ui_finds_them_all_and_focuses_on_one(statics, terminal):
    terminal.start("report", tall=True)
    terminal.shows(r"flush \(net/util.c\)(.*\n)+.*flush \(disk/util.c\)")
    terminal.tmux("send-keys", "-l", "/^flush$")
    terminal.send("Enter", "n")
    terminal.shows(r"[\[;]7m.*flush \(disk", "-e")
    terminal.send("f", "Enter")
    terminal.shows(r"\A(?!(.*\n)*.*net_run)(.*\n)+.*disk_run")
    terminal.send("q")
    terminal.check_restored(0)


def test_a_rebuild_elsewhere_keeps_its_functions(statics):
    record(statics, "after", build_statics(statics, "two", "gcc -g -fno-inline", 7), 20, 60)
    changed = changes(statics, SHARED, "sprof.data", "after")
    assert set(changed) == {*FLUSHES, "checksum"}
    assert changed["flush (net/util.c)"][0] > changed["flush (net/util.c)"][1] > 0
    assert 0 < changed["flush (disk/util.c)"][0] < changed["flush (disk/util.c)"][1]
    assert frames(statics.folded("sprof.data", "after"), SHARED) == {*FLUSHES, "checksum"}


def test_each_side_may_have_sampled_another(sprof):
    program = build_statics(sprof, "one")
    record(sprof, "a", program, 40, 0)
    record(sprof, "b", program, 0, 40)
    assert set(changes(sprof, FLUSH, "a", "b")) == FLUSHES
    site = write_site(sprof, "site")
    record(sprof, "a", *site, "billing")
    record(sprof, "b", *write_site(sprof, "moved", 3), "search")
    views = {"home (billing/views.py)", "home (search/views.py)"}
    assert set(changes(sprof, "^home", "a", "b")) == views
    assert frames(sprof.folded("a", "b"), "^home") == views


def test_a_moved_site_keeps_its_functions(sprof):
    record(sprof, "a", *write_site(sprof, "old"), "billing", "search")
    record(sprof, "b", *write_site(sprof, "new", 5), "billing", "search")
    changed = changes(sprof, "^home", "a", "b")
    assert set(changed) == {"home (billing/views.py)", "home (search/views.py)"}
    assert all(before and after for before, after in changed.values())
    assert frames(sprof.folded("a", "b"), "^home") == set(changed)
    by_file = changes(sprof, r"views\.py", "--by", "file", "a", "b")
    assert set(by_file) == {"billing/views.py", "search/views.py"}
    assert all(before and after for before, after in by_file.values())


def test_lambdas_are_found_again_after_their_lines_moved(sprof, sampler):
    for name, facts in [("a", ("", 60, 20)), ("b", ("\n", 20, 60))]:
        (sprof.dir / "main.cpp").write_text(LAMBDAS % facts)
        sprof.shell(f"g++ -O2 -g {INCLUDE} main.cpp -o run")
        record(sprof, name, "./run")
        sprof.run("convert", name, "-o", f"{name}.packed")
    changed = changes(sprof, r"^main::.*operator", "a.packed", "b.packed")
    first, second = (f"main::{{unnamed type}}::operator() (main.cpp:{line})" for line in (8, 9))
    assert set(changed) == {first, second}
    assert changed[first][0] > changed[first][1] > 0 < changed[second][0] < changed[second][1]


def test_an_unchanged_script_keeps_its_lambdas_apart(sprof):
    (sprof.dir / "jobs.py").write_text("import sys\njobs = [\nlambda: sum(range(5000000)),\n"
                                       "lambda: sum(range(5000000))]\njobs[int(sys.argv[1])]()\n")
    for name in "01":
        record(sprof, name, PYTHON, "-S", "jobs.py", name)
    names = {"<lambda> (jobs.py:3)", "<lambda> (jobs.py:4)"}
    assert set(changes(sprof, "jobs.py:", *"01")) == frames(sprof.folded(*"01"), "py:") == names
