"""`python -m benchmarks.placement`: what workers, a cluster and PostgreSQL gain or cost, against one process."""

import json
import sys
import tempfile
from pathlib import Path

import click
from benchmarks.speed.measuring import medians, run_process

AGENT = """
import time

def run(text):
    until = time.thread_time() + {seconds}
    while time.thread_time() < until:
        pass
    return text
"""
# Trials, and the seconds of CPU that the agent spends on each.
WORKLOADS = [(2000, 0.0), (400, 0.02)]


def seconds_for(trials: int, spent: float, options: list[str], runs: int) -> float:
    measures = []
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "agent.py").write_text(AGENT.format(seconds=spent))
            (folder / "cases.csv").write_text("input,expected\n" + "".join(f"t{n},t{n}\n" for n in range(trials)))
            suite = {"suite": folder.name, "agent": {"python": "agent.py:run"}, "cases": "cases.csv"}
            (folder / "suite.yaml").write_text(json.dumps(suite))
            command = [sys.executable, "-m", "acerto", "run", "suite.yaml", *options]
            measure, output, code = run_process(command, folder, folder, 600)
        if code != 0 or f"{trials} passed" not in output.replace(",", ""):
            raise SystemExit(output)
        measures.append(measure)
    return medians(measures).seconds


@click.command(context_settings={"show_default": True})
@click.option("--workers", default=2, help="Processes for `--workers`.")
@click.option("--cluster", metavar="ADDRESS", help="A Dask scheduler to time too.")
@click.option("--store", metavar="URL", help="A scratch PostgreSQL database to time too. The runs stay in it.")
@click.option("--runs", default=3, type=click.IntRange(1), help="Runs of each.")
def main(workers: int, cluster: str | None, store: str | None, runs: int) -> None:
    """Time a Python agent that does nothing, and one that needs the CPU, in each place."""
    places = {"one process": [], f"`--workers {workers}`": ["--workers", str(workers)]}
    places |= {"`--cluster`": ["--cluster", cluster]} if cluster else {}
    places |= {"one process, PostgreSQL": ["--store", store]} if store else {}
    titles = [f"{trials:,} trials of {1000 * spent:g} ms of CPU" for trials, spent in WORKLOADS]
    click.echo(f"| seconds | {' | '.join(titles)} |\n|---|{'--:|' * len(titles)}")
    for place, options in places.items():
        cells = [f"{seconds_for(trials, spent, options, runs):.1f}" for trials, spent in WORKLOADS]
        click.echo(f"| {place} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
