"""Advice that depends on what the recorder saw. tests/unit/quality_test.c has each sentence."""
import os
import shutil

from harness import require


def findings(sprof):
    return " ".join(sprof.info()["quality"]["findings"])


def test_a_program_that_only_waits_for_a_cpu(sprof, program):
    require("taskset")
    pinned = ["taskset", "-c", min(os.sched_getaffinity(0)), program("spin")]
    for _ in range(4):
        sprof.spawn_ready(*pinned, 60000)
    sprof.record(*pinned, 200)
    assert "mostly waiting for a CPU" in findings(sprof) and "--wall" not in findings(sprof)


def test_a_library_that_was_replaced_before_an_attach(sprof):
    (sprof.dir / "work.c").write_text(
        '#include <unistd.h>\nvoid work(void) { write(1, "ready\\n", 6); for (;;); }')
    (sprof.dir / "main.c").write_text("void work(void); int main(void) { work(); }")
    sprof.shell("gcc -shared -fPIC work.c -o libwork.so; gcc main.c ./libwork.so -o run")
    user = sprof.unprivileged()
    target = user.spawn_ready("./run")
    os.replace(shutil.copy(sprof.dir / "run", sprof.dir / "new"), sprof.dir / "libwork.so")
    user.run("record", "-p", target.pid, "-d", "0.5s")
    assert "deleted or replaced" in findings(user) and "--sysroot" not in findings(user)
