"""One thread keeps the interpreter's lock for 0.6 s of CPU time. Three want it now and then."""
import sys
import threading
import time

is_over = False


def crunch():
    goal = time.thread_time() + 0.6
    while time.thread_time() < goal:
        sum(range(100_000))


def serve():
    while not is_over:
        time.sleep(0.001)


# On a crowded machine the others are slow to take their turns, and so hold the lock too.
sys.setswitchinterval(0.1)
threads = [threading.Thread(target=serve) for _ in range(3)]
for thread in threads:
    thread.start()
crunch()
is_over = True
