"""sleepers.py asyncio|gevent: prints how long some work takes while 10,000 tasks sleep and wake."""
import sys
import time

TASKS, ROUNDS = 10_000, 3000


def work():
    return sum(number * number for number in range(20_000))


def with_asyncio():
    import asyncio

    async def sleeper(number):
        while True:
            await asyncio.sleep(2 + number / TASKS)

    async def main():
        kept = [asyncio.create_task(sleeper(number)) for number in range(TASKS)]
        await asyncio.sleep(0)
        began = time.perf_counter()
        for _ in range(ROUNDS):
            work()
            await asyncio.sleep(0)
        print(time.perf_counter() - began)
        return kept

    asyncio.run(main())


def with_gevent():
    import gevent

    def sleeper(number):
        while True:
            gevent.sleep(2 + number / TASKS)

    for number in range(TASKS):
        gevent.spawn(sleeper, number)
    gevent.sleep(0.01)
    began = time.perf_counter()
    for _ in range(ROUNDS):
        work()
        gevent.sleep(0)
    print(time.perf_counter() - began)


globals()[f"with_{sys.argv[1]}"]()
