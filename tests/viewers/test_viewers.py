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

from harness import AWKWARD_NAMES, AWKWARD_STACKS, require, wait_for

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


def test_the_firefox_profiler_loads_it(sprof, program):
    sprof.record("sh", "-c", "sleep 0.5; true", flags=["--wall"])
    sprof.run("convert", "--firefox", "--thread", "sleep")
    sprof.env["PROFILER_CLI_SESSION_DIR"] = str(sprof.dir / "sessions")
    cli = PACKAGES / ".bin/profiler-cli"
    said = sprof.shell(f"trap '{cli} stop' EXIT; {cli} load sprof.firefox.json; "
                       f"{cli} thread samples --include-idle")
    waited = re.search(r"\[blocked\].* self: ([\d.]+)", said)
    assert waited and float(waited[1]) == pytest.approx(500, rel=0.1), said
