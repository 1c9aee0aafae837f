"""Scopes that see other people's processes, and so are tested only in a guest."""
import os
import re
import signal
from pathlib import Path

import pytest

from harness import (CGROUPS, FOREVER, KERNEL_FRAME, require_root, wait_for, wait_for_cpu,
                     wait_for_line)

pytestmark = pytest.mark.guest

CONTAINER = "4f1c" + "0123456789ab" * 5
WORKERS = ["first", "second", "third"]
RATE = ["-F", 499]


@pytest.fixture(params=["root", "user", "user-ptrace"])
def who(request, sprof):
    """The user has perf_event only in the second case."""
    require_root()
    setting = Path("/proc/sys/kernel/perf_event_paranoid")
    before = setting.read_text()
    setting.write_text("2" if request.param == "user" else "3")
    yield sprof if request.param == "root" else sprof.unprivileged()
    setting.write_text(before)


as_root = pytest.mark.parametrize("who", ["root"], indirect=True)


def move(pid, folder):
    (folder / "cgroup.procs").write_text(str(pid))
    for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
        move(child, folder)


def stop(sprof, recorder):
    recorder.send_signal(signal.SIGINT)
    return recorder.communicate()[1], sprof.folded("--hide", KERNEL_FRAME)


def check_shares(sprof, stacks, names):
    seen = [stacks.count(rf"^_start;.*main;.*{name}$") for name in names]
    true = [sprof.spent(name).cpu for name in names]
    assert [100 * each / sum(seen) for each in seen] == pytest.approx(
        [100 * each / sum(true) for each in true], abs=3)
    assert sum(seen) == pytest.approx(sum(true) * RATE[1], rel=0.1)


def test_all_that_runs_is_sampled(sprof, who, program):
    crew, spin = who.spawn_ready(program("crew"), 400), program("spin")
    stranger = sprof.unprivileged(1234).spawn("sh", "-c", f"read go; exec {spin} 50")
    recorder = who.attach("-a", *RATE)
    who.finish(crew, stdin="go\n")
    sprof.finish(stranger, stdin="go\n")
    _, stacks = stop(who, recorder)
    check_shares(who, stacks, WORKERS)
    assert (stacks.count("leaf") > 10) == (who is sprof)
    header = who.run("report").stdout
    assert ("the whole system" if who is sprof else "all processes of nobody") in header
    assert re.search(r"idle for [\d.]+% of the time", header)


def test_processes_that_come_later_are_found(who, program):
    spin = program("spin")
    recorder = who.attach("-a", *RATE)
    later = who.spawn_ready(spin, FOREVER)
    wait_for_cpu(later.pid, 0.6)
    _, stacks = stop(who, recorder)
    assert stacks.count("^_start;.*main;outer;inlined;leaf$") > 0.2 * RATE[1]


@as_root
def test_brief_processes_and_kernel_threads_are_named(who, program):
    who.record("sh", "-c", f"for i in $(seq 40); do {program('spin')} 3 >/dev/null; done; "
                           "for i in $(seq 200); do echo 3 >/proc/sys/vm/drop_caches; "
                           "echo 1 >/proc/sys/vm/stat_refresh; unshare -n true; done",
               flags=["-a", "-F", 999])
    stacks = who.folded("--group-by", "process")
    assert stacks.count(r"^spin .*;_start;.*main;outer;inlined;leaf") > 80
    assert stacks.count(r"^k\w+.*;kthread_\[k\];") > 0
    assert stacks.count(r"^k\w+.*truncated|do_idle") == 0


@as_root
def test_a_container_has_its_own_files(who, program):
    """Its program is at a path that sprof's namespace lacks, and is gone in milliseconds."""
    (who.dir / "inside").write_text(
        f"mount -t tmpfs none /var/tmp; cp {program('spin')} /var/tmp/job; "
        "for i in $(seq 30); do /var/tmp/job 3 >/dev/null; done; sleep 0.2")
    who.record("unshare", "-mpf", "sh", "inside", flags=["-a", "-F", 999])
    stacks = who.folded("--group-by", "process")
    assert stacks.count(r"^job .*;_start;.*main;outer;inlined;leaf") > 60


@as_root
def test_deep_stacks_and_scripts_are_whole(who, program):
    code = "def burn():\n    for _ in range(3000000): pass\nburn()"
    who.record("sh", "-c", f"{program('deep')} 5000; /usr/bin/python3 -Sc '{code}'",
               flags=["-a", *RATE])
    stacks = who.folded("--group-by", "process")
    deep = stacks.count("^deep ")
    assert stacks.count(r"^deep [^;]*;_start;") > 0.9 * deep > 50
    assert stacks.count(r"^python3 .*<module>[^;]*;burn") > 20


