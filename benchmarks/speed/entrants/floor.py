"""The floor: the calls and the comparison, with nothing kept."""

import asyncio
import csv
import sys
from pathlib import Path

import aiohttp


async def main(url: str, concurrency: int) -> None:
    with Path("cases.csv").open(newline="") as file:
        rows = iter(list(csv.DictReader(file)))
    passed = 0

    async def work() -> None:
        nonlocal passed
        for row in rows:
            async with session.post(url, json={"amount": row["amount"], "customer": row["customer"]}) as response:
                reply = await response.json()
            passed += reply["status"] == row["expected"]

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        await asyncio.gather(*(work() for _ in range(concurrency)))
    print(f"{passed} passed")


asyncio.run(main(sys.argv[1], int(sys.argv[2])))
