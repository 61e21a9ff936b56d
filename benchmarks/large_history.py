"""`python -m benchmarks.large_history`: how long reading takes once a store holds a million trials.

Two versions of a recorded agent really run. Their runs are then copied, row by row, until the store is full.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from statistics import median
from urllib.request import urlopen

import click
from benchmarks.speed.measuring import medians, run_process
from msgspec.structs import replace

from acerto.model.clock import now
from acerto.store.store import open_store

ACERTO = [sys.executable, "-m", "acerto"]
SUITE, REPEAT = "orders", 5


def run_two_versions(folder: Path, cases: int) -> None:
    answers = ["approved", "held"]
    rows = (f"o{n},Order {n},approved,{answers[n % 10 == 4]},{answers[n % 20 == 4]}" for n in range(cases))
    (folder / "cases.csv").write_text("\n".join(["id,input,expected,old,new", *rows]) + "\n")
    for column in ("old", "new"):
        suite = {"suite": SUITE, "agent": {"recorded": column}, "cases": "cases.csv", "repeat": REPEAT}
        (folder / "suite.yaml").write_text(json.dumps(suite))
        subprocess.run([*ACERTO, "run", "suite.yaml"], cwd=folder, check=True, capture_output=True)


def copy_runs(folder: Path, trials: int) -> int:
    """Gives how many trials the store then holds."""
    with open_store(folder, folder / ".acerto") as store:
        originals = store.runs.latest(SUITE)[::-1]
        cases = store.runs.cases(originals[0].id)
        for number in range(2, trials // (len(cases) * REPEAT)):
            original = originals[number % 2]
            id, started = f"copy-{number:06}", now(timedelta(seconds=-number))
            report = replace(original.report, run=id, started=started)
            store.runs.begin(replace(original, id=id, started=started, report=report), cases)
            for sql in (
                "INSERT INTO trials SELECT ?, position, repeat, attempt, marks, body FROM trials WHERE run = ?",
                "INSERT INTO outcomes SELECT ?, position, id, status, change, body FROM outcomes WHERE run = ?",
            ):
                store.database.execute(sql, [id, original.id])
        return store.database.execute("SELECT count(*) FROM trials")[0][0]


def time_commands(folder: Path, runs: int) -> Iterator[tuple[str, float]]:
    for words in (
        ["--version"],
        ["runs", "suite.yaml"],
        ["compare", "suite.yaml", "previous", "latest"],
        ["show", "suite.yaml"],
    ):
        taken = [run_process([*ACERTO, *words], folder, folder, 600) for _ in range(runs)]
        if taken[0][2] != 0:
            raise SystemExit(taken[0][1])
        yield f"`acerto {words[0]}`", medians([measure for measure, *_ in taken]).seconds


def time_pages(folder: Path, runs: int) -> Iterator[tuple[str, float]]:
    with open_store(folder, folder / ".acerto") as store:
        new, old = (run.id for run in store.runs.latest(SUITE, 2))
    pages = {
        "all suites": "/",
        "a suite's tests": f"/suites/{SUITE}",
        "history": f"/suites/{SUITE}/history",
        "a run": f"/suites/{SUITE}/runs/{new}",
        "one result": f"/suites/{SUITE}/runs/{new}/cases/4",
        "two runs compared": f"/suites/{SUITE}/compare?run={old}&run={new}",
    }
    with subprocess.Popen([*ACERTO, "serve", "--port", "0"], cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[-1].rstrip("/")
            for name, path in pages.items():
                # The first request also reads the suite and compiles the page's template.
                yield f"page: {name}", median([seconds_to_get(url + path) for _ in range(runs + 1)][1:])
        finally:
            server.terminate()


def seconds_to_get(url: str) -> float:
    began = time.perf_counter()
    with urlopen(url) as response:
        response.read()
    return time.perf_counter() - began


@click.command(context_settings={"show_default": True})
@click.option("--trials", default=1_000_000, help="How many the full store holds.")
@click.option("--cases", "sizes", multiple=True, default=[200, 10_000], help="Cases in the suite. Repeatable.")
@click.option("--runs", default=3, type=click.IntRange(1), help="Timings of each reading.")
def main(trials: int, sizes: tuple[int, ...], runs: int) -> None:
    """Time commands and the workbench's pages on a store of two runs, and on a full one."""
    columns: dict[str, dict[str, float]] = {}
    for cases in sizes:
        with tempfile.TemporaryDirectory() as name:
            run_two_versions(folder := Path(name), cases)
            for wanted in (0, trials):
                held = copy_runs(folder, wanted)
                megabytes = (folder / ".acerto" / "store.db").stat().st_size / 2**20
                title = f"{held // (cases * REPEAT):,} runs of {cases:,} cases: {held:,} trials, {megabytes:,.0f} MB"
                columns[title] = dict([*time_commands(folder, runs), *time_pages(folder, runs)])
    click.echo(f"| milliseconds | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for reading in next(iter(columns.values())):
        click.echo(f"| {reading} | {' | '.join(f'{1000 * column[reading]:,.0f}' for column in columns.values())} |")


if __name__ == "__main__":
    main()
