"""service.py MS: handles requests for MS of CPU time in each 100 ms. With 0, it seldom wakes."""
import json
import re
import sys
import time


def render(order):
    return json.dumps({key: sorted(map(str, value)) for key, value in order.items()}, indent=1)


def handle(number):
    page = render({f"item{i}": range(number % 7 + i) for i in range(10)})
    return len(re.findall(r"\d+", page)) + len(json.loads(page))


def serve(seconds):
    interval = 0.1 if seconds else 5
    while True:
        end, number = time.thread_time() + seconds, 0
        while time.thread_time() < end:
            number += handle(number)
        time.sleep(interval - time.monotonic() % interval)


serve(int(sys.argv[1]) / 1000)
