"""Stands in for Pyroscope: decodes each push with protoc, and enforces the documented limits."""
import ast
import collections
import gzip
import http.server
import re
import ssl
import subprocess
import threading
import time

from harness import TESTS


def decode(message, data):
    """Every field as a list. protoc refuses a string that is not UTF-8."""
    text = subprocess.run(
        ["protoc", f"--decode={message}", f"-I{TESTS / 'data'}", "pyroscope.proto"],
        input=data,
        capture_output=True,
        check=True,
    ).stdout.decode()
    path = [collections.defaultdict(list)]
    for line in map(str.strip, text.splitlines()):
        if line == "}":
            path.pop()
        elif line.endswith(" {"):
            path[-1][line[:-2]].append(collections.defaultdict(list))
            path.append(path[-1][line[:-2]][-1])
        else:
            key, value = line.split(": ", 1)
            path[-1][key].append(
                ast.literal_eval("b" + value) if value[0] == '"' else int(value, 0)
            )
    return path[0]


class Push:
    """One series of a request."""

    def __init__(self, headers, series):
        self.headers = headers
        pairs = [(pair["name"][0].decode(), pair["value"][0].decode()) for pair in series["labels"]]
        self.labels = dict(pairs)
        assert len(self.labels) == len(pairs) <= 30 and {"__name__", "service_name"} <= set(
            self.labels
        )
        assert all(re.fullmatch(r"[A-Za-z_][\w.]{0,1023}", name) and len(value.encode()) <= 2048
                   for name, value in pairs)
        sample, = series["samples"]
        self.id = sample["id"][0]
        raw = gzip.decompress(sample["raw_profile"][0])
        self.size = len(raw)
        profile = decode("Profile", raw)
        strings = self.strings = [text.decode() for text in profile["string_table"]]
        self.types = [strings[each["type"][0]] for each in profile["sample_type"]]
        self.period_type = strings[profile["period_type"][0]["type"][0]]
        assert re.fullmatch(r"\w+", "".join(self.types), re.A)
        assert len(profile["sample"]) <= 16000
        self.start, self.duration = profile["time_nanos"][0], profile["duration_nanos"][0]
        assert -600 < time.time() - self.start / 1e9 < 3600
        names = {each["id"][0]: strings[each["name"][0]] for each in profile["function"]}
        frames = {each["id"][0]: [names[line["function_id"][0]] for line in each["line"]]
                  for each in profile["location"]}
        self.totals = {kind: sum(each["value"][i] for each in profile["sample"])
                       for i, kind in enumerate(self.types)}
        self.stacks = collections.Counter()
        for each in profile["sample"]:
            stack = [name for location in each["location_id"] for name in frames[location]]
            assert len(stack) <= 1000 and not each["label"]
            self.stacks[";".join(reversed(stack))] += each["value"][0]


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        server = self.server
        body = self.rfile.read(int(self.headers["Content-Length"]))
        server.attempts.append(time.monotonic())
        status, text, *headers = server.script.pop(0) if server.script else server.otherwise
        if status == "hang":
            server.closing.wait()
        if status in ("hang", "reset"):
            self.close_connection = True
            return
        try:
            assert self.path.endswith("/push.v1.PusherService/Push")
            assert self.headers["Content-Type"] == "application/proto"
            if status == 200:
                pushes = [Push(self.headers, series)
                          for series in decode("PushRequest", body)["series"]]
                assert sum(push.size for push in pushes) <= 2_000_000, "larger than the burst"
                server.pushes += pushes
        except (AssertionError, subprocess.CalledProcessError) as error:
            status, text = 400, repr(error)
        text = text.replace("CREDENTIAL", self.headers.get("Authorization", "")).encode()
        self.send_response(status)
        for header in [("Content-Length", len(text)), *headers]:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, *arguments):
        pass


class Pyroscope(http.server.ThreadingHTTPServer):
    """`script` holds the next replies: a status or "hang" or "reset", a text, and headers."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.server_bind()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script, self.otherwise = [], (200, "")
        self.pushes, self.attempts = [], []
        self.closing = threading.Event()

    def start(self, certificate=None):
        """Until now, connections are refused."""
        self.server_activate()
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
            self.url = self.url.replace("http", "https")
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        self.timeout = 0.05
        while not self.closing.is_set():
            self.handle_request()
        self.server_close()

    def stacks(self, **labels):
        """Of the series that have these labels."""
        assert len({push.id for push in self.pushes}) == len(self.pushes) == len(
            {(push.start, *push.labels.items()) for push in self.pushes})
        return sum((push.stacks for push in self.pushes if labels.items() <= push.labels.items()),
                   collections.Counter())


def counts(said):
    """From the agent's last line: samples taken, pushed, refused and dropped."""
    found = re.search(
        r"took ([\d,]+) samples.*pushed ([\d,]+), ([\d,]+) refused, ([\d,]+) dropped", said
    )
    return [int(number.replace(",", "")) for number in found.groups()]
