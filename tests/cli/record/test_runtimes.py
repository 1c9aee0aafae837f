"""Java, node and PHP, read from outside."""
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import KERNEL_FRAME, TESTS, matrix, require, require_root, wait_for, wait_for_cpu
from interpreters import OWN, SCRIPTS, bare, every, others

RUNTIMES = ["java", "node", "php"]
SOURCES = {"java": "Shapes.java", "node": "shapes.js", "php": "shapes.php"}
ALL = [pytest.param(runtime, *each.values, id=each.id)
       for runtime in RUNTIMES for each in every(runtime)]
own = pytest.mark.parametrize("runtime", RUNTIMES)
BROKEN = r"^\[truncated\]|\[jit\]|\[unknown\]"


@pytest.fixture
def shapes(sprof, made_once):
    """Makes a command for those shapes. Another user may not be able to read the checkout."""
    def compile_java(folder):
        subprocess.run(["javac", "-encoding", "UTF-8", "--release", "8", "-d", ".",
                        shutil.copy(SCRIPTS / "Shapes.java", folder)], cwd=folder, check=True)

    def command(runtime, *names, seconds=0.1, program=None, flags=()):
        require(OWN[runtime])
        source = shutil.copy(SCRIPTS / SOURCES[runtime], sprof.dir)
        start = [source]
        if runtime == "java":
            start = ["-XX:-UsePerfData", "-cp", made_once("shapes", compile_java), "Shapes"]
        return [program or OWN[runtime], *flags, *start, seconds, *names]

    return command


def plain(stacks):
    """With no files, packages or namespaces."""
    return bare(stacks, drop=r"(?<=;)Shapes[.$]|Shop\\")


SHAPES = {
    "java": {
        "methods": [
            r";JavaMain;(.*;)?main;.*;methods;repeat;\$Lambda\.run;lambda\$methods\$\d;"
            r"put\(int\);burn;", r";put\(String\[\]\);burn;"],
        "recursion": [r";recursion;repeat;[^;]*;[^;]*;(descend;){2001}burn;"],
        "unicode": [";unicode;repeat;[^;]*;größe_計算_𠀀;burn;"],
        "jni": [r";squeeze;(java.util.zip.Deflater[^;]*;)+Java_java_util_zip_\w+;"],
        "named":
        [r"^a name of more than fifteen bytes, без замка \(.*;java.lang.Thread.run;.*;burn;"], },
    "node": {
        "methods": [
            ";node::Start;.*;methods;repeat;<anonymous>;Cart.empty;Cart;burn;",
            ";<anonymous>;Cart.total;burn;", ";Anonymous.get size;burn;", ";Legacy.total;burn;"],
        "recursion": [";recursion;repeat;<anonymous>;(descend;){2001}burn;"],
        "unicode": [";unicode;repeat;größe_計算_𠀀;burn;"],
        "callback": [";callback;repeat;<anonymous>;sort;byValue;burn;"],
        "native": [r";squeeze;[^;]*\(node:zlib\);.*[dD]eflate"],
        "pattern": [r";match;(.*;)?\[regular expression\];"],
        "garbage": [";allocate;.*;v8::internal::Heap::CollectGarbage;"],
        "worker": [";start_thread;.*;inWorker;repeat;burn;"], },
    "php": {
        "methods": [
            r";\{main\};methods;repeat;[^;]*closure[^;]*;Cart::create;Cart::__construct;burn;",
            ";Cart::total;burn;", ";class@anonymous::size;burn;"],
        "recursion": [";recursion;repeat;[^;]*;(descend;){2001}burn;"],
        "unicode": [";unicode;repeat;größe_計算_𠀀;burn;"],
        "callback": [";callback;repeat;[^;]*;usort;byValue;burn;"],
        "generators": [";generators;repeat;[^;]*;passOn;relay;produce;burn;"],
        "fibers": [r"^[^;]*;(make_fcontext;|php[^;]*;)*inFiber;burn;"],
        "garbage": [";garbage;repeat;[^;]*;(.*;)?zend_gc_collect_cycles;"], }, }