def test_a_name_finds_processes_now_and_later(who, program):
    crew, spin = who.spawn_ready(program("crew"), 400), program("spin")
    bystander = who.spawn("sh", "-c", f"read go; exec {spin} 50")
    recorder = who.attach("--name", "/crew 40|^renamed$", *RATE)
    who.finish(crew, stdin="go\n")
    who.finish(bystander, stdin="go\n")
    os.symlink(spin, who.dir / "renamed")
    wait_for_cpu(who.spawn_ready("./renamed", FOREVER).pid, 0.6)
    _, stacks = stop(who, recorder)
    check_shares(who, stacks, WORKERS)
    processes = who.folded("--group-by", "process")
    assert processes.count("^renamed .*leaf") > 0.2 * RATE[1]
    assert processes.count("^(spin|sprof|sh) ") == 0


@as_root
def test_a_name_is_awaited_and_checked(who):
    said = who.run("record", "--name", "nothing-like-it", "-d", "100ms").stderr
    assert "no process matches 'nothing-like-it' yet" in said
    assert "not a regular expression" in who.run("record", "--name", "(", status=125).stderr


def test_a_cgroup_takes_what_is_in_it_and_what_joins(who, program, cgroup):
    unit, inner = cgroup("shop.service"), cgroup("shop.service/workers")
    crew, spin = who.spawn_ready(program("crew"), 400), program("spin")
    move(crew.pid, inner)
    outsider = who.spawn("sh", "-c", f"read go; exec {program('deep')} 3")
    recorder = who.attach("--cgroup", "shop", *RATE)
    who.finish(crew, stdin="go\n")
    who.finish(outsider, stdin="go\n")
    joiner = who.spawn_ready(spin, FOREVER)
    move(joiner.pid, unit)
    wait_for_cpu(joiner.pid, 0.6)
    _, stacks = stop(who, recorder)
    check_shares(who, stacks, WORKERS)
    assert stacks.count("^_start;.*main;outer;inlined;leaf$") > 0.2 * RATE[1]
    assert who.folded("--group-by", "process").count("^deep") == 0


@as_root
def test_a_service_is_followed_through_a_restart(who, program, cgroup):
    unit, spin = cgroup("shop.service"), program("spin")
    recorder = who.attach("--cgroup", "/shop.service", *RATE)
    unit.rmdir()
    unit.mkdir()
    again = who.spawn("sh", "-c", f"echo $$ >{unit}/cgroup.procs; exec {spin} {FOREVER}")
    wait_for_cpu(again.pid, 0.8)
    assert stop(who, recorder)[1].count("^_start;.*leaf$") > 0.3 * RATE[1]


@as_root
def test_cgroups_go_by_path_unit_or_container(who, cgroup):
    for path in ["a.slice", "b.slice", "a.slice/web.service", "b.slice/web.service",
                 f"a.slice/docker-{CONTAINER}.scope", f"a.slice/crio-conmon-{CONTAINER}.scope"]:
        cgroup(path)
    for name, folder in [(CONTAINER[:12], f"docker-{CONTAINER}.scope"), ("a.slice", "a.slice"),
                         (f"{CGROUPS}/b.slice/web.service", "b.slice/web.service")]:
        assert f"{folder}, which has 0" in who.run("record", "--cgroup", name, "-d", "1ms").stderr
    for name, message in [("web", "fits 2 cgroups"), ("absent", "there is no cgroup")]:
        assert message in who.run("record", "--cgroup", name, status=125).stderr


@pytest.mark.two_cpus
@pytest.mark.parametrize("who", ["root", "user"], indirect=True)
def test_only_the_chosen_cpus_are_sampled(who, program):
    spin, deep = program("spin"), program("deep")
    who.record("sh", "-c", f"taskset -c 0 {deep} 3 & taskset -c 1 {spin} 300; wait",
               flags=["-C", 1, "-F", 99])
    stacks = who.folded("--group-by", "process")
    assert stacks.count("^spin .*_start;.*leaf") > 10 and stacks.count("^deep") == 0
    assert "there is no CPU 7" in who.run("record", "-C", 7, status=125).stderr


@pytest.mark.two_cpus
@as_root
def test_a_cpu_goes_offline_and_returns(who, program):
    online, spin = Path("/sys/devices/system/cpu/cpu1/online"), program("spin")
    recorder = who.attach("-C", 1, "-F", 99)
    online.write_text("0")
    online.write_text("1")
    wait_for_cpu(who.spawn_ready("taskset", "-c", 1, spin, FOREVER).pid, 2)
    said, stacks = stop(who, recorder)
    assert "CPU 1 went offline" in said and stacks.count("^_start;.*leaf$") > 30


@as_root
def test_waits_of_the_whole_system(who):
    sleeper = who.spawn("sleep", 1000)
    wait_for(lambda: "(sleep) S" in Path(f"/proc/{sleeper.pid}/stat").read_text(), "its sleep")
    recorder = who.start("record", "-a", "--wall", "-F", 99, "-d", "1s")
    wait_for_line(recorder, "wrote")
    stacks = who.folded("--group-by", "process")
    assert stacks.count(rf"^sleep \(pid {sleeper.pid}\).*nanosleep.*\[blocked\]") > 80
    assert stacks.count(r"^kworker.*\[blocked\]") == 0
