"""In MB: churns through 200, leaks 30, and holds 50 more for a while. Most objects are small."""
import os
import sys

MB = 1_000_000
SMALL, LARGE = (size - sys.getsizeof(b"") for size in (400, 2400))
PLACES = list(range(50 * MB // 400))
LEAKS, ROUNDS = PLACES[:30 * MB // 400], PLACES[:200 * MB // 4000]
leaked, held = PLACES[:], PLACES[:]


def churn():
    for _ in ROUNDS:
        b"x" * SMALL and b"x" * SMALL and b"x" * SMALL and b"x" * SMALL and b"x" * LARGE


def leak():
    for place in LEAKS:
        leaked[place] = b"x" * SMALL


def hold():
    for place in PLACES:
        held[place] = b"x" * SMALL
    held.clear()


churn()
leak()
hold()
print("done", flush=True)
os._exit(3)