def check_lines(sprof, runtime):
    source = (SCRIPTS / SOURCES[runtime]).read_text().splitlines()
    stacks = sprof.folded("--lines")
    three, one = (stacks.count(rf"inLines \({SOURCES[runtime]}:{number}\);[^;]*burn ")
                  for number, line in enumerate(source, 1) if re.search("// .* parts?$", line))
    assert three + one > 0.9 * stacks.count(r"inLines \(.*burn ") and three > 1.5 * one > 0


@pytest.mark.parametrize("runtime, program", ALL)
def test_each_version(sprof, shapes, runtime, program):
    lines = ["lines"] * 4  # enough samples to tell three parts from one
    done = sprof.record(*shapes(runtime, *SHAPES[runtime], *lines, program=program))
    assert ("DebugNonSafepoints" in done.stderr) == (runtime == "java")
    assert "--perf-" not in done.stderr
    stacks = plain(sprof.folded("--group-by", "thread", "--hide", KERNEL_FRAME))
    for patterns in SHAPES[runtime].values():
        for pattern in patterns:
            assert stacks.count(pattern) > 3, pattern
    assert stacks.share(r"\[truncated\]|\[unknown\]") < 0.02 and stacks.share(r"\[jit\]") < 0.03
    check_lines(sprof, runtime)


@own
def test_calls_and_lines(sprof, shapes, runtime):
    """Short enough for an emulated CPU."""
    stacks = plain(sprof.profile(*shapes(runtime, "lines", seconds=0.4)))
    assert stacks.count("^(_start|clone3?|thread_start);.*;lines;repeat;(.*;)?inLines;burn;") > 100
    assert stacks.share(BROKEN) < 0.05
    check_lines(sprof, runtime)


@pytest.mark.parametrize("runtime, flags", [
    ("java", ["-Xint"]),
    matrix("java", ["-XX:TieredStopAtLevel=1", "-XX:-UseCompressedOops"]),
    ("node", ["--max-lazy", "--no-opt", "--no-sparkplug"]),
    ("node", ["--always-sparkplug", "--no-opt"]),
    matrix("php",
           ["-dopcache.enable_cli=1", "-dopcache.jit_buffer_size=8M", "-dopcache.jit=function"]), ],
                         ids=["interpreted-java", "c1", "interpreted-node", "baseline", "php-jit"])
def test_each_tier(sprof, shapes, runtime, flags):
    stacks = plain(sprof.profile(*shapes(runtime, "unicode", *["lines"] * 3, seconds=0.15,
                                         flags=flags)))
    assert stacks.count(SHAPES[runtime]["unicode"][0]) > 50 and stacks.share(BROKEN) < 0.03
    check_lines(sprof, runtime)


@pytest.mark.parametrize("node", [pytest.param(path, id=path.parts[-3]) for path in others("node")
                                  if path.parts[-3] >= "node22"])
def test_maglev_has_lines_and_inlined_calls(sprof, shapes, node):
    stacks = plain(sprof.profile(*shapes("node", "lines", seconds=0.3, program=node,
                                         flags=["--maglev", "--no-turbofan"])))
    assert stacks.count(";repeat;inLines;burn;") > 0.8 * stacks.count(";lines;") > 100
    check_lines(sprof, "node")


def attach(sprof, command, *flags, warm_up=0.5, seconds=1.0):
    target = sprof.spawn_ready(*command)
    wait_for_cpu(target.pid, warm_up)
    recorder = sprof.attach(*flags, "-p", target.pid)
    wait_for_cpu(target.pid, seconds)
    recorder.send_signal(signal.SIGINT)
    sprof.finish(recorder)
    target.kill()
    target.wait()
    return plain(sprof.folded("--hide", KERNEL_FRAME))


EXACT = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"]


