"""Works in subinterpreters: from two threads, nested, side by side, and beside an idle one."""
import threading

PRELUDE = """
import sys, time

def burn():
    end = time.thread_time() + 0.08
    while time.thread_time() < end:
        for _ in range(5000):
            pass

if sys.version_info >= (3, 14):
    from concurrent.interpreters import Interpreter, create
    run = Interpreter.exec
elif sys.version_info >= (3, 13):
    from _interpreters import create, run_string as run
else:
    from _xxsubinterpreters import create, run_string as run
"""
TASK = """
def {0}():
    sorted([1], key=lambda _: burn())
{0}()
"""
NESTED = """
def in_outer():
    inner = create()
    run(inner, {0!r})
in_outer()
"""
names = {}
exec(PRELUDE, names)
burn, create, run = names["burn"], names["create"], names["run"]


def new_guest():
    guest = create()
    run(guest, PRELUDE)
    return guest


def enter(guest, name):
    run(guest, TASK.format(name))


def from_main(guest):
    enter(guest, "first")


def from_threads(guests):
    threads = [threading.Thread(target=enter, args=(guest, name), name=f"for {name}")
               for name, guest in guests.items()]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def nested(guest):
    run(guest, NESTED.format(PRELUDE + TASK.format("in_inner")))


def in_host():
    burn()


older, newer = new_guest(), new_guest()
from_main(older)
from_threads({"second": older, "third": newer})
in_host()
nested(newer)
