"""Two labelled tasks take turns with one that has no label."""
import asyncio
import sys
import time

import sprof


def for_ann():
    sum(range(20000))


def for_bob():
    sum(range(20000))


def for_nobody():
    sum(range(20000))


async def serve(work, tenant):
    with sprof.label(tenant=tenant):
        while time.process_time() < 0.9:
            work()
            await asyncio.sleep(0)


async def unlabelled():
    while time.process_time() < 0.9:
        for_nobody()
        await asyncio.sleep(0)


async def main():
    await asyncio.gather(unlabelled(), serve(for_ann, "ann"), serve(for_bob, "bob"))


def serve_greenlet(work, tenant):
    with sprof.label(tenant=tenant):
        while time.process_time() < 0.9:
            work()
            gevent.sleep(0)


if sys.argv[1] == "gevent":
    import gevent
    gevent.joinall([gevent.spawn(serve_greenlet, *each)
                    for each in [(for_nobody, None), (for_ann, "ann"), (for_bob, "bob")]])
else:
    if sys.argv[1] == "uvloop":
        import uvloop
        uvloop.install()
    asyncio.run(main())
