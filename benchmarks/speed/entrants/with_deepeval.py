"""DeepEval: the replies are fetched first, as it expects, then graded by ExactMatchMetric with no display or cache."""

import asyncio
import csv
import sys
from pathlib import Path

import aiohttp
from deepeval import evaluate
from deepeval.evaluate import AsyncConfig, CacheConfig, DisplayConfig
from deepeval.metrics import ExactMatchMetric
from deepeval.test_case import LLMTestCase


async def fetch(url: str, concurrency: int) -> list[LLMTestCase]:
    with Path("cases.csv").open(newline="") as file:
        rows = iter(list(csv.DictReader(file)))
    cases = []

    async def work() -> None:
        for row in rows:
            async with session.post(url, json={"amount": row["amount"], "customer": row["customer"]}) as response:
                status = (await response.json())["status"]
            cases.append(LLMTestCase(input=row["amount"], actual_output=status, expected_output=row["expected"]))

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        await asyncio.gather(*(work() for _ in range(concurrency)))
    return cases


result = evaluate(
    asyncio.run(fetch(sys.argv[1], int(sys.argv[2]))),
    [ExactMatchMetric()],
    async_config=AsyncConfig(max_concurrent=int(sys.argv[2])),
    display_config=DisplayConfig(show_indicator=False, print_results=False, inspect_after_run=False),
    cache_config=CacheConfig(write_cache=False),
)
print(f"\n{sum(case.success for case in result.test_results)} passed")
