"""Continuous profiling, into a folder and to a stand-in for Pyroscope."""
import base64
import collections
import datetime
import os
import re
import signal

import pytest

from harness import Folded, json_report, require, wait_for, wait_for_cpu, wait_for_line
from pyroscope import counts

TOKYO = datetime.timedelta(hours=9)
QUICK = ["--window", "200ms", "-F", 999]


def push_to(server):
    return ["agent", *QUICK, "--pyroscope", server.url, "--service", "shop"]


def windows(sprof, folder="sprof.d"):
    return sorted((sprof.dir / folder).glob("*.packed"))


def test_two_agents_share_a_folder(sprof, program):
    agents = [sprof.start("agent", *QUICK, "--", program("spin"), 400) for _ in range(2)]
    said = "".join(sprof.finish(agent).stderr for agent in agents)
    assert len(windows(sprof)) == sum(map(int, re.findall(r"in (\d+) window", said)))


def test_windows_are_aligned_and_hold_each_sample_once(sprof, program, server, sampler):
    server.start()
    said = sprof.run(*push_to(server), "--sampler", sampler, "--dir", "kept", "--label",
                     "zone=zürich", "--tenant", "team", "--", program("spin"), 900).stderr
    taken, pushed, *failed = counts(said)
    assert taken == pushed == server.stacks().total() and failed == [0, 0]
    assert taken == sprof.samples_of("leaf", 0.05)
    assert sprof.folded("kept").count() == pytest.approx(taken, abs=1)
    assert (
        sum(count for stack, count in server.stacks().items() if re.match("_start;.*leaf", stack))
        > 800
    )
    assert server.pushes[0].labels == {
        "__name__": "process_cpu",
        "service_name": "shop",
        "zone": "zürich",
        "host": os.uname().nodename,
        "instance": server.pushes[-1].labels["instance"],
    }
    assert server.pushes[0].headers["X-Scope-OrgID"] == "team"
    assert len(server.pushes) >= 4 and all(
        push.start % 200_000_000 == 0 for push in server.pushes[1:]
    )
    assert all(push.duration == pytest.approx(2e8, rel=0.01) for push in server.pushes[1:-1])


def test_command_lines_stay_in_the_folder(sprof, program, server):
    server.start()
    sprof.run(*push_to(server), "--dir", "kept", "--group-by", "process", program("spin"), 300, 0,
              "hunter2")
    assert json_report(sprof, "--by", "process", "kept")["rows"][0]["name"] == "spin 300 0 hunter2"
    texts = [text for push in server.pushes for text in [*push.strings, *push.labels.values()]]
    assert "leaf" in texts and "hunter2" not in "".join(texts)


def test_replicas_differ_in_a_label_unless_the_user_sets_it(sprof, program, server):
    server.start()
    many = [f"--label=key{number}=value" for number in range(19)]
    seen = []
    for labels in [], many, ["--label", "host=rack", "--label", "instance=blue"]:
        sprof.run(*push_to(server), "--window", "30m", *labels, program("spin"), 30)
        seen.append((server.pushes[-1].labels["host"], server.pushes[-1].labels["instance"]))
    assert seen[0][0] == seen[1][0] and seen[0][1] != seen[1][1] and seen[2] == ("rack", "blue")


def test_wall_time_is_a_metric_of_its_own(sprof, program, server):
    server.start()
    said = sprof.run(*push_to(server), "--window", "30m", "--wall", "sh", "-c",
                     f"{program('spin')} 50; sleep 0.2").stderr
    taken, pushed, *failed = counts(said)
    assert taken == pushed and failed == [0, 0]
    assert {(push.labels["__name__"], push.period_type, *push.types) for push in server.pushes} == {
        ("process_cpu", "cpu", "samples", "cpu"),
        ("wall", "wall", "samples", "cpu", "wait", "wall")}
    cpu, wall = (sum((push.stacks for push in server.pushes if push.period_type == name),
                     collections.Counter()) for name in ("cpu", "wall"))
    assert wall.total() == taken > cpu.total() > 0
    assert cpu == {stack: count for stack, count in wall.items()
                   if not stack.endswith(("[blocked]", "[runnable]"))}


