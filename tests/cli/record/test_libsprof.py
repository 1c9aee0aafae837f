"""libsprof: labels, pauses, and a program that records itself."""
import errno
import http.client
import os
import re
import shutil
import socket
from pathlib import Path

import pytest

from harness import HANG, TESTS, matrix, require
from interpreters import OWN, others
from pyroscope import Pyroscope

LABELS = TESTS / "targets/labels"
CLIENT = TESTS.parent / "client"
PYTHON = OWN["python"]


@pytest.fixture(autouse=True)
def library(sprof):
    built = Path(sprof.path).parent
    shutil.copy(built / "libsprof.so.0", sprof.dir)
    (sprof.dir / "libsprof.so").symlink_to("libsprof.so.0")
    for name in "sprof.py", "sprof.rb", "sprof.h":
        shutil.copy(CLIENT / name, sprof.dir)
    sprof.env.update(PATH=f"{built}:{sprof.env['PATH']}", **dict.fromkeys(
        ["LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH", "PYTHONPATH", "RUBYLIB"], str(sprof.dir)))


@pytest.fixture
def tenants(sprof):
    sprof.shell(f"gcc -O2 -g -pthread {LABELS}/tenants.c -lsprof -o tenants")
    return "./tenants"


def example(language):
    return re.search(f"```{language}\n(.*?)```", (TESTS.parent / "docs/labels.md").read_text(),
                     re.S)[1]


def check_tenants(sprof, ann="for_ann", bob="for_bob", *flags):
    stacks = sprof.folded("--group-by", "label:tenant", *flags)
    right = [stacks.count(f"^tenant=ann;.*{ann}"), stacks.count(f"^tenant=bob;.*{bob}")]
    late = stacks.count(rf"^\[tenant not read in time\];.*({ann}|{bob})")
    total = stacks.count(f"{ann}|{bob}")
    assert min(right) > total / 20
    assert total - sum(right) - late <= total / 100
    return stacks


def test_labels_that_change_every_200_us(sprof, tenants, sampler):
    sprof.unprivileged().run("record", "--sampler", sampler, "--", tenants, "alternate")
    stacks = check_tenants(sprof)
    ann, bob = (stacks.count(f"^tenant={name};") for name in ("ann", "bob"))
    assert sprof.folded("--label", "tenant=ann").count() == pytest.approx(ann, abs=3)
    sprof.run("convert", "-o", "a.packed")
    both = sprof.folded("a.packed", "a.packed", "--label", "tenant=ann", "--label", "tenant=bob")
    assert both.count() == pytest.approx(2 * (ann + bob), abs=6)
    assert 0 < sprof.folded("--label", "tenant=ann", "--label", "region=").count() < ann / 2
    assert "its values are ann, bob" in sprof.run("report", "--label", "tenant=cy", status=1).stderr
    assert "KEY=VALUE" in sprof.run("report", "--label", "tenant", status=2).stderr


def test_waits_and_blocks_bear_them(sprof, tenants):
    sprof.run("record", "--wall", "--heap", "--", tenants, "wait")
    assert sprof.folded("--value", "wait", "--label", "tenant=ann").count("sleep") > 250
    for label, size in ("tenant=ann", 20e6), ("tenant=", 10e6):
        assert sprof.folded("--value", "live", "--label",
                            label).count() == pytest.approx(size, 0.01)


def test_too_many_values_and_odd_ones(sprof, tenants):
    said = sprof.run("record", "-F", 4000, "--", tenants, "many").stderr
    groups = set(re.findall("^request=(.*?);", sprof.run(
        "report", "--folded", "--group-by", "label:request").stdout, re.M))
    assert len(groups) <= 1001 and "[other]" in groups and "more than 1000 values" in said
    assert sprof.folded("--label", f"long={'x' * 252}...").count() > 0
    table = sprof.run("report", "--by", "label:label_wait").stdout
    assert "[2J;<b>" in table and "\033" not in table


@pytest.mark.parametrize("how", ["program", "-ftls-model=initial-exec", "descriptor",
                                 matrix("opened"), matrix("-ftls-model=global-dynamic")])
def test_any_publisher_is_read(sprof, how):
    (sprof.dir / "main.c").write_text("void serve(void); int main(void) { serve(); }")
    compile_sdk = f"gcc -O -D_GNU_SOURCE {LABELS}/sdk.c"
    descriptor = "-mtls-dialect=gnu2" if os.uname().machine == "x86_64" else ""
    sprof.shell(f"{compile_sdk} main.c -rdynamic -o main" if how == "program" else
                f"{compile_sdk} -shared -fPIC {how if how[0] == '-' else descriptor} -o libsdk.so "
                "&& gcc main.c -lsdk -o main")
    opener = [PYTHON, "-c", "import ctypes; ctypes.CDLL('libsdk.so').serve()"]
    sprof.run("record", "--sampler", "ptrace", "--", *(opener if how == "opened" else ["./main"]))
    assert sprof.folded("--group-by", "label:http.route", "--focus", "^serve$").share(
        "^http.route=/cart;") > 0.9


@pytest.mark.parametrize("go", ["go", *map(str, others("go"))])
def test_go(sprof, go):
    require(go)
    sprof.shell(f"CGO_ENABLED=0 {go} build -ldflags='-s -w' -o tenants {LABELS}/tenants.go")
    sprof.run("record", "--wall", "--tasks", "--", "./tenants")
    check_tenants(sprof, "forAnn", "forBob", "--value", "cpu")
    assert sprof.folded("--label", "tenant=cy").share("time.Sleep") > 0.9