@pytest.mark.parametrize("sampler, runtime, flags", [
    ("perf", "java", EXACT), ("ptrace", "java", ["-XX:-Inline"]),
    ("ptrace", "node", []), ("perf", "node", ["--no-turbo-inlining"]), ("perf", "php", []),
    matrix("ptrace", "php", []),
], indirect=["sampler"], ids=["java", "java-calls", "node", "node-calls", "php", "php-ptrace"])
def test_the_known_split_attached_and_unprivileged(sprof, shapes, sampler, runtime, flags):
    """A crowded machine allows so few stops that chance can be 3 points; a bias stays."""
    command, known = shapes(runtime, "forever", flags=flags), pytest.approx([60, 30, 10], abs=3)
    counts = [0, 0, 0]
    for _ in range(5):
        stacks = attach(sprof.unprivileged(), command)
        assert stacks.share(BROKEN) < 0.02
        counts = [count + stacks.count(f";parts;{name};")
                  for count, name in zip(counts, ("heavy", "medium", "light"))]
        if [100 * count / sum(counts) for count in counts] == known:
            break
    assert [100 * count / sum(counts) for count in counts] == known


def test_java_says_when_inlined_leaves_are_approximate(sprof, shapes):
    command = shapes("java", "split", seconds=0.2)
    sprof.record(*command, flags=["--no-jit-flags"])
    assert "-XX:+DebugNonSafepoints" in sprof.run("report").stdout.split("\n\n")[0]
    sprof.record(*command)
    assert "approximate" not in sprof.run("report").stdout


TURMOIL = {
    "java": ["-XX:ReservedCodeCacheSize=4m", "-XX:+UseSerialGC", "-Xbatch", "-Xms16m"],
    "node": [
        "--expose-gc", "--stress-compaction", "--max-old-space-size=64",
        "--deopt-every-n-times=50000"],
    "php": [], }


@pytest.mark.parametrize("runtime, program", [
    each for each in ALL if each.id in [*RUNTIMES, "java8", "java25", "node24"]])
def test_code_that_is_replaced_or_moved_is_never_misnamed(sprof, shapes, runtime, program):
    names = ["churn"] if runtime == "php" else ["churn", "chains"]
    stacks = plain(sprof.cpu_profile(*shapes(runtime, *names, seconds=1, program=program,
                                             flags=TURMOIL[runtime])))
    if runtime == "php":
        stacks = sprof.folded()
    assert stacks.count("[Mm]ade_a.*under_a") > 10 and stacks.count("[Mm]ade_b.*under_b") > 10
    impossible = stacks.count("[Mm]ade_a.*(under|[Mm]ade)_b|[Mm]ade_b.*(under|[Mm]ade)_a")
    for stack, count in stacks.items():
        chain = re.findall(r";([ab]\d)(?=;)", stack)
        if chain and (";both;" not in stack
                      or chain != [f"{chain[0][0]}{i + 1}" for i in range(len(chain))]):
            impossible += count
    assert impossible <= 0.001 * stacks.count()
    # node has no stack to walk while it deoptimises.
    assert runtime == "node" or stacks.share(r"^\[truncated\]") < 0.02
    assert runtime == "php" or stacks.count(";both;[ab]1;[ab]2;") > 10


@own
def test_a_wait_has_its_script_frames(sprof, shapes, sampler, runtime):
    sprof.record(*shapes(runtime, "waits", seconds=0.5), flags=["--wall"])
    stacks = plain(sprof.folded())
    waiting = {
        "java": "^clone3?;.*;main;.*;waits;java.lang.Thread.sleep.*;JVM_Sleep", "node":
        "^_start;.*;waits;napping;.*FutexEmulation", "php": r"^_start;.*\{main\};waits;usleep;"}
    assert stacks.count(waiting[runtime] + r".*\[blocked\]") > 400


@own
def test_in_a_container_under_a_wrapper(sprof, shapes, runtime):
    require_root()
    stacks = plain(
        sprof.profile("unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-c",
                      '"$@"; true', "sh", *shapes(runtime, "unicode", seconds=0.15)))
    assert stacks.count(";unicode;repeat;.*größe_計算_𠀀;") > 50


