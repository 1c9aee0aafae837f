"""One agent for many services. It sees other people's processes, so it runs only in a guest."""
import gzip
import signal

import pytest

from harness import FOREVER, require_root, wait_for_cpu, wait_for_line
from pyroscope import counts, decode

pytestmark = pytest.mark.guest("5.10", "6.1", "6.12")  # the others lack protoc

CONTAINER = "4f1c" + "0123456789ab" * 5
SECRET = "hunter2"
RATE = 199
PLACES = {"shop": "shop@1.service", "container-4f1c01234567": f"docker-{CONTAINER}.scope",
          "spin": "session-7.scope"}


def start_agent(sprof, server, *flags):
    require_root()
    server.start()
    agent = sprof.start("agent", "-F", RATE, "--window", "30m", "--timeout", "100s", "--pyroscope",
                        server.url, *flags)
    wait_for_line(agent, "sampling at")
    return agent


def run_in(sprof, folder, *command):
    return sprof.spawn_ready("sh", "-c", f'echo $$ >{folder}/cgroup.procs; exec "$@"', "sh",
                             *command)


def stop(sprof, agent):
    agent.send_signal(signal.SIGTERM)
    return counts(sprof.finish(agent).stderr)


def own_labels(push):
    return {key: value for key, value in push.labels.items()
            if key not in ("__name__", "host", "instance")}


def test_each_service_is_pushed_and_kept_under_its_own_name(sprof, program, server, cgroup):
    spin = program("spin")
    server.script = [(503, "busy")]
    agent = start_agent(sprof, server, "-a", "--dir", "kept")
    for turn, place in enumerate(PLACES.values(), 1):
        sprof.finish(run_in(sprof, cgroup(place), spin, 300 * turn, 0, SECRET))
    sprof.shell("for i in $(seq 200); do unshare -n true; done")
    taken, pushed, *failed = stop(sprof, agent)

    assert taken == pushed == server.stacks().total() and failed == [0, 0]
    assert len(server.attempts) <= 3 < len(server.pushes), "services share requests"
    for turn, (name, place) in enumerate(PLACES.items(), 1):
        labels = {"service_name": name, "cgroup": f"/{place}", "unit": place,
                  **({"container": CONTAINER} if CONTAINER in place else {})}
        assert labels in map(own_labels, server.pushes)
        assert sum(count for stack, count in server.stacks(**labels).items()
                   if ";leaf" in stack) == pytest.approx(0.3 * turn * RATE, rel=0.15)
    assert server.stacks(service_name="kernel").total() > 0
    assert not any(push.labels["service_name"].startswith("kworker") or
                   SECRET in str(push.strings) for push in server.pushes)

    sprof.run("convert", "--pprof", "kept")
    kept = decode("Profile", gzip.decompress((sprof.dir / "sprof.pb.gz").read_bytes()))
    texts = [text.decode() for text in kept["string_table"]]
    for key, value in ("service_name", "shop"), ("container", CONTAINER), ("cgroup", "/"):
        assert server.stacks(**{key: value}).total() == sum(
            sample["value"][0] for sample in kept["sample"] for label in sample["label"]
            if label["str"] and (texts[label["key"][0]], texts[label["str"][0]]) == (key, value))


@pytest.mark.parametrize("flags, name, unit", [
    (["--cgroup", "shop", "--wall"], "shop", "shop.service"),
    (["--name", "/spin "], "shop", "shop.service"),
    (["--cgroup", "shop", "--service", "given", "--label", "unit=mine"], "given", "mine"),
])
def test_narrower_scopes_and_the_users_own_labels(sprof, program, server, cgroup, flags, name,
                                                  unit):
    target = run_in(sprof, cgroup("shop.service"), program("spin"), FOREVER)
    agent = start_agent(sprof, server, *flags)
    wait_for_cpu(target.pid, 0.3)
    taken, pushed, *failed = stop(sprof, agent)
    assert taken == pushed > 0 and failed == [0, 0]
    assert all(own_labels(push) == {"service_name": name, "cgroup": "/shop.service", "unit": unit}
               for push in server.pushes)
