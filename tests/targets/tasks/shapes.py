"""shapes.py [uvloop] [thread]: asyncio tasks that wait in every way, until the program is killed.
"""
import asyncio
import sys
import threading

LONG = 10_000


async def nap():
    await asyncio.sleep(LONG)


async def gathers():
    await asyncio.gather(nap(), nap(), nap())


async def awaits():
    await asyncio.create_task(gathers())


async def times_out():
    await asyncio.wait_for(asyncio.create_task(nap()), LONG)


async def waits():
    await asyncio.wait([asyncio.create_task(nap()) for _ in range(2)])


async def shields():
    await asyncio.shield(nap())


async def groups():
    async with asyncio.TaskGroup() as group:
        group.create_task(nap())
        group.create_task(nap())


async def items(queue):
    yield await queue.get()


async def iterates():
    async for _ in items(asyncio.Queue()):
        pass


async def alone():
    await asyncio.get_running_loop().create_future()


async def main():
    kept = [asyncio.create_task(each())
            for each in (awaits, times_out, waits, shields, iterates)]
    kept.append(asyncio.create_task(alone(), name="the loner"))
    if sys.version_info >= (3, 11):
        kept.append(asyncio.create_task(groups()))
    await asyncio.sleep(0.05)
    asyncio.get_running_loop().call_soon(lambda: print("ready", flush=True))
    await asyncio.Event().wait()


if "uvloop" in sys.argv:
    import uvloop
    uvloop.install()
if "thread" in sys.argv:
    threading.Thread(target=asyncio.run, args=[main()], name="looper").start()
else:
    asyncio.run(main())