def test_a_long_wait_is_shared_among_its_windows(sprof, sampler):
    sprof.run("agent", "--wall", "--sampler", sampler, "--window", "500ms", "--dir", "kept", "--",
              "sleep", 3)
    whole = sorted((sprof.dir / "kept").iterdir())[1:-1]
    seconds = sorted(json_report(sprof, "--value", "wall", path)["total"] / 1e9 for path in whole)
    # The first whole window may hold the start of the command, if that was slow.
    assert len(seconds) >= 4
    assert seconds[1:-1] == pytest.approx([0.5] * (len(seconds) - 2), abs=0.03)


def test_each_event_is_a_profile_type_of_its_own(sprof, program, server):
    server.start()
    said = sprof.run(*push_to(server), "--dir", "kept", "-e", "cpu-clock,page-faults:u", "-c", 1,
                     program("spin"), 50).stderr
    taken, pushed, *failed = counts(said)
    assert taken == pushed and failed == [0, 0]
    assert {(push.labels["__name__"], push.period_type, *push.types) for push in server.pushes} == {
        ("process_cpu", "cpu", "samples", "cpu"),
        ("perf_event", "page_faults_u", "samples", "page_faults_u")}
    faults = sum(push.stacks.total() for push in server.pushes if push.period_type != "cpu")
    assert faults == sprof.folded("--value", "page-faults", "kept").count() > 0


def test_every_page_fault_is_in_exactly_one_window(sprof):
    """Unlike time, faults can be counted: the program makes a known number in one function."""
    code = ("import mmap, time\n"
            "def touch(page): page[0] = 1\n"
            "for i in range(3000): touch(mmap.mmap(-1, 4096)); i % 5 or time.sleep(0.001)")
    sprof.run("agent", "--window", "100ms", "-e", "page-faults", "-F", 20000, "/usr/bin/python3",
              "-c", code)
    files = windows(sprof)
    assert len(files) > 5
    assert sprof.info("sprof.d")["samples"] == sum(sprof.info(file)["samples"] for file in files)
    rows = sprof.run("report", "--focus", r"^touch\b", "--by", "module", "sprof.d").stdout
    assert int(re.search(r"([\d,]+) +\[python\]", rows)[1].replace(",", "")) == pytest.approx(
        3000, rel=0.03
    )


def test_a_jits_new_name_comes_before_its_samples(sprof, program):
    """The program is idle before it writes the second, and steps are long at this rate."""
    os.unlink(sprof.run("agent", "-F", 39, program("jit"), "map").stdout.strip())
    stacks = sprof.folded("sprof.d")
    assert stacks.count("run;first kind") <= sprof.spent("first").on_cpu * 39 + 2
    assert stacks.count("run;second, kind") > 0 == stacks.count(r"\[jit\]")


def test_pushing_without_privileges(sprof, program, server, sampler):
    server.start()
    user = sprof.unprivileged()
    taken, pushed, *failed = counts(
        user.run(*push_to(server), "--sampler", sampler, program("spin"), 300).stderr)
    assert 200 < taken == pushed == server.stacks().total() and failed == [0, 0]


def test_pushes_tell_a_function_from_those_of_earlier_windows(sprof, server):
    server.start()
    for app in ("billing", "search"):
        (sprof.dir / app).mkdir()
        (sprof.dir / app / "views.py").write_text("def index():\n    sum(range(10**7))\n")
    code = ("import billing.views, search.views, time\n"
            "for app in billing, search, billing: app.views.index(); time.sleep(0.5)")
    sprof.run(*push_to(server), "/usr/bin/python3", "-BSc", code)
    pushed = set(re.findall(r"index \(.*?\)", " ".join(server.stacks())))
    assert pushed >= {"index (search/views.py)", "index (billing/views.py)"}


def test_outage_and_recovery(sprof, program, server):
    server.script = [(503, "busy"), ("reset", ""), ("hang", "")]
    target = sprof.spawn(program("spin"), 600000)
    agent = sprof.start(*push_to(server), "-F", 49, "--timeout", "1s", "-p", target.pid)
    wait_for_line(agent, "will try again")
    server.start()
    wait_for_line(agent, "HTTP 503: busy")
    target.send_signal(signal.SIGSTOP)
    wait_for_line(agent, "works again")
    quiet = []
    wait_for(
        lambda: quiet.append(len(server.pushes)) or quiet[-100:] == [quiet[-1]] * 100, "the backlog"
    )
    agent.terminate()
    taken, pushed, *failed = counts(sprof.finish(agent).stderr)
    assert 0 < taken == pushed == server.stacks().total() and failed == [0, 0]


