"""Sound inputs for each fuzz target to start from. Each function yields them."""
import gzip
import os
import struct
import subprocess
import sys
import time
import zlib
from pathlib import Path

import memories

TESTS = Path(__file__).resolve().parent.parent
SCRIPTS = TESTS / "targets/scripts"
ADDRESS = 0x400000  # as in binaries.c

sys.path.append(str(TESTS))
from recordings import with_every_extension  # noqa: E402


def shell(script):
    return subprocess.run(script, shell=True, check=True, stdout=subprocess.PIPE,
                          env={**os.environ, "SPROF_STORE_MB": "0", "SPROF_CACHE_MB": "0"}).stdout


def contents(data):
    at, whole = 24, b""
    while at < len(data):
        size, = struct.unpack_from("<I", data, at + 4)
        whole += zlib.decompress(data[at + 28:at + 28 + size])
        at += 28 + size
    return whole


def without_system_libraries(data):
    """Reading their debug information for every input would leave no time for fuzzing."""
    return data.replace(b"/usr/", b"/us_/")


def small_program():
    shell(f"gcc -O2 -g -I{TESTS}/cases -Wl,-z,noseparate-code "
          f"{TESTS}/targets/programs/phases.c -o phases")
    return "./phases 12 8"


def recordings():
    script = "/usr/bin/python3 -S -c 'import time; sum(range(500000)); time.sleep(0.01)'"
    tasks = "/usr/bin/python3 -S -c 'import asyncio; asyncio.run(asyncio.sleep(0.1))'"
    for arguments in [small_program(), f"--unwind fp {small_program()}", f"--wall -F 300 {script}",
                      "--heap find /dev/null -false", f"--wall --tasks -F 50 {tasks}"]:
        yield shell(f"$SPROF record -q -o - {arguments}")


def recording():
    yield contents(with_every_extension())
    for data in recordings():
        yield without_system_libraries(contents(data))


def converted(flag):
    for data in recordings():
        Path("seed.data").write_bytes(data)
        yield shell(f"$SPROF convert -q {flag} -o - seed.data")


def packed():
    yield from map(contents, converted("--packed"))
    yield contents(shell("$SPROF record -q --wall -F 200 -o seed.data sh -c 'sleep 0.05 | cat' && "
                         "$SPROF convert -q --packed -o - seed.data"))
    Path("seed.data").write_bytes(with_every_extension())
    yield contents(shell("$SPROF convert -q --packed -o - seed.data"))


def pprof():
    for data in converted("--pprof"):
        yield from (data, gzip.decompress(data))


def folded():
    yield from converted("--folded")
    yield "\ufeff# note\r\na;b c\t1.5\r\n".encode("utf-16-le")


def perf_script():
    yield b"a b 1/2 [001] 1.000100: 9 cpu-clock: \n\t 401 f(int)+0x1 (/a)\n\t 402 g (/b)\n\n"
    shell(f"perf record -q -N --no-bpf-event -e cpu-clock -F 400 -g -o perf.data {small_program()}")
    for flags in ["", "--header -F +pid,+srcline", "-G", "-F comm,tid,ip,sym"]:
        yield shell(f"perf script -i perf.data {flags}")[:8000]


def heap_channel():
    def record(at, kind, seat, words):
        return struct.pack(f"<4Q3I2H{len(words)}Q", at, 1, 64, 4096, 48 + 8 * len(words), 7, 1,
                           kind, seat, *words)

    ring = b""
    for kind, seat, count in (0, 0, 40), (1, 0, 36), (0, 1, 33), (0, 0, 0), (2, 2, 33):
        ring += record(len(ring), kind, seat, [0x7ffc00000000] * count)
    yield struct.pack("<7Q", len(ring), 2, 100, 1, 1, 2, 2) + ring


def perf_data():
    record = "perf record -q -N --no-bpf-event -e cpu-clock:u -F 400"
    for flags in ["-g", "--call-graph dwarf,256", "-e page-faults:u -z"]:
        shell(f"{record} {flags} -o perf.data {small_program()}")
        yield without_system_libraries(Path("perf.data").read_bytes())
    group = record.replace("cpu-clock:u", "'{cpu-clock,task-clock}:uS'")
    shell(f"{group} -o perf.data {small_program()}")
    yield without_system_libraries(Path("perf.data").read_bytes())
    yield without_system_libraries(shell(f"{record} -g -o - {small_program()}"))


def perf_map():
    yield b"1000 20 first name\n0x2000 0x8 second\r\n"


