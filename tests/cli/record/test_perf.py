"""What is particular to sampling by perf_event."""
import errno
import os

import pytest

from harness import NOBODY, WORKLOADS, matrix, require, require_root
from machine import denials


def check_deep(sprof, stacks, frames, least):
    right = stacks.count(rf"^_start;.*main;(first;|second;descend;)(descend;){{{frames}}}leaf$")
    # The way down takes as long as the machine needs to supply the pages, and its stacks are whole.
    on_the_way = stacks.count(rf"^_start;.*main;(first|second(;descend)?)(;descend){{,{frames}}}$")
    assert right >= least * (stacks.count() - on_the_way) > 0
    # Any other stack of the leaf must be marked: as truncated, or by counting as guessed.
    unmarked = stacks.count(r"^_start;.*;leaf$") - right
    assert unmarked <= sprof.info()["quality"]["joined_samples"]


@pytest.mark.parametrize("frames, frequency", [(400, 999), (3000, 999), (20_000, 200)])
def test_stacks_are_whole_at_any_depth(sprof, program, frames, frequency):
    stacks = sprof.unprivileged().profile(program("deep"), frames, flags=["-F", frequency])
    check_deep(sprof, stacks, frames, 0.9)


def test_a_copy_that_holds_every_frame_needs_no_late_read(sprof, program):
    stacks = sprof.profile("env", "PADDING=" + "x" * 2 * os.sysconf("SC_PAGESIZE"), program("gap"))
    assert stacks.count("^_start;.*main") > 80


def test_deep_stacks_without_newer_kernel_features(sprof, program):
    old = sprof.under(program("deny"),
                      denials(sched_setattr=errno.EPERM, process_vm_readv=errno.ENOSYS))
    check_deep(old, old.profile(program("deep"), 2000), 2000, 0.9)


def test_without_memory_access_64_kb_is_whole_and_more_is_marked(sprof, program):
    user = sprof.unprivileged()
    check_deep(user, user.profile(program("deep"), "private", 400), 400, 0.95)
    stacks = user.profile(program("deep"), "private", 2000)
    assert stacks.share(r"^\[truncated\];(descend;)+leaf$") > 0.95
    assert "needs ptrace permission" in user.run("report").stdout


@pytest.mark.parametrize("command", [
    ["g++", "-O2", "-c", WORKLOADS / "templates.cpp"],
    matrix(["rustc", "-O", "-C", "codegen-units=1", WORKLOADS / "collections.rs"]),
], ids=lambda command: command[0])
def test_compilers_stacks_reach_their_root(sprof, command):
    require(command[0])
    stacks = sprof.busy_profile(*command)
    assert stacks.share(r"^\[truncated\]") <= 0.01


def test_threads_born_while_attaching_count_once(sprof, program):
    for _ in range(3):
        target = sprof.spawn_ready(program("newborns"))
        recorder = sprof.attach("-p", target.pid)
        sprof.finish(target, stdin="go\n")
        sprof.finish(recorder)
        workers = [thread for thread in sprof.info()["threads"] if thread["name"] == "worker"]
        assert len(workers) == 40
        for worker in workers:
            assert worker["samples"] < 1.6 * 999 * sprof.spent("work", worker["tid"]).on_cpu


def test_counts_and_stacks_survive_changes_between_batching_and_holding(sprof, program):
    sprof.record(program("dives"))
    stacks = sprof.folded()
    assert stacks.count("main;shallow") == sprof.samples_of("shallow", 0.1)
    assert stacks.count("start_thread;newborn") == sprof.samples_of("newborn", 0.1)
    assert stacks.count("main;deep") == sprof.samples_of("deep", 0.1)


def test_mappings_outlive_a_flood_of_samples(sprof, program):
    stacks = sprof.cpu_profile(program("flood"), program("library", "-shared", "-fPIC"))
    quality = sprof.info()["quality"]
    assert stacks.count("main;library_work$") > 200
    assert quality["lost_records"] == 0
    # A ring holds about 32 samples with their stacks.
    assert quality["lost_samples"] > 0.5 * 999 * sprof.spent("unread").cpu
    assert stacks.count() + quality["lost_samples"] == sprof.samples_of("main", 0.1)
    assert "samples were lost" in sprof.run("report").stdout


def test_kernel_frames_are_named(sprof, program):
    require_root()
    sprof.forget_cache()
    for _ in ("without the cache", "with it"):
        sprof.record(program("syscalls"))
        assert sprof.folded().count(r"main;read_zeros;.*read.*;vfs_read_\[k\];") > 150


def test_unprivileged_counts_the_kernel_time_that_it_cannot_see(sprof, program):
    require_root()
    user = sprof.unprivileged()
    assert "user space only" in user.record(program("syscalls")).stderr
    recorded = user.info()
    assert not recorded["kernel"]
    assert recorded["quality"]["not_sampled"] * recorded["cpu_seconds"] > 0.2
    assert "time in the kernel" in user.run("report").stdout


def test_rings_fit_the_memlock_limit(sprof, program):
    """The kernel's allowance is for each user, so this one is not the user of other tests."""
    small = sprof.under("prlimit", "--memlock=65536").unprivileged(NOBODY - 1)
    check_deep(small, small.profile(program("deep"), 400), 400, 0.9)


def test_page_faults(sprof, program):
    sprof.record(program("syscalls"), flags=["-e", "page-faults", "--no-kernel"])
    assert sprof.folded().share("main;touch_pages$") > 0.7
    assert sprof.info()["event"] == "page-faults"


def test_hardware_event_works_or_says_why_not(sprof, program):
    recorder = sprof.start("record", "-e", "cycles", program("spin"), 200)
    _, errors = recorder.communicate()
    if recorder.returncode == 0:
        assert sprof.folded().share("leaf") > 0.8
    else:
        assert recorder.returncode == 125 and "no such hardware counter" in errors


@pytest.mark.guest("arm64", "arm64-16k")
def test_cycles_are_shared_as_the_work_is(sprof, program):
    stacks = sprof.profile(program("phases"), 600, 200, flags=["-e", "cycles"])
    assert "of cycles" in sprof.run("report").stdout
    names = ("changing", "by_proxy", "steady")
    counts = {name: stacks.count(f"^_start;.*;main;{name}") for name in names}
    spent = {name: sprof.spent(name).cpu for name in names}
    assert sum(counts.values()) > 0.9 * stacks.count()
    for name in names:
        assert counts[name] / sum(counts.values()) == \
            pytest.approx(spent[name] / sum(spent.values()), abs=0.1), stacks


def test_frame_pointers(sprof, program):
    with_them = program("deep", "-fno-omit-frame-pointer")
    stacks = sprof.profile(with_them, 50, flags=["--unwind", "fp"])
    assert stacks.share(r"^[^\[].*main;(first;|second;descend;)(descend;){50}leaf$") > 0.95
    assert sprof.profile(with_them, 500, flags=["--unwind", "fp"]).share(r"^\[truncated\]") > 0.95


def test_frame_pointers_that_are_missing_invent_nothing(sprof, program):
    stacks = sprof.profile(program("deep", "-fomit-frame-pointer"), 50, flags=["--unwind", "fp"])
    assert stacks.share(r"^\[truncated\];(descend;)+leaf$") > 0.95


def test_seccomp_denial_is_named(sprof, program):
    denied = sprof.under(program("deny"), denials(perf_event_open=errno.EPERM))
    errors = denied.run("record", "--sampler", "perf", "touch", "ran", status=125).stderr
    assert "seccomp" in errors and "paranoid" not in errors
    assert not os.path.exists(sprof.dir / "ran")
