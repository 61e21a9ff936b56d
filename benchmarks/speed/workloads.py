"""The workloads, and the files that hold their cases. Every tenth case is made to fail."""

import csv
import json
from dataclasses import dataclass, replace
from pathlib import Path


@dataclass(frozen=True)
class Workload:
    name: str
    cases: int
    concurrency: int = 64
    milliseconds: int = 0
    repeat: int = 1
    in_world: bool = False

    @property
    def for_acerto_alone(self) -> bool:
        return self.in_world or self.repeat > 1

    @property
    def trials(self) -> int:
        return self.cases * self.repeat

    @property
    def passes(self) -> int:
        return sum(not _fails(number) for number in range(self.cases)) * self.repeat

    @property
    def title(self) -> str:
        if self.in_world:
            return f"{self.trials:,} trials in a world"
        if self.repeat > 1:
            return f"{self.trials:,} trials"
        return f"{self.cases:,} cases" + (f", {self.milliseconds} ms agent" if self.milliseconds else "")

    def shrunk(self, factor: int) -> "Workload":
        return replace(self, cases=max(5, self.cases // factor))


WORKLOADS = [
    Workload("cold", 5, concurrency=8),
    Workload("instant", 2000),
    Workload("waiting", 2000, concurrency=256, milliseconds=200),
    Workload("large", 20_000),
    Workload("repeated", 20_000, repeat=10),
    Workload("world", 2000, repeat=10, in_world=True),
]


def _fails(number: int) -> bool:
    return number % 10 == 4


def orders(count: int) -> list[dict[str, str]]:
    rows = []
    for number in range(count):
        amount = number * 7919 % 100_000 + 1
        expected = "rejected" if _fails(number) else "manual_review" if amount > 50_000 else "approved"
        rows.append({"id": f"o{number}", "amount": str(amount), "customer": f"Shop {number}", "expected": expected})
    return rows


def write_orders(folder: Path, count: int) -> None:
    with (folder / "cases.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, ["id", "amount", "customer", "expected"])
        writer.writeheader()
        writer.writerows(orders(count))


def write_listings(folder: Path, count: int) -> None:
    with (folder / "cases.jsonl").open("w") as file:
        for number in range(count):
            title = f"Mug {number}"
            case = {
                "id": f"l{number}",
                "input": {"title": title},
                "faults": [{"call": "create_listing", "fault": "lose_response"}],
                "expect": {"changes": [{"create": "listings", "with": {"title": "Cup" if _fails(number) else title}}]},
            }
            print(json.dumps(case), file=file)