@own
def test_the_views(sprof, shapes, runtime):
    sprof.record(*shapes(runtime, "lines", seconds=0.2))
    name = {
        "java": "Shapes.inLines", "node": "inLines (shapes.js)", "php":
        r"Shop\inLines (shapes.php)"}[runtime]
    assert sprof.folded().count(f";{re.escape(name)};") > 50
    assert re.search(r"\d%.*burn.*three parts", sprof.run("annotate", "inLines").stdout)
    assert sprof.folded("--frames", "script").count(r"(^|;)(__libc|(__)?clone3?\b|_start\b)") == 0
    assert sprof.folded("--frames", "native").count("inLines") == 0
    assert sprof.folded("--frames", "all").count(r"\[generated code\];|execute_ex;") > 50
    for option, file in ("--packed", "packed"), ("--pprof", "out.pb.gz"):
        sprof.run("convert", option, "-o", file)
        assert sprof.folded(file).count(f";{re.escape(name)};") == sprof.folded().count(
            f";{re.escape(name)};")
    shutil.copy(sprof.dir / "sprof.data", sprof.dir / "before.data")
    sprof.record(*shapes(runtime, "unicode", seconds=0.2))
    assert "größe_計算_𠀀" in sprof.run("diff", "before.data", "sprof.data", "--top", 0).stdout


def test_a_perf_maps_name_still_finds_the_function(sprof, shapes):
    sprof.record(*shapes("java", "methods"))
    callers = sprof.run("report", "--callers", "void Shapes.put(java.lang.String[])").stdout
    assert "put(String[])" in callers and "put(int)" not in callers
    assert sprof.folded("--focus", r"Shapes\.burn\(int\)").share("Shapes.burn") == 1
    command = shapes("node", "lines")
    sprof.record(*command)
    line = 1 + (SCRIPTS / "shapes.js").read_text().split("function burn")[0].count("\n")
    assert "inLines" in sprof.run("report", "--callers", f"JS:*burn {command[1]}:{line}:14").stdout
    assert sprof.folded("--focus", r"burn \S*/shapes\.js").share("burn") == 1


@pytest.mark.parametrize("java", [pytest.param(path, id=path.parts[-3]) for path in others("java")
                                  if path.parts[-3] in ("java21", "java25")])
def test_a_virtual_threads_missing_frames_are_marked(sprof, shapes, java):
    stacks = plain(sprof.profile(*shapes("java", "virtual", seconds=0.3, program=java)))
    marked = stacks.count(
        r"^clone3?;.*;jdk.internal.vm.Continuation.run;\[truncated\];(afterYield;)+burn;")
    whole = stacks.count(r"VirtualThread.run;.*;(afterYield;){401}burn;")
    assert marked > 20 and marked + whole > 0.98 * stacks.count(";burn;")
    # The innermost frame may itself be the last one that has come back from the heap.
    assert stacks.count(r"\[truncated\];(afterYield;)+$") > 20
    assert stacks.share(r"Continuation.run;afterYield;") < 0.005
    assert "virtual thread" in sprof.run("report").stdout


def test_node_gets_no_flags(sprof):
    require("node")
    assert sprof.record("node", "-p", "process.execArgv.length").stdout == "2\n"


def test_a_modules_url_becomes_its_path(sprof):
    require("node")
    (sprof.dir / "my module.mjs").write_text(
        "\ufeff// größe\r\nfunction spin() {\r\n"
        "  while (process.cpuUsage().user < 2e5);\r\n}\r\nspin();")
    sprof.record("node", "my module.mjs")
    assert sprof.folded("--lines").count(r"\(my module.mjs:5\);spin \(my module.mjs:3\)") > 50


