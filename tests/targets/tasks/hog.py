"""hog.py [uvloop]: one task keeps the loop from two others, until the program is killed."""
import asyncio
import sys


def crunch():
    print("ready", flush=True)
    while True:
        sum(range(1000))


async def hog():
    await asyncio.sleep(0.02)
    crunch()


async def handler():
    await asyncio.gather(asyncio.create_task(hog(), name="the hog"))


async def polite():
    while True:
        await asyncio.sleep(0)


async def ticker():
    while True:
        await asyncio.sleep(0.001)


async def main():
    kept = [asyncio.create_task(polite()), asyncio.create_task(ticker())]
    await asyncio.create_task(handler())
    return kept


if "uvloop" in sys.argv:
    import uvloop
    uvloop.install()
asyncio.run(main())
