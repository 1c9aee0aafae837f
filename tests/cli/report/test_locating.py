"""Finding binaries and debug files: elsewhere, on a server, or after they are gone."""
import os
import shutil
import signal
import socket

import pytest

from harness import PROGRAMS, TESTS, require, require_root, wait_for, wait_for_cpu

WHOLE = r"^_start;.*main;outer;inlined;leaf$"


def build_id(sprof, path):
    return sprof.shell(f"readelf -n {path} | sed -n 's/.*Build ID: //p'").strip()


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]])
@pytest.mark.parametrize("afterwards", ["rm run", "cat {other} > run", "rm run; cp {other} run"])
def test_binary_changes_after_recording(sprof, sampler, program, flags, afterwards):
    shutil.copy(program("spin", *flags), sprof.dir / "run")
    sprof.record("./run", 100, flags=["--no-kernel"])
    sprof.shell(afterwards.format(other=program("deep", *flags)))
    assert sprof.folded().share(WHOLE) > 0.9


def test_binary_is_rebuilt_during_recording(sprof, program):
    script = f"cp {program('spin')} run; ./run 300; rm run; cp {program('secret')} run; ./run"
    stacks = sprof.profile("sh", "-c", script)
    assert stacks.count(WHOLE) > 250 and stacks.count("main;work$") > 350


def test_attach_to_a_deleted_program_without_privileges(sprof, sampler, program):
    user = sprof.unprivileged()
    shutil.copy(program("spin"), sprof.dir / "run")
    target = user.spawn_ready("./run", 600_000)
    (sprof.dir / "run").unlink()
    recorder = user.attach("-p", target.pid)
    wait_for_cpu(target.pid, 0.1)
    target.kill()
    user.finish(recorder)
    assert user.folded().share(WHOLE) > 0.9


@pytest.mark.parametrize("attach", [False, True])
def test_container_that_has_gone(sprof, sampler, program, attach):
    require_root()
    (sprof.dir / "inside").mkdir()
    shutil.copy(program("deep"), sprof.dir / "inside/run")  # the host has another file there
    script = f"mount -t tmpfs none inside; cp {program('spin')} inside/run; inside/run $0; true"
    command = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-c", script]
    if attach:
        container = sprof.spawn_ready(*command, 600_000)
        pid = container.pid
        for _ in ("the shell", "the program"):
            pid = int(open(f"/proc/{pid}/task/{pid}/children").read())
        recorder = sprof.attach("--no-kernel", "-p", pid)
        wait_for_cpu(pid, 0.25)
        container.kill()
        sprof.finish(recorder)
    else:
        sprof.record(*command, 250, flags=["--no-kernel"])
    assert sprof.folded().count(WHOLE) > 150


def test_store_keeps_under_its_cap_with_recorders_at_once(sprof, program):
    sprof.env["SPROF_STORE_MB"] = "8"
    for i in range(6):
        sprof.shell(f"gcc -O2 -I{TESTS}/cases -Wl,--build-id=0x0{i}01 {PROGRAMS}/spin.c -o run{i}; "
                    f"truncate -s 2M run{i}")
    recorders = [sprof.start("record", "-o", f"{i}.data", f"./run{i}", 50) for i in range(5)]
    for recorder in recorders:
        sprof.finish(recorder)
    sprof.record("./run5", 100)
    store = sprof.dir / "cache/sprof/binaries"
    assert sum(path.stat().st_size for path in store.iterdir()) <= 8 << 20
    assert (store / "0501").read_bytes() == (sprof.dir / "run5").read_bytes()


def test_unusable_store_is_said_and_harmless(sprof, program):
    sprof.env["XDG_CACHE_HOME"] = "/proc/nothing"
    assert "no copy of" in sprof.record(program("spin"), 100).stderr
    assert sprof.folded().count("leaf") > 80


@pytest.fixture
def stripped(sprof, program):
    """A recording of a stripped program, whose debug file is in `elsewhere`."""
    sprof.shell(f"""mkdir elsewhere; strip -o run {program('spin')}
                    objcopy --only-keep-debug {program('spin')} elsewhere/run.debug""")
    assert sprof.profile("./run", 100).count("leaf") == 0
    return sprof


