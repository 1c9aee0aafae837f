"""The user's own code among that of frameworks and libraries."""
import re

import pytest

from harness import TESTS, matrix, require
from interpreters import OWN

MINE = TESTS / "targets/mine"


def first_screen(sprof, *flags):
    return "\n".join(sprof.run("report", *flags).stdout.splitlines()[:24])


def packages(sprof, *flags):
    rows = sprof.run("report", "--by", "package", "--top", 0, *flags).stdout.split("Package\n")[1]
    return [line.split("s  ", 2)[-1].strip() for line in rows.splitlines()]


def test_what_a_library_generates_is_not_the_users(sprof):
    source = ("import dataclasses\n@dataclasses.dataclass\nclass Point: x: int\n"
              "def make():\n    for i in range(1500000): Point(i)\nmake()")
    (sprof.dir / "app.py").write_text(source)
    sprof.record(OWN["python"], "app.py")
    assert sprof.folded().count("<string>") > 0 == sprof.folded("--mine").count("<string>")
    sprof.record(OWN["python"], "-c", source)
    assert sprof.folded("--mine").count(r"make \(<string>\)") > 0


@pytest.mark.matrix
def test_django(sprof, terminal):
    sprof.record(OWN["python"], MINE / "shop.py")
    assert re.search(r"^yours .* price_tag \(shop.py\), \d+% in .* \[django\]$",
                     first_screen(sprof), re.M)
    assert {"django", "[Python's standard library]", "[your code]"} <= set(packages(sprof))
    mine = sprof.folded("--mine")
    assert mine.count() == sprof.folded().count() and mine.count("engine.py") == 0
    assert mine.share(r"cart \(shop.py\);price_tag \(shop.py\)$") > 0.2
    assert sprof.folded("--mine", "--own", "django/template/").count(r"shop\.py") == 0
    assert sprof.folded("--mine", "--own", MINE).count("price_tag") == mine.count("price_tag")
    assert "Your code" in sprof.run("report", "--svg", "-o", "-").stdout
    terminal.start("report")
    terminal.shows("yours .* price_tag")
    terminal.send("m")
    terminal.shows(r"\A(?![\s\S]*base\.py\) +\[)[\s\S]*charged to your own code")


@pytest.mark.parametrize("build, command, line", [
    (f"rustc -g -O {MINE}/words.rs", ["./words"], r"words::distinct_words, .*Rust's standard"),
    matrix(f"javac -d . {MINE}/Orders.java", ["java", "Orders"],
           r"Orders\.isValid, .*String\.matches"),
], ids=["rust", "java"])
def test_the_slow_function_is_on_the_first_screen(sprof, build, command, line):
    require(build.split()[0])
    sprof.shell(build)
    sprof.record(*command)
    assert re.search(f"^yours .* {line}", first_screen(sprof), re.M)


@pytest.mark.parametrize("runtime, library, work, main, package", [
    ("ruby", "gems/rack-3.0.8/lib/rack.rb",
     "def work = (9999.times {} while Process.times.utime < 0.6)",
     "load 'LIBRARY'; work", "rack"),
    ("node", "node_modules/@shop/cart/index.js",
     "module.exports = () => { while (process.cpuUsage().user < 6e5) Array(9999).join(); };",
     "require('LIBRARY')();", "@shop/cart"),
    ("php", "vendor/acme/json/Parser.php",
     "<?php function work() { while (getrusage()['ru_utime.tv_sec'] < 1) range(1, 9999); }",
     "<?php require 'LIBRARY'; work();", "acme/json"),
], ids=["ruby", "node", "php"])
def test_a_scripts_packages(sprof, runtime, library, work, main, package):
    require(OWN[runtime])
    (sprof.dir / library).parent.mkdir(parents=True)
    (sprof.dir / library).write_text(work)
    (sprof.dir / "app").write_text(main.replace("LIBRARY", str(sprof.dir / library)))
    sprof.record(OWN[runtime], sprof.dir / "app")
    assert {package, "[your code]"} <= set(packages(sprof))
    mine = sprof.folded("--mine")
    assert mine.count(r"\(app\)$") > 20 and mine.count(library.rsplit("/", 1)[1]) == 0


def test_a_program_that_works_by_itself_gets_no_such_lines(sprof, program):
    sprof.record(program("spin"), 100)
    assert "yours" not in first_screen(sprof) and packages(sprof)[0] == "[your code]"


def test_the_flame_view_folds_runs_of_others(sprof, terminal):
    (sprof.dir / "in").write_text("main;a1;b1;c1;d1;e1;view 90\nmain;a1;b1;side 4\nmain;x;y;z 20\n")
    terminal.start("report", "in", "--own", "main|view")
    terminal.shows("view")
    terminal.send("4")
    terminal.shows(r"main *\n.\+4 a1 +.x *\n.view +.s\S* *.y *\n +.z")
    terminal.send("Z")
    terminal.shows(r"a1 .*\n.b1 .*\n.c1 .*\n.d1 *\n.e1 *\n.view")
    terminal.send("Z")
    terminal.shows(r"\+4 a1")
    terminal.send("/", "c1", "Enter")
    terminal.shows(r"b1 .*\n.c1 ")


def test_the_bottom_up_tree(sprof):
    (sprof.dir / "in").write_text("main;parse;lex 30\nmain;emit;lex 10\nmain;emit 60\n")
    tree = sprof.run("report", "--tree", "--reverse", "in")
    assert [(line.split()[1], line[36:])
            for line in tree.stdout.split("callers\n")[1].splitlines()] == [("60", "emit"),
                                                                            ("60", "  main"),
                                                                            ("40", "lex"),
                                                                            ("30", "  parse"),
                                                                            ("30", "    main"),
                                                                            ("10", "  emit"),
                                                                            ("10", "    main")]
    assert tree.stderr == ""


def test_an_empty_selection_lists_what_there_is(sprof, program):
    sprof.record(program("spin"), 50)
    for flags, said in [(["--thread", "nobody"], r"threads are spin \(tid"),
                        (["--pid", 1], r"processes are .*spin \(pid"),
                        (["--focus", "nothing"], "functions are leaf"),
                        (["--time", "1h,"], "samples lie from")]:
        assert re.search(said, first_screen(sprof, *flags))


def test_a_long_module_name_keeps_the_columns(sprof, program):
    sprof.shell(f"cp {program('spin')} {'é' * 40}")
    sprof.record(f"./{'é' * 40}", 50)
    heading, row = first_screen(sprof).split("\n\n")[1].splitlines()[:2]
    assert row.index("leaf") == heading.index("Function") and "é.." in row
