"""The text that perf script prints."""
import pytest

from harness import require

FRAMES = ("\tffffffff81000010 read+0x1 ([kernel.kallsyms])\n"
          "\t          401136 put(int, char)+0x10 (/opt/my app (deleted))\n"
          "\t          401180 [unknown] (/opt/app)\n"
          "\t          401200 main+0x20 (/opt/app)\n\n")
TEXT = (
    "# ====\n# cmdline : a;b 3\n#\n"
    "pool 2 worker  4015/4016 [001] 11.000100:  1000000 cpu-clock: \n"
    f"{FRAMES}app  4015/4015 [000] 11.500100:  7 page-faults: \n{FRAMES}"
    f"app  4015/4015 [000] 12.000100:  3000000 cpu-clock: \n{FRAMES}")
STACK = "main;[unnamed in app];put(int, char);read_[k]"


@pytest.mark.parametrize("saved", [
    TEXT.encode(), TEXT.replace("\n", "\r\n").encode("utf-16"), TEXT.encode("utf-8-sig"),
    TEXT.replace("\t", " " * 8).rstrip().encode()], ids=["plain", "utf-16", "mark", "pasted"])
def test_threads_times_and_periods(sprof, saved):
    (sprof.dir / "in").write_bytes(saved)
    result = sprof.run("report", "--folded", "--group-by", "thread", "in")
    assert result.stdout == f"app (tid 4015);{STACK} 3\npool 2 worker (tid 4016);{STACK} 1\n"
    assert "1 samples of other events than cpu-clock" in result.stderr
    assert sprof.folded("in", "--time", "0.5s,").count() == 3


@pytest.mark.parametrize("text, folded", [
    ("  app 4015 [001] 11.000100123: raw_syscalls:sys_exit: NR 0 = 5\n", "[unknown] 1\n"),
    ("app  4015 \n\t          401136 work\n\t          401200 main\n", "main;work 1\n"),
    ("   app    401136 work (/opt/app)\n   app    401137 work (/opt/app)\n", "work 2\n"),
    ("a 1\n\tface 2\n", "a 1\nface 2\n"),
])
def test_few_fields(sprof, text, folded):
    assert sprof.run("report", "--folded", "-", stdin=text).stdout == folded


@pytest.mark.parametrize("fields", ["", "-F comm,tid,ip,sym", "-F ip,sym,dso", "-G",
                                    "-F +pid,+srcline --header"])
def test_perfs_own_text(sprof, program, fields):
    require("perf")
    sprof.shell("perf record -q -N --no-bpf-event -e cpu-clock:u -F 999 -g -o perf.data "
                f"{program('spin')} 100; perf script -i perf.data {fields} > out.txt")
    stacks = sprof.folded("out.txt")
    assert stacks.count() == sprof.info("perf.data")["samples"] and stacks.share("leaf$") > 0.8