def test_retry_after_is_heeded_and_a_refusal_is_not_retried(sprof, program, server):
    server.script = [
        (429, "slow down", ("Retry-After", 2)),
        (408, ""),
        (400, "no such label \x1b[31m"),
    ]
    server.start()
    said = sprof.run(*push_to(server), "--timeout", "100s", program("spin"), 500).stderr
    taken, pushed, refused, dropped = counts(said)
    assert (
        server.attempts[1] - server.attempts[0] >= 2
        and len(server.attempts) == len(server.pushes) + 3
    )
    assert "HTTP 429: slow down" in said and r"HTTP 400: no such label \x1b[31m" in said
    assert (pushed, dropped) == (server.stacks().total(), 0) and pushed + refused == taken > pushed


def test_a_hung_server_holds_up_neither_sampling_nor_the_end(sprof, program, server):
    server.otherwise = ("hang", "")
    server.start()
    said = sprof.run(*push_to(server), "--timeout", "500ms", "--dir", "kept", "sh", "-c",
                     f"{program('spin')} 600; exit 7", status=7).stderr
    taken, pushed, refused, dropped = counts(said)
    assert dropped == taken == sprof.samples_of("leaf", 0.05) and "dropped a profile" in said
    assert sprof.info("kept")["quality"]["lost"] == 0


def test_tls_credentials_and_the_environment(sprof, program, server):
    require("openssl")
    sprof.shell(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test "
        "-addext subjectAltName=IP:127.0.0.1 -keyout key -out ca && cat key ca >both"
    )
    server.start(sprof.dir / "both")
    command = ["sh", "-c", f"{program('spin')} 300; env"]
    agent = sprof.start(*push_to(server), "--timeout", "500ms", "sh", "-c",
                        f"{program('spin')} 50; read line")
    wait_for_line(agent, "certificate")
    sprof.finish(agent, stdin="\n")
    assert not server.pushes

    (sprof.dir / "secret").write_text("me:hunter2\r\n")
    server.script = [(401, "CREDENTIAL is wrong, and so is hunter2")]
    said = sprof.run(
        *push_to(server), "--ca-file", "ca", "--basic-auth-file", "secret", *command
    ).stderr
    encoded = base64.b64encode(b"me:hunter2").decode()
    assert server.pushes[-1].headers["Authorization"] == f"Basic {encoded}"
    assert "HTTP 401" in said and "hunter2" not in said and encoded not in said

    server.script = [(401, "CREDENTIAL is wrong")]
    sprof.env.update(SPROF_PYROSCOPE=server.url, SPROF_SERVICE="ignored", SPROF_BEARER="t0ken",
                     SPROF_CA_FILE="ca", SPROF_LABEL="a=1,b=2", SPROF_WINDOW="200ms",
                     SPROF_WALL="1")
    result = sprof.run("agent", "--service", "given", *command)
    last = server.pushes[-1]
    assert (
        last.headers["Authorization"] == "Bearer t0ken"
        and "t0ken" not in result.stdout + result.stderr
    )
    assert (last.labels["service_name"], last.labels["b"], last.types[-1]) == ("given", "2", "wall")


def test_through_a_proxy(sprof, program, server):
    server.start()
    sprof.env["http_proxy"] = server.url
    sprof.run(
        "agent", "--pyroscope", "http://pyroscope.invalid", "--service", "s", program("spin"), 100
    )
    assert server.pushes[0].headers["Host"] == "pyroscope.invalid"


