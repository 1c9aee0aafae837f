"""Allocates, waits in tasks and labels its work."""
import asyncio

import sprof


def compute(rounds):
    return sum(len(str(number)) for number in range(rounds))


async def handle(tenant, rounds):
    with sprof.label(tenant=tenant):
        kept = bytearray(20 * rounds)
        compute(rounds)
        await asyncio.sleep(0.1)
    return kept


async def main():
    return await asyncio.gather(handle("ann", 600_000), handle("bob", 300_000))


asyncio.run(main())
