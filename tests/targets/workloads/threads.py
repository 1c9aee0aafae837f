"""Several threads that parse, compress and sort, and so hand the interpreter's lock about."""
import json
import re
import threading
import time
import zlib


def work():
    data = [{"id": i, "name": f"item {i * 7919 % 10007}"} for i in range(2000)]
    while time.process_time() < 1.5:
        text = json.dumps(data)
        re.findall(r"\d+", text)
        zlib.compress(text.encode())
        sorted(json.loads(text), key=lambda item: item["name"])


threads = [threading.Thread(target=work) for _ in range(3)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
