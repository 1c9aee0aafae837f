"""A gevent program: tasks born deep in calls that return, one in C, and a false thread."""
from gevent import monkey

monkey.patch_all()

import functools  # noqa: E402
import hashlib  # noqa: E402
import threading  # noqa: E402
import time  # noqa: E402

import gevent  # noqa: E402
from greenlet import getcurrent, greenlet  # noqa: E402


def burn():
    end = time.thread_time() + 0.02
    while time.thread_time() < end:
        for _ in range(5000):
            pass


def handler():
    for _ in range(5):
        gevent.sleep(0.001)
        sorted([1], key=lambda _: burn())


def in_thread():
    for _ in range(5):
        time.sleep(0.001)
        burn()


def birthplace(depth, action):
    return min([depth], key=lambda _: birthplace(depth - 1, action) if depth else action() or 0)


def ping(other):
    while True:
        other.switch()


def pong(home):
    while True:
        max([1], key=lambda _: home.switch() or 0)


def rally():
    players = [greenlet(functools.partial(play, getcurrent())) for play in (ping, pong)]
    for depth, player in enumerate(players):
        birthplace(3 * depth, player.switch)
    end = time.thread_time() + 0.2
    while time.thread_time() < end:
        for player in players * 100:
            player.switch()


def main():
    birthplace(5, lambda: gevent.sleep(0.001))  # starts the hub
    thread = threading.Thread(target=in_thread, name="a greenlet")
    thread.start()
    gevent.joinall([gevent.spawn(handler)])
    thread.join()
    birthplace(2, lambda: not greenlet(hashlib.pbkdf2_hmac).switch("sha1", b"", b"", 200000))
    rally()
    for _ in range(5):
        burn()


main()
