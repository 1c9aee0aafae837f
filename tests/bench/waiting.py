"""What --wall costs on a real server: Debian's PostgreSQL under pgbench, on loopback."""
import os
import socket
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from measure import RUNS, SPROF, measure, row

SECONDS = 10


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def bench_postgres():
    """The server refuses to run as root, so root runs it as nobody."""
    tools = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    if not tools:
        raise SystemExit("this benchmark needs Debian's postgresql")
    user = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] * (os.geteuid() == 0)
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        env = dict(os.environ, PGHOST="127.0.0.1", PGPORT=str(free_port()), PGUSER="bench",
                   PGDATABASE="postgres")

        def start(tool, *arguments):
            return subprocess.Popen([*user, tools / tool, *map(str, arguments)], cwd=folder,
                                    env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

        def cost():
            load = start("pgbench", "-c", 8, "-T", SECONDS + 2)
            time.sleep(1)
            usage = measure([SPROF, "record", "-q", "--wall", "-d", f"{SECONDS}s", "-p",
                             str(server.pid)])
            load.wait()
            return usage.own_cpu / SECONDS

        start("initdb", "-D", "data", "-U", "bench", "-A", "trust").wait()
        server = start("postgres", "-D", "data", "-k", folder, "-h", "127.0.0.1")
        try:
            while start("pg_isready").wait():
                if server.poll() is not None:
                    raise SystemExit("PostgreSQL did not start")
            start("pgbench", "-i", "-s", 2).wait()
            share = statistics.median(cost() for _ in range(RUNS))
        finally:
            server.terminate()
            server.wait()
    row("--wall on PostgreSQL with 8 clients: recorder's CPU", f"{share:.1%} of a core", "8%")