def test_deep_and_large_profiles_stay_within_the_limits(sprof, server):
    server.start()
    code = (
        "import sys, time; sys.setrecursionlimit(3000)\n"
        "def burn(seconds):\n"
        "    end = time.process_time() + seconds\n"
        "    while time.process_time() < end: pass\n"
        "def down(n): down(n - 1) if n else burn(0.1)\n"
        "down(2000)\n"
        'for i in range(300): exec(f\'def f{i}_{"x" * 8000}(): burn(0.002)\\nf{i}_{"x" * 8000}()\')'
    )
    said = sprof.run(
        *push_to(server), "--window", "30m", "--timeout", "100s", "/usr/bin/python3", "-c", code
    ).stderr
    taken, pushed, *_ = counts(said)
    assert taken == pushed == server.stacks().total() and len(server.pushes) > 2, said
    assert (
        sum(
            count
            for stack, count in server.stacks().items()
            if re.match(r"\[truncated\];down.*burn", stack)
        )
        > 50
    )


@pytest.mark.parametrize("arguments, message", [
    (["--pyroscope", "http://127.0.0.1:1"], "needs --service"),
    (["--pyroscope", "ftp://u:secret@x", "--service", "s"], "must begin with http"),
    (["--label", "a-b=1"], "no label name"), (["--label", "a=1", "--label", "a=2"], "twice"),
    (["--label", "a=" + "x" * 3000], "at most 2048"), (["--window", "0"], "from 100ms"),
    (["--dir", "/proc/none"], "cannot write in /proc/none"),
    (["-e", "page-faults", "--value", "cpu"], "--value takes page-faults"),
    (["-e", "cpu-clock,page-faults", "--value", "cycles"], "it has samples, cpu, page-faults"),
    (["--value", "wait"], "with --wall"),
])
def test_bad_options_stop_it_before_the_command_runs(sprof, arguments, message):
    said = sprof.run("agent", *arguments, "touch", "ran",
                     status=1 if "--dir" in arguments or "ftp" in str(arguments) else 2).stderr
    assert message in said and "secret" not in said and not (sprof.dir / "ran").exists()


def test_the_folders_samples_bear_the_labels_of_the_pushes(sprof, program, server):
    server.start()
    sprof.run(*push_to(server), "--dir", "kept", "--label", "zone=a", program("spin"), 300)
    sprof.run("convert", "--pprof", "kept")
    listing = sprof.raw_pprof("sprof.pb.gz")
    assert listing.count("service_name:[shop]") == listing.count("zone:[a]") == listing.count(
        "thread:[") > 0


def test_a_folder_survives_damage_and_counts_from_its_true_start(sprof, program):
    sprof.run("agent", *QUICK, program("spin"), 700)
    files = sorted((sprof.dir / "sprof.d").iterdir())
    assert sprof.folded("sprof.d", "--time", ",300ms") == sprof.folded(*files, "--time", ",300ms")
    files[1].write_bytes(b"")
    assert sprof.folded("sprof.d") == sprof.folded(files[0], *files[2:])
    assert "1 unreadable file was left out" in sprof.run("report", "sprof.d").stdout
    assert "empty" in sprof.run("report", *files, status=1).stderr


def test_a_removed_folder_is_made_again_and_a_failed_write_fails(sprof, program):
    sprof.run("agent", *QUICK, "sh", "-c", f"mv sprof.d gone; {program('spin')} 300")
    assert sprof.folded("sprof.d").count("leaf") > 200
    # A window that ends between the two steps makes the folder again.
    block = f"until test -f sprof.d; do rm -rf sprof.d; touch sprof.d; done; {program('spin')} 50"
    assert "cannot write" in sprof.run("agent", *QUICK, "sh", "-c", block, status=1).stderr


