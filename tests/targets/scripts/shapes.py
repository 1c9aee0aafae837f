"""Burns CPU time in one shape of Python code after another. Usage: shapes.py SECONDS SHAPE..."""
import asyncio
import functools
import os
import sys
import threading
import time
import zlib

SECONDS = float(sys.argv[1])


def burn(seconds=SECONDS):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(3000):
            pass


class Parser:
    def __init__(self):
        burn(SECONDS / 2)

    @functools.lru_cache(None)
    def feed(self):
        def inner():
            burn()
        inner()


def methods():
    for _ in range(2):
        Parser()
    Parser.feed(None)


def lines():
    end = time.thread_time() + 2 * SECONDS
    while time.thread_time() < end:
        burn(0.003)  # three parts

        burn(0.001)  # one part


def produce():
    yield burn()


def relay():
    yield from produce()


async def fetch():
    await asyncio.sleep(0)
    burn()


async def serve():
    await fetch()


def generators():
    list(relay())
    asyncio.run(serve())


def descend(levels):
    return descend(levels - 1) if levels else burn()


def recursion():
    sys.setrecursionlimit(5000)
    descend(2000)


def größe_計算_𠀀():
    burn()


def unicode():
    größe_計算_𠀀()


def squeeze():
    data = str(list(range(30000))).encode()  # not getrandom, after which ptrace spares a thread
    end = time.thread_time() + SECONDS
    while time.thread_time() < end:
        zlib.compress(data)


def threads():
    both = [threading.Thread(target=burn, name="a name of more than fifteen bytes"),
            threading.Thread(target=squeeze, name="без замка")]
    vars(both[1])  # this one keeps its attributes in a dictionary
    for thread in both:
        thread.start()
    for thread in both:
        thread.join()


def in_child():
    burn()


def fork():
    if os.fork() == 0:
        in_child()
        os._exit(0)
    os.wait()


def churn():
    """Each function is freed before the next is made, which then takes its address."""
    for round in range(20):
        kind = "ab"[round % 2]
        names = {"callee": {"a": under_a, "b": under_b}[kind]}
        exec(compile(f"def made_{kind}(): callee()", f"made_{kind}.py", "exec"), names)
        names.pop(f"made_{kind}")()


def under_a():
    burn(SECONDS / 10)


def under_b():
    burn(SECONDS / 10)


def catches():
    try:
        yield
    except ValueError:
        burn()
        yield


def passes_on():
    yield from catches()


def throws():
    generator = passes_on()
    next(generator)
    generator.throw(ValueError())


def nap():
    """Prints how long it really took."""
    began = time.monotonic()
    time.sleep(0.3)
    print(time.monotonic() - began)


def forever():
    print("ready", flush=True)
    burn(1000)


for shape in sys.argv[2:]:
    globals()[shape]()