def jitdump():
    load = struct.pack("<IIQIIQQQQ", 0, 66, 5, 1, 1, 0x1000, 0x1000, 4, 7) + b"first\0code"
    move = struct.pack("<IIQIIQQQQQ", 1, 64, 6, 1, 1, 0x2000, 0x1000, 0x2000, 4, 7)
    yield struct.pack("<IIIIIIQQ", 0x4a695444, 1, 40, 62, 0, 1, 0, 0) + load + move + load


def go_table():
    for magic, start_line in [(0xfffffff0, []), (0xfffffff1, [1])]:
        parts = [b"\0main.f\0main.g\0\0", struct.pack("<I", 0), b"f.go\0\0\0\0",
                 b"\0\x02\x01\x10\x20\0\0\0"]
        fields = [0, 1, 0, 0, 1, 1, 1, 3, 0, *start_line, 4 << 24, 0, 0, 1, 0, 0, 0, 0]
        parts.append(struct.pack(f"<4I{len(fields)}I", 0, 16, 64, 0, *fields))
        offsets = [72 + sum(map(len, parts[:i])) for i in range(5)]
        table = struct.pack("<II8Q", magic, 0x08010000, 1, 1, 0x1000, *offsets) + b"".join(parts)
        tree = struct.pack("<5I", 0, 8, 3, 8, 3)
        module = [ADDRESS, ADDRESS + 72] + [0x1000] * 36 + [ADDRESS + len(table)] * 3
        yield table + tree + struct.pack("<41Q", *module)


def expression():
    yield bytes([0x77, 16, 0, 0x06, 0, 0, 0x33, 0, 0, 0x22, 0, 0, 0x28, 1, 0])


def elf():
    small_program()
    yield shell("objcopy -g phases small && cat small")
    yield shell("objcopy -g -R .eh_frame -R .eh_frame_hdr phases small && cat small")


def interpreter():
    return memories.images()


def snapshots(*command, count=4):
    """Of the busiest thread of a real process: twice while it is cold, and twice later."""
    with subprocess.Popen([*command, "0.02", "forever"], stdout=subprocess.PIPE) as target:
        try:
            target.stdout.readline()
            taken = 0
            for _ in range(200):
                tid = max(Path(f"/proc/{target.pid}/task").iterdir(), key=lambda task: (
                    "Compiler" not in (task / "comm").read_text(),
                    int((task / "schedstat").read_text().split()[0]))).name
                done = subprocess.run(["./snapshot", str(target.pid), tid], stdout=subprocess.PIPE)
                if done.returncode == 0:
                    yield done.stdout
                    if (taken := taken + 1) == count:
                        return
                time.sleep(0.1 * taken)
            raise RuntimeError(f"no frames were found in {command[0]}")
        finally:
            target.kill()


def hotspot():
    shell(f"javac -encoding UTF-8 -d . {SCRIPTS}/Shapes.java")
    return snapshots("java", "-XX:-UsePerfData", "-cp", ".", "Shapes")


def v8():
    for flags in ["--always-sparkplug", "--no-opt"], ["--no-sparkplug", "--no-opt"], []:
        yield from snapshots("node", *flags, SCRIPTS / "shapes.js")
    for node in Path(os.environ.get("SPROF_INTERPRETERS", "/nonexistent")).glob("node24/bin/node"):
        yield from snapshots(node, "--no-turbofan", SCRIPTS / "shapes.js")


def php():
    return snapshots("php", SCRIPTS / "shapes.php")


def python_tasks():
    tasks = SCRIPTS.parent / "tasks"
    folder = Path(os.environ.get("SPROF_INTERPRETERS", "/nonexistent"))
    for python in ["/usr/bin/python3", *folder.glob("gevent*/bin/python")]:
        for script in "shapes.py", "hog.py", "gevent_server.py":
            yield from snapshots(python, tasks / script, count=1)


def goroutines():
    shell(f"go build -o server {SCRIPTS.parent}/tasks/server.go")
    return snapshots("./server", count=1)


def texts():
    yield b"\x12\x29\x0a\x1dthreadlocal.attribute_key_map\x12\x08\x2a\x06\x0a\x04\x0a\x02id"
    yield (SCRIPTS / "shapes.js").read_bytes()
    yield b"([[ILjava/util/Map$Entry;)V"
    yield b"class A:\n    @mark\n    async def f(x=(1,\n 2)): # note\n        return '''a\n'''\n"
    yield b"ffffffff81000000 T first\nffffffff81000200 t second\t[module]\n"
    yield b"00400000-00452000 r-xp 00001000 08:02 173521    /bin/new\\012line\n"


TARGETS = {function.__name__.replace("_", "-"): function
           for function in [recording, packed, perf_data, pprof, folded, perf_map, jitdump,
                            go_table, expression, elf, interpreter, hotspot, v8, php, python_tasks,
                            goroutines, perf_script, heap_channel, texts]}