@pytest.mark.parametrize("loop", ["asyncio", matrix("uvloop"), matrix("gevent")])
def test_a_label_follows_its_task(sprof, loop):
    sprof.run("record", "--sampler", "ptrace", "--", PYTHON, LABELS / "tasks.py", loop)
    stacks = check_tenants(sprof)
    # A step that was queued before the first label was set may bear that.
    assert stacks.count(r"^\[no tenant\];.*for_nobody") + 5 >= stacks.count("for_nobody") > 20


@pytest.mark.matrix
def test_flask_under_gunicorn(sprof):
    require("gunicorn", "go")
    (sprof.dir / "shop.py").write_text(example("python") + (
        "import flask, time\napp = flask.Flask('shop')\n"
        "@app.route('/<int:ms>')\ndef work(ms):\n  end = time.thread_time() + ms / 1000\n"
        "  while time.thread_time() < end: sum(range(9999))\n  return 'done'\n"
        "wrapped = labelled(app)\n"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        recorder = sprof.start("record", "--", "gunicorn", "-w", 2, "-b",
                               f"fd://{listener.fileno()}", "shop:wrapped",
                               pass_fds=[listener.fileno()])
        for path in ["/30", "/10"] * 20:
            connection = http.client.HTTPConnection("127.0.0.1", port, timeout=HANG)
            connection.request("GET", path)
            assert connection.getresponse().read() == b"done"
    recorder.terminate()
    sprof.finish(recorder)
    counts = [sprof.folded("--label", f"endpoint=/{ms}").count() for ms in (30, 10)]
    assert counts[0] / sum(counts) == pytest.approx(0.75, abs=0.1)
    sprof.run("convert", "-o", "out.pb.gz")
    tags = sprof.shell("go tool pprof -sample_index=samples -tags out.pb.gz")
    assert [float(re.search(rf"([\d.]+) +\(.*\): /{ms}\n", tags)[1]) for ms in (30, 10)] == counts


@pytest.mark.parametrize("flags", [[], ["--paused", "--wall"]], ids=["running", "paused"])
def test_regions_of_100_us(sprof, tenants, sampler, flags):
    inside = float(
        sprof.run("record", "--sampler", sampler, *flags, "--", tenants, "regions").stdout)
    stacks = sprof.folded("--focus", "regions|main", "--value", "cpu")
    measured = stacks.count(r"\bmeasured")
    assert measured == pytest.approx(inside, rel=0.3)
    assert stacks.count("unmeasured") - stacks.count("calibrate") <= measured * 0.05
    assert sprof.info()["cpu_seconds"] * 1000 == pytest.approx(inside, rel=0.4)
    if flags:
        assert sprof.folded().count("calibrate") == 0 and sprof.folded().count("sleep") < 20


@pytest.mark.parametrize("options", ["", "--sampler ptrace --paused", "agent -F 999"])
def test_a_program_records_itself(sprof, tenants, options):
    said = sprof.unprivileged().shell(f"{tenants} out {options} 2>&1")
    assert said == f"{-errno.ESRCH} 0 |{-errno.EBUSY} -1 0\n"
    stacks = sprof.folded("out")
    assert stacks.count(r"\bmeasured") == pytest.approx(200, rel=0.2)
    assert stacks.count("unmeasured") == 0


def test_failures_to_start_are_told(sprof, tenants):
    for command, code, cause in [(f"{tenants} out --walls", errno.EINVAL, "--wall"),
                                 (f"{tenants} /dev/null/out", errno.EIO, "/dev/null/out"),
                                 (f"PATH=/none {tenants} out", errno.ENOENT, "no sprof on PATH")]:
        assert re.match(f"{-errno.ESRCH} {-code} .*{cause}", sprof.shell(f"{command} 2>&1"))


def test_python_and_ruby_profile_a_block(sprof):
    require("ruby")
    sprof.shell(f"""{PYTHON} -c 'import sprof
with sprof.profile("out.html"), sprof.label(step=1): sum(range(10 ** 7))'""")
    assert "<html" in (sprof.dir / "out.html").read_text()
    assert sprof.folded("--label", "step=1").count() > 10
    sprof.shell("""ruby -rsprof -e 'def work = 5_000_000.times {}
        Sprof.profile("ruby.data", "-F", "2000") { Sprof.label(step: "é") { work } }'""")
    assert sprof.folded("ruby.data", "--label", "step=é").count("work") > 10


@pytest.mark.parametrize("language, command", [
    ("cpp", "g++ -O example.cpp -lsprof -o example && ./example"),
    ("rust", "rustc -O example.rust -o example && sprof record -- ./example")])
def test_the_examples(sprof, language, command):
    require(command.split()[0])
    (sprof.dir / f"example.{language}").write_text(example(language))
    sprof.shell(command)
    assert sprof.folded("--label", "phase=measure").count("main") > 5


def test_the_ui_filters_by_them(sprof, tenants, terminal):
    sprof.record(tenants, "alternate")
    terminal.start("report", tall=True)
    terminal.shows("for_bob")
    terminal.send("L", "tenant=ann", "Enter")
    terminal.shows(r"\A(?![\s\S]*for_bob)[\s\S]*label tenant=ann[\s\S]*for_ann")


def test_pyroscope_gets_a_series_for_each_value(sprof, tenants):
    require("protoc")
    server = Pyroscope()
    server.start()
    sprof.env["no_proxy"] = "127.0.0.1"
    sprof.run("agent", "-F", 499, "--sampler", "ptrace", "--pyroscope", server.url, "--service",
              "shop", "--", tenants, "alternate")
    server.closing.set()
    stacks = server.stacks(tenant="ann", region="eu")
    assert sum(count
               for stack, count in stacks.items() if "for_ann" in stack) > 0.9 * stacks.total() > 0
