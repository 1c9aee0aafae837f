"""embrace.py [IDLERS]: two threads take two locks in opposite orders, while others wait alike."""
import sys
import threading

left, right = threading.Lock(), threading.Lock()
seated = threading.Barrier(3)


def deposit(amount, owner, *notes, urgent=True):
    rate, debt, huge, nobody = 2.0, -2**40, 10**30, None  # noqa: F841
    essay, hostile = "x" * 1000, 'é\x1b[2J"'  # noqa: F841
    with left:
        seated.wait()
        right.acquire(any(owner for _ in "."))  # wants the right one


def withdraw():
    with right:
        seated.wait()
        left.acquire()  # wants the left one


threading.Thread(target=deposit, args=[250, "Ada"], name="depositor").start()
threading.Thread(target=withdraw, name="withdrawer").start()
for _ in range(int(sys.argv[1]) if sys.argv[1:] else 0):
    threading.Thread(target=threading.Event().wait).start()
seated.wait()
print("ready", flush=True)
