"""A method, a generator, recursion, a callback from C and a named thread."""
import threading


class Counter:
    def add(self, rounds):
        total = 0
        for i in range(rounds):
            total += i * i
        return total


def numbers():
    for _ in range(20):
        yield Counter().add(30000)


def descend(depth):
    return descend(depth - 1) if depth else sum(numbers())


def work():
    sorted(range(20), key=lambda n: Counter().add(30000 + n))


descend(2)
thread = threading.Thread(target=work, name="worker")
thread.start()
thread.join()