def test_php_fpm(sprof):
    server = next(Path("/usr/sbin").glob("php-fpm*"), "php-fpm")
    require(server, "cgi-fcgi")
    user = sprof.unprivileged()
    script, socket = shutil.copy(SCRIPTS / "shapes.php", sprof.dir), sprof.dir / "socket"
    (sprof.dir / "fpm.conf").write_text(
        f"[global]\nerror_log = {sprof.dir}/log\n[pool]\nlisten = {socket}\n"
        "pm = static\npm.max_children = 2\npm.max_requests = 2\n")
    master = user.spawn(server, "--nodaemonize", "-y", "fpm.conf")
    wait_for(socket.exists, "php-fpm to listen")
    recorder = user.attach("-p", master.pid)
    for shape in 3 * ["unicode", "callback"]:
        sprof.shell(f"SCRIPT_FILENAME={script} QUERY_STRING='seconds=0.06&shape={shape}' "
                    f"REQUEST_METHOD=GET cgi-fcgi -bind -connect {socket} </dev/null")
    recorder.send_signal(signal.SIGINT)
    sprof.finish(recorder)
    stacks = plain(user.folded("--hide", KERNEL_FRAME))
    assert all(stacks.count(SHAPES["php"][shape][0]) > 100 for shape in ("unicode", "callback"))


@pytest.mark.parametrize("command, line", [
    (["perl", "-e", "1 while (times)[0] < 0.1"
      ], "Perl in .* cannot read its frames; Devel::NYTProf"),
    matrix(["lua5.4", "-e", "while os.clock() < 0.1 do end"],
           "Lua in .* cannot read its frames; .*sethook"),
    matrix(["erl", "-noshell", "-eval", "lists:sort(lists:seq(1, 300000)), halt()."],
           r"The BEAM in .*\+JPperf true"), ], ids=["perl", "lua", "beam"])
def test_a_runtime_that_cannot_be_read_gets_one_line(sprof, command, line):
    require(command[0])
    assert len(re.findall(line, sprof.record(*command).stderr)) == 1
    assert len(re.findall(line, sprof.run("report").stdout)) == 1


def test_an_unknown_java_is_named_by_its_perf_map(sprof, shapes):
    """It is this one, with another version in its library."""
    home = Path(OWN["java"]).resolve().parents[1]
    sprof.shell(f"cp -rs {home} jdk && cp --remove-destination {home}/bin/java jdk/bin && "
                f"cp --remove-destination {home}/lib/libjli.so jdk/lib")
    library = sprof.dir / "jdk/lib/server/libjvm.so"
    image = re.sub(rb" JRE \(\d\d", b" JRE (99", library.read_bytes())
    library.unlink()
    library.write_bytes(image)
    done = sprof.record(*shapes("java", "split", seconds=0.3, program=sprof.dir / "jdk/bin/java"))
    assert done.stderr.count("Java 99 in") == 1 and "-XX:+DumpPerfMapAtExit" in done.stderr
    stacks = sprof.folded()
    assert stacks.count(r"int Shapes\.\w+\(int\)") > 50 and stacks.count("generated code") == 0


@pytest.mark.parametrize("node",
                         [pytest.param(path, id="node25") for path in others("unknown", "node")])
def test_an_unknown_node_is_named_by_its_perf_map(sprof, shapes, node):
    done = sprof.record(*shapes("node", "unicode", seconds=0.2, program=node))
    assert len(re.findall(r"V8 14\.\d+ in .* does not know this version", done.stderr)) == 1
    assert sprof.folded().count(r"JS:\S*repeat \S*shapes\.js:") > 50


@pytest.mark.matrix
@pytest.mark.parametrize("runtime, program", [
    each for each in ALL if each.values[0] != "java" and each.id not in RUNTIMES])
def test_the_layouts_are_what_the_generators_measure(sprof, runtime, program):
    layouts, name = TESTS.parent / "record/runtime/layouts", {"node": "v8", "php": "php"}[runtime]
    table = shutil.copy(layouts / f"{name}.inc", sprof.dir)
    subject = program if runtime == "node" else next(program.parents[1].rglob("Zend")).parent
    sprof.shell(f"python3 -B {layouts}/measure_{name}.py {subject} {table}")
    sprof.shell(f"diff {layouts}/{name}.inc {table} >&2")
