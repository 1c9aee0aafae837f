"""The server."""
import concurrent.futures
import http.client
import json
import os
import re
import signal
import socket
import urllib.parse

import pytest

from harness import HANG, TESTS, require, require_root, wait_for


class Server:
    def __init__(self, sprof, *arguments):
        self.process = sprof.start("serve", "--listen", "127.0.0.1:0", *arguments)
        lines = self.process.stderr if "--" in arguments else self.process.stdout
        self.page, self.firefox, self.pprof = (lines.readline().split()[-1] for _ in range(3))
        self.address = urllib.parse.urlsplit(self.page)

    def get(self, path, method="GET", **headers):
        connection = http.client.HTTPConnection(self.address.netloc, timeout=HANG)
        connection.request(
            method, path if path[:1] == "/" else self.address.path + path, headers=headers
        )
        reply = connection.getresponse()
        reply.body = reply.read()
        connection.close()
        return reply


def test_a_file_and_the_guards(sprof, program):
    sprof.record(program("spin"), 100)
    server = Server(sprof, "sprof.data", "--allow-host", "box.example")
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/[a-z2-7]{24}/", server.page)
    assert b"leaf" in server.get("").body
    link = urllib.parse.unquote(
        server.firefox.removeprefix("https://profiler.firefox.com/from-url/")
    )
    assert link == server.page + "profile.json"
    firefox = server.get("profile.json")
    assert json.loads(firefox.body)["threads"][0]["name"] == "spin"
    assert firefox.headers["Access-Control-Allow-Origin"] == "https://profiler.firefox.com"
    for path in "", "debug/pprof/profile", "missing":
        assert (
            "Access-Control-Allow-Origin" not in server.get(path, Origin="http://localhost").headers
        )
    for path in ("/", "/debug/pprof/profile", "sprof.data", "../sprof.data",
                 server.address.path[:-2] + "/"):
        assert server.get(path).status == 404
    assert [server.get("", Host=host).status for host in (
        "evil.example", "localhost.evil.example:80", "localhost:1", "[::1]:1", "box.example")] == [
            403, 403, 200, 200, 200]
    assert server.get("", "POST").status == 405
    assert (
        "already in use" in sprof.run("serve", "--listen", server.address.netloc, status=1).stderr
    )

    idle = [
        socket.create_connection((server.address.hostname, server.address.port)) for _ in range(60)
    ]
    wait_for(lambda: len(os.listdir(f"/proc/{server.process.pid}/task")) >= 32, "connections")
    assert len(os.listdir(f"/proc/{server.process.pid}/task")) <= 36
    for connection in idle:
        connection.close()
    server.process.terminate()
    sprof.finish(server.process)


def test_a_part_of_a_file(sprof, program):
    sprof.record("sh", "-c", f"{program('spin')} 100 & {program('phases')} 100 100; wait")
    pid = next(each["pid"] for each in sprof.info()["threads"] if each["name"] == "phases")
    part = ["sprof.data", "--pid", pid, "--time", "20ms,"]
    (sprof.dir / "pulled").write_bytes(Server(sprof, *part).get("debug/pprof/profile").body)
    assert sprof.folded("pulled") == sprof.folded(*part) != sprof.folded()


def test_go_tool_pprof_pulls_from_a_live_target(sprof, program, sampler):
    require("go")
    target = sprof.spawn(program("spin"), 600000)
    server = Server(sprof, "--token", "", "--sampler", sampler, "-F", 499, "-p", target.pid)
    assert server.pprof == server.page + "debug/pprof/profile?seconds=10"
    route = f"{server.page}debug/pprof/profile"
    pull = f"no_proxy=127.0.0.1 PPROF_TMPDIR=. go tool pprof -top '{route}?seconds="
    with concurrent.futures.ThreadPoolExecutor() as pool:
        replies = [pool.submit(server.get, f"debug/pprof/profile?seconds={n}") for n in (1, 2, 1)]
        assert re.search(
            r"Duration: (1(\.0\d)?s|99\d(\.\d+)?ms|1000ms).*\n(.*\n)*.* leaf",
            sprof.shell(pull + "1'"),
        )
    for seconds, reply in zip((1, 2, 1), replies):
        (sprof.dir / "pulled").write_bytes(reply.result().body)
        assert sprof.info("pulled")["wall_seconds"] == pytest.approx(seconds, abs=0.06)
        assert sprof.folded("pulled").share("^_start;.*leaf") > 0.95
    assert "at most 300" in sprof.shell(pull + "301' 2>&1 || true")
    assert b"leaf" in server.get("").body

    with concurrent.futures.ThreadPoolExecutor() as pool:
        pending = pool.submit(server.get, "debug/pprof/profile?seconds=200")
        server.get("debug/pprof/profile?seconds=1")
        target.kill()
        assert pending.result().status == 200
    sprof.finish(server.process)


def test_a_launched_script_with_waiting(sprof):
    code = "import time\ndef nap(): time.sleep(0.01)\nwhile True: nap()"
    server = Server(sprof, "--wall", "--", "/usr/bin/python3", "-c", code)
    server.get("debug/pprof/profile?seconds=1")
    (sprof.dir / "pulled").write_bytes(server.get("debug/pprof/profile?seconds=1").body)
    assert sprof.folded("pulled").share(r"nap \(<string>\);.*\[blocked\]$") > 0.5
    server.process.terminate()
    sprof.finish(server.process, 128 + signal.SIGTERM)


@pytest.mark.parametrize("listen, linked, said", [
    ("127.0.0.1", "127.0.0.1", "not in Safari"), ("0.0.0.0", "127.0.0.1", "-L 80:127.0.0.1:80"),
    ("192.0.2.1", "192.0.2.1", "will block"),
])
def test_the_limits_of_the_firefox_link_are_said(sprof, listen, linked, said):
    """In a network of its own, which nothing else can reach."""
    require("unshare", "ip")
    require_root()
    apart = sprof.under("unshare", "--net", "sh", "-ec",
                        'ip link set lo up; ip address add 192.0.2.1 dev lo; exec "$@"', "sh")
    server = Server(apart, TESTS / "data/version-1.packed", "--listen", f"{listen}:80")
    assert f"/http://{linked}:80/" in urllib.parse.unquote(server.firefox)
    line = server.process.stderr.readline()
    assert said in line and f"save {server.page}profile.json" in line