def test_hot_module_without_names_gets_advice(stripped):
    assert "build it with -g" in stripped.run("report").stdout


def test_debug_dir(stripped):
    assert stripped.folded("--debug-dir", "elsewhere").share(WHOLE) > 0.9
    hex_id = build_id(stripped, "run")
    stripped.shell(f"mkdir -p tree/.build-id/{hex_id[:2]}; "
                   f"mv elsewhere/run.debug tree/.build-id/{hex_id[:2]}/{hex_id[2:]}.debug")
    assert stripped.folded("--debug-dir", "tree").share(WHOLE) > 0.9
    assert "No such file" in stripped.run("report", "--debug-dir", "typo", status=2).stderr


def test_sysroot(sprof, program):
    shutil.copy(program("spin"), sprof.dir / "run")
    sprof.profile("./run", 100)
    sprof.forget_cache()
    sprof.shell("mkdir -p root$PWD; mv run root$PWD")
    assert "--sysroot" in sprof.run("report").stdout
    assert sprof.folded("--sysroot", "root").share(WHOLE) > 0.9


@pytest.mark.parametrize("compress", ["true", "objcopy --compress-debug-sections run"])
def test_dwz(sprof, program, compress):
    require("dwz")
    sprof.shell(f"cp {program('spin')} run; cp run twin; dwz -m common -r run twin; {compress}")
    assert sprof.profile("./run", 100).share(WHOLE) > 0.9
    (sprof.dir / "common").unlink()
    assert "dwz" in sprof.run("report").stdout


def test_missing_dwo_is_said(sprof):
    sprof.shell(f"gcc -O2 -g -gsplit-dwarf -I{TESTS}/cases {PROGRAMS}/spin.c -o run; rm *.dwo")
    assert sprof.profile("./run", 100).share("leaf$") > 0.9
    assert ".dwo" in sprof.run("report").stdout


def use_server(sprof, port):
    sprof.env.update(DEBUGINFOD_URLS=f"http://127.0.0.1:{port}", no_proxy="127.0.0.1",
                     DEBUGINFOD_CACHE_PATH=str(sprof.dir / "downloads"))


def test_debuginfod(stripped):
    require("debuginfod", "unshare", "ip")
    require_root()
    # Debian's debuginfod listens on every address, so it gets a network of its own.
    server = stripped.spawn("unshare", "--net", "sh", "-c", "ip link set lo up; echo up; exec "
                            "debuginfod -p 8002 -d :memory: -F elsewhere 2>/dev/null")
    assert server.stdout.readline() == "up\n"
    inside = stripped.under("nsenter", f"--net=/proc/{server.pid}/ns/net")
    use_server(stripped, 8002)

    def named():
        shutil.rmtree(stripped.dir / "downloads", ignore_errors=True)
        return inside.folded().share(WHOLE) > 0.9

    wait_for(named, "the server to index the file")
    asked = {path.name for path in (stripped.dir / "downloads").iterdir() if path.is_dir()}
    assert asked <= {module["build_id"] for module in inside.info()["modules"]}


def test_a_failed_download_and_a_dummy_library_are_named(stripped):
    use_server(stripped, 1)
    assert "no debug file was downloaded" in stripped.run("report").stdout
    calls = "begin end find_debuginfo find_executable set_progressfn set_user_data get_user_data"
    (stripped.dir / "dummy.c").write_text(
        "".join(f"long debuginfod_{call}(void) {{ return 0; }}\n" for call in calls.split()))
    stripped.shell("gcc -shared dummy.c -o libdebuginfod.so.1")
    stripped.env["LD_LIBRARY_PATH"] = str(stripped.dir)
    assert "the installed libdebuginfod cannot download" in stripped.run("report").stdout


def test_ctrl_c_skips_a_download(stripped):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        use_server(stripped, silent.getsockname()[1])
        terminal, other_end = os.openpty()
        reporter = stripped.start("report", stderr=other_end)
        shown = b""
        while b"Ctrl-C skips" not in shown:
            shown += os.read(terminal, 200)
        reporter.send_signal(signal.SIGINT)
        assert "run+0x" in stripped.finish(reporter).stdout
        os.close(terminal)
        os.close(other_end)
