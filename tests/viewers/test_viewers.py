"""The exports in the programs that show them. `.ci/viewers` installs those, and runs this."""
import os
import random
import re
import shutil
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from harness import AWKWARD_NAMES, AWKWARD_STACKS, TESTS, require, wait_for

PACKAGES = Path(os.environ.get("SPROF_VIEWERS", "build/viewers"), "node_modules").resolve()


@pytest.fixture(scope="module")
def browser():
    require("chromium", "chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync",
                 "disable-background-networking", "disable-component-update",
                 "allow-file-access-from-files", "window-size=1280,900",
                 "host-resolver-rules=MAP * ~NOTFOUND", *["no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options=options, service=Service(shutil.which("chromedriver"))) as driver:
        yield driver


def open_export(browser, sprof, name, *arguments):
    sprof.run("convert", "-o", name, *arguments)
    # Reading the log empties it of what the page before wrote.
    browser.get("about:blank")
    browser.get_log("browser")
    browser.get((sprof.dir / name).as_uri())
    assert browser.get_log("browser") == []


def text_of(browser, selector):
    return browser.execute_script(
        "return Array.from(document.querySelectorAll(arguments[0]), (e) => e.textContent)", selector
    )


def test_svg_zooms_and_searches(browser, sprof):
    (sprof.dir / "in").write_text("main;parse;lex 30\nmain;parse;parse;lex 10\nmain;emit 60\n")
    open_export(browser, sprof, "out.svg", "in")

    def shown():
        return browser.execute_script(
            "return Array.from(document.querySelectorAll('#frames g:not(.hidden)'), (g) => "
            "[g.children[2].textContent, "
            "Math.round(parseFloat(g.children[1].getAttribute('width')))])"
        )

    whole = shown()
    assert whole == [["all", 100], ["main", 100], ["emit", 60], ["parse", 40], ["lex", 30],
                     ["parse", 10], ["lex", 10]]
    browser.find_elements(By.CSS_SELECTOR, "#frames rect")[3].click()
    assert shown() == [["all", 100], ["main", 100], ["parse", 100], ["lex", 75], ["parse", 25],
                       ["lex", 25]]
    assert text_of(browser, "#details") == ["parse (40, 40.0%)"]
    browser.find_element(By.ID, "reset").click()
    assert shown() == whole
    browser.find_element(By.ID, "search").click()
    browser.switch_to.alert.send_keys("^pa")
    browser.switch_to.alert.accept()
    assert text_of(browser, "#matched") == ["Matched 40.0%"]
    assert text_of(browser, ".match text") == ["parse", "parse"]


def test_svg_folds_runs_of_others(browser, sprof):
    (sprof.dir / "in").write_text("main;a;b;c;d;e;view 90\nmain;a;b;side 2\nmain;x;y;z 8\n")
    open_export(browser, sprof, "out.svg", "in", "--own", "main|view")

    def rows():
        return dict(browser.execute_script(
            "return Array.from(document.querySelectorAll('#frames g:not(.hidden)'), (g) => "
            "[g.children[0].textContent.split(' ')[0], "
            "(document.querySelector('#frames rect').getAttribute('y') - "
            "g.children[1].getAttribute('y')) / 17])"))

    assert rows() == {"all": 0, "main": 1, "a": 2, "view": 3, "side": 3, "x": 2, "y": 3, "z": 4}
    assert "a and 4 more frames of others" in text_of(browser, "#frames text")
    browser.find_element(By.ID, "fold").click()
    assert (rows()["view"], rows()["side"]) == (7, 4)
    browser.get(browser.current_url + "?s=^c")
    assert text_of(browser, ".match:not(.hidden) text") == ["c"]


def test_awkward_names_are_text(browser, sprof):
    (sprof.dir / "in").write_bytes(AWKWARD_STACKS)
    open_export(browser, sprof, "out.svg", "in")
    assert {text.rsplit(" (", 1)[0] for text in text_of(browser, "title")} >= set(AWKWARD_NAMES)
    open_export(browser, sprof, "out.html", "in")
    assert set(text_of(browser, "td.name")) >= set(AWKWARD_NAMES)
    browser.find_element(By.ID, "search").send_keys("operator[](")
    assert text_of(browser, "td.name") == ["operator[](a&b)"]
    assert browser.find_elements(By.TAG_NAME, "img") == [] and browser.get_log("browser") == []


def test_the_page_zooms_searches_and_filters(browser, sprof, program):
    sprof.record("sh", "-c", f"{program('phases')} 100 100; {program('spin')} 50; true")
    open_export(browser, sprof, "out.html")
    assert re.search("% lost, .*% truncated", text_of(browser, "#quality")[0])
    assert {"steady", "changing", "leaf"} <= set(text_of(browser, "td.name"))
    threads = Select(browser.find_element(By.ID, "thread"))
    threads.select_by_index(1)
    assert threads.first_selected_option.text.startswith("phases (tid")
    assert "leaf" not in text_of(browser, "td.name")

    browser.find_element(By.ID, "search").send_keys("^steady$")
    assert text_of(browser, "td.name") == ["steady"]
    assert 35 < float(re.search(r"[\d.]+", text_of(browser, "#matched")[0])[0]) < 60
    canvas = browser.find_element(By.ID, "flame")
    row_of_phases = 5 * 18 + 9 - canvas.size["height"] // 2
    ActionChains(browser).move_to_element_with_offset(canvas, -canvas.size["width"] // 4,
                                                      row_of_phases).click().perform()
    assert text_of(browser, "#details")[0].startswith("changing")
    assert text_of(browser, "td.name") == []
    browser.find_element(By.ID, "reset").click()
    assert text_of(browser, "td.name") == ["steady"]


def test_the_page_draws_only_what_shows_of_100000_stacks(browser, sprof):
    seeded = random.Random(7)
    (sprof.dir / "in").write_text("".join(
        ";".join(f"f{depth}_{int(seeded.paretovariate(1.2))}" for depth in range(20)) + f";g{i} 1\n"
        for i in range(100000)))
    open_export(browser, sprof, "out.html", "in")
    assert text_of(browser, "#details")[0].startswith("all  100,000")
    assert len(text_of(browser, "td.name")) == 100
    assert 100 < browser.execute_script("let n = 0; forEachBox(() => n++); return n") < 20000


def test_speedscope_loads_it(browser, sprof, program):
    sprof.record(program("phases"), 100, 50)
    sprof.run("convert", "--speedscope")
    page = PACKAGES / "speedscope/dist/release/index.html"
    browser.get(page.as_uri())
    wait_for(lambda: browser.find_elements(By.ID, "file"), "speedscope to start")[0].send_keys(
        str(sprof.dir / "sprof.speedscope.json"))
    wait_for(lambda: "phases" in browser.title, "speedscope to load the file")
    ActionChains(browser).send_keys("3").perform()
    wait_for(lambda: re.search(r"\d+\.\d+ms \(\d+%\).*steady", text_of(browser, "body")[0]),
             "speedscope to list the functions")


def test_the_page_of_a_wall_profile_answers(browser, sprof, program):
    sprof.record(program("convoy"), flags=["--wall"])
    open_export(browser, sprof, "out.html")
    assert text_of(browser, "#waits div")[0].endswith("held by janitor in flush_cache")
    assert text_of(browser, "#idle-line")[0].endswith("idle in 1 thread, left out")
    without_idle = text_of(browser, "#details")
    browser.find_element(By.ID, "idle").click()
    assert text_of(browser, "#details") != without_idle
    assert "await_work" in text_of(browser, "#rows .name")


def drag_timeline(browser, start, end):
    canvas = browser.find_element(By.ID, "timeline")
    width = canvas.size["width"]
    x = [int(220 + share * (width - 220) - width / 2) for share in (start, end)]
    ActionChains(browser).move_to_element_with_offset(canvas, x[0], 0).click_and_hold() \
        .move_by_offset(x[1] - x[0], 0).release().perform()


def test_the_page_selects_time_compares_and_keeps_its_view(browser, sprof, program):
    sprof.record("sh", "-c", f"{program('phases')} 100 100; {program('spin')} 200; true")
    open_export(browser, sprof, "out.html")
    drag_timeline(browser, 0.9, 0.99)
    assert text_of(browser, "td.name")[0] == "leaf" and "steady" not in text_of(browser, "td.name")
    browser.find_element(By.CSS_SELECTOR, "td.name").click()
    assert "100.0%" in text_of(browser, "#callers div")[0] and text_of(browser, "#source .hot")
    Select(browser.find_element(By.ID, "theme")).select_by_visible_text("dark")
    shown = text_of(browser, "#rows td, #subject, #stretch")
    browser.refresh()
    assert text_of(browser, "#rows td, #subject, #stretch") == shown
    assert browser.execute_script("return getComputedStyle(document.body).color").count("255") == 3

    browser.find_element(By.ID, "pin").click()
    drag_timeline(browser, 0.01, 0.2)
    assert text_of(browser, "td.better ~ td.name")[0] == "leaf" and text_of(browser, "td.worse")
    assert browser.get_log("browser") == []


def test_the_page_of_a_diff(browser, sprof):
    (sprof.dir / "a").write_text("main;parse 500\nmain;emit 500\nmain;gone 100\n")
    (sprof.dir / "b").write_text("main;parse 900\nmain;emit 505\n")
    sprof.run("diff", "-o", "out.html", "a", "b")
    browser.get((sprof.dir / "out.html").as_uri())
    assert text_of(browser, "td.name")[:3] == ["parse", "gone", "emit"]
    assert text_of(browser, "td:first-child")[:3] == ["+400 ", "-100 ", "+5~"]


def test_the_page_draws_the_heap_at_a_moment(browser, sprof):
    sprof.record("/usr/bin/python3", "-c", "import time\ndef hold(): return bytearray(50_000_000)\n"
                 "kept = hold(); time.sleep(1); del kept; time.sleep(1); bytearray(10 ** 6)",
                 flags=["--heap"])
    open_export(browser, sprof, "out.html")
    drag_timeline(browser, 0.01, 0.45)
    assert re.match(r"all  5\d\.\d MB", text_of(browser, "#details")[0])
    drag_timeline(browser, 0.01, 0.95)
    assert not any("hold" in name for name in text_of(browser, "td.name"))


def test_the_page_shows_own_code_and_labels(browser, sprof):
    sprof.run("record", "--repeat", 2, "--", "/usr/bin/python3", TESTS / "targets/mine/shop.py")
    open_export(browser, sprof, "out.html")
    assert browser.execute_script("""let top = Infinity;
        forEachBox((node) => labels[label[node]].name.startsWith("price_tag") && (top = row[node]));
        return (top + 1) * ROW <= element("graph").clientHeight""")
    by = Select(browser.find_element(By.ID, "by"))
    for choice, row in ("mine", "price_tag (shop.py)"), ("package", "django"), ("label", "run=2"):
        by.select_by_value(choice)
        assert row in text_of(browser, "td.name")[:2]
    Select(browser.find_element(By.ID, "label")).select_by_value("run=1")
    assert text_of(browser, "td.name") == ["run=1"] and browser.get_log("browser") == []


def test_the_firefox_profiler_loads_it(sprof, program):
    sprof.record("sh", "-c", "sleep 0.5; true", flags=["--wall"])
    sprof.run("convert", "--firefox", "--thread", "sleep")
    sprof.env["PROFILER_CLI_SESSION_DIR"] = str(sprof.dir / "sessions")
    cli = PACKAGES / ".bin/profiler-cli"
    said = sprof.shell(f"trap '{cli} stop' EXIT; {cli} load sprof.firefox.json; "
                       f"{cli} thread samples --include-idle")
    waited = re.search(r"\[blocked\].* self: ([\d.]+)", said)
    assert waited and float(waited[1]) == pytest.approx(500, rel=0.1), said
