"""pydantic-evals: a Dataset with EqualsExpected, an async task, and no progress bar, printed table or Logfire."""

import asyncio
import csv
import sys
from pathlib import Path

import aiohttp
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import EqualsExpected


async def main(url: str, concurrency: int) -> None:
    with Path("cases.csv").open(newline="") as file:
        cases = [
            Case(name=row.pop("id"), expected_output=row.pop("expected"), inputs=row) for row in csv.DictReader(file)
        ]

    async def triage(order: dict[str, str]) -> str:
        async with session.post(url, json=order) as response:
            return (await response.json())["status"]

    dataset = Dataset(name="triage", cases=cases, evaluators=[EqualsExpected()])
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        report = await dataset.evaluate(triage, max_concurrency=concurrency, progress=False)
    print(f"{sum(case.assertions['EqualsExpected'].value for case in report.cases)} passed")


asyncio.run(main(sys.argv[1], int(sys.argv[2])))
