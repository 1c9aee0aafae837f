"""A server whose handlers wait for 60, 30 and 10 ms. Prints its port."""
import asyncio
import socket
import sys

from aiohttp import web


async def sixty(request):
    await asyncio.sleep(0.06)
    return web.Response()


async def thirty(request):
    await asyncio.wait_for(asyncio.sleep(0.03), 100)
    return web.Response()


async def ten(request):
    await asyncio.gather(asyncio.sleep(0.01))
    return web.Response()


if "uvloop" in sys.argv:
    import uvloop
    uvloop.install()
application = web.Application()
application.add_routes([web.get(f"/{each.__name__}", each) for each in (sixty, thirty, ten)])
listener = socket.create_server(("127.0.0.1", 0))
web.run_app(application, sock=listener,
            print=lambda _: print(listener.getsockname()[1], flush=True))
