"""sizes.py tasks|objects COUNT: so many sleeping tasks for 3 s, or so many objects kept."""
import asyncio
import sys


async def sleep_together(count):
    await asyncio.gather(*(asyncio.sleep(3) for _ in range(count)))


if sys.argv[1] == "tasks":
    asyncio.run(sleep_together(int(sys.argv[2])))
else:
    kept = [{"number": str(number)} for number in range(int(sys.argv[2]))]