def test_rotation_and_what_ran_when(sprof, program):
    script = f"{program('spin')} 300; sleep 2.2; date +%T; sleep 1; {program('phases')} 0 300"
    sprof.env["TZ"] = "Asia/Tokyo"
    moment = sprof.run("agent", "--window", "500ms", "--wall", "sh", "-c", script).stdout.split()[
        -1
    ]
    before, after = (
        sprof.folded("sprof.d", "--time", stretch) for stretch in (f",{moment}", f"{moment},")
    )
    assert before.count("leaf") > 20 == 20 + before.count("steady")
    assert after.count("steady") > 20 == 20 + after.count(";leaf")
    assert after.count(r";sys_wait4_\[k\];\[blocked\]") > 100
    started = datetime.datetime.fromisoformat(sprof.info("sprof.d")["started"][:-1])
    offset = (datetime.datetime.strptime(moment, "%H:%M:%S") - started - TOKYO).seconds
    assert sprof.folded("sprof.d", "--time", f"{offset}s,").count(";leaf") == 0
    # Focused, since folded counts carry fractions of a period from one stack to the next.
    by_offset, by_moment = (sprof.folded("sprof.d", "--focus", "^leaf$", "--time", f",{end}")
                            for end in (f"{offset}s", moment))
    assert by_offset == by_moment and by_offset.count("leaf") > 20
    assert sprof.folded("sprof.d", "--time", "-1h,") == sprof.folded("sprof.d")
    assert sprof.folded("sprof.d", "--time", "2001-01-01,2001-01-02T03:00Z") == Folded("")

    (sprof.dir / "sprof.d/notes.packed").write_text("not the agent's")
    sprof.run("agent", *QUICK, "--keep", 3, program("spin"), 900)
    assert len(windows(sprof)) == 3 + 1 and sprof.folded("sprof.d").count("steady") == 0


def test_a_step_of_the_clock_loses_nothing(sprof, program):
    target = sprof.spawn(program("spin"), 600000)
    stepped = sprof.under("env", f"LD_PRELOAD={program('stepped_clock', '-shared', '-fPIC')}",
                          "ASAN_OPTIONS=verify_asan_link_order=0")
    agent = stepped.start("agent", *QUICK, "--keep", "1h", "-p", target.pid)
    for step in 0, 86400070, -86400030:
        (sprof.dir / "next").write_text(str(step))
        (sprof.dir / "next").rename(sprof.dir / "step")
        goal = len(windows(sprof)) + 3
        wait_for(lambda: len(windows(sprof)) >= goal, "more windows")
    wait_for_cpu(target.pid, 0.1)
    agent.terminate()
    taken, count = re.search(
        r"took ([\d,]+) samples in (\d+) windows", sprof.finish(agent).stderr
    ).groups()
    recorded = [sprof.info(file) for file in windows(sprof)]
    assert len(recorded) == int(count) and sum(each["samples"] for each in recorded) == int(
        taken.replace(",", "")
    )
    assert max(each["wall_seconds"] for each in recorded) < 0.31
    days = sorted(datetime.datetime.fromisoformat(each["started"][:-1]) for each in recorded)
    assert (days[-1] - days[0]).days >= 1


def test_binaries_that_come_and_go_are_forgotten(sprof, program):
    """Each copy has another build ID, and is removed as soon as it has run."""
    spin = program("spin", "-Wl,--build-id=0x" + "5a" * 20).read_bytes()
    for i in range(120):
        (sprof.dir / f"copy{i}").write_bytes(spin.replace(b"\x5a" * 20, b"%020d" % i))
    script = ("chmod +x copy*; for copy in copy*; do ./$copy 10 >/dev/null; rm $copy; done; "
              "sleep 0.5; ls /proc/$PPID/fd")
    descriptors = sprof.run("agent", *QUICK, "sh", "-c", script).stdout.split()
    assert len(descriptors) < 80 + 8 * os.cpu_count()
    assert sprof.folded("sprof.d").count("^_start;.*;leaf") > 800


def test_a_binary_rewritten_in_place_keeps_its_names_in_a_live_profile(sprof, program):
    script = (f"cp {program('phases')} run; ./run 0 200; sleep 1.5; "
              f"cp {program('spin')} run; ./run 200")
    sprof.run("agent", "-F", 999, "--window", "30m", "sh", "-c", script)
    stacks = sprof.folded("sprof.d")
    assert stacks.count("main;steady") > 150 and stacks.count("outer;inlined;leaf") > 150


def test_a_moment_chooses_its_window(sprof, program):
    sprof.run("agent", "--window", "1s", "-F", 999, "--", program("spin"), 2200)
    window = windows(sprof)[1]
    moment = datetime.datetime.strptime(window.name[6:22], "%Y%m%dT%H%M%SZ")
    assert sprof.folded("sprof.d", "--time", f"{moment:%Y-%m-%dT%H:%M:%SZ}") == sprof.folded(window)
    assert "no window" in sprof.run("report", "sprof.d", "--time", "2001-01-01T10:00Z",
                                    status=1).stderr
