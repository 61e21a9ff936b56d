"""`python -m benchmarks.speed`: run the workloads through every tool, and print the tables."""

import compileall
import importlib.util
import json
import os
import platform
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
from benchmarks.speed.measuring import Measure, measure, medians
from benchmarks.speed.tables import Results, bars_table, measures_table
from benchmarks.speed.tools import Acerto, Tool, floor, installed_peers
from benchmarks.speed.workloads import WORKLOADS, Workload

_OWN_CUT_OFF = 1800.0


def leave_the_network() -> None:
    """Some peers report on their use, so they run where there is only loopback."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        unshare = ["unshare", "--net", *([] if os.geteuid() == 0 else ["--map-root-user"])]
        os.execvp(
            "unshare",
            [*unshare, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", sys.executable, *sys.orig_argv[1:]],
        )


@contextmanager
def agent_server() -> Iterator[int]:
    script = Path(__file__).with_name("agent_server.py")
    with subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE) as server:
        try:
            yield int(server.stdout.readline())
        finally:
            server.kill()


def measure_all(
    workload: Workload, cut_offs: dict[Tool, float], port: int, home: Path, runs: int, patience: float
) -> dict[str, Measure]:
    """The tools take turns, so that a slow moment of the machine falls on them all."""
    taken: dict[Tool, list[Measure]] = {tool: [] for tool in cut_offs}
    for _ in range(runs):
        for tool, measures in taken.items():
            if sum(m.seconds for m in measures) < patience and not any(m.cut_off for m in measures):
                measures.append(measure(tool, workload, port, home, cut_offs[tool]))
                click.echo(f"{workload.title}: {tool.name} {measures[-1].seconds:.2f} s", err=True)
    return {tool.name: medians(measures) for tool, measures in taken.items()}


@click.command(context_settings={"show_default": True})
@click.option("--peers", type=click.Path(exists=True, path_type=Path), help="The folder that holds the other tools.")
@click.option("--node", default="node", help="The Node program, for promptfoo.")
@click.option("--only", multiple=True, type=click.Choice([w.name for w in WORKLOADS]), help="Only this workload.")
@click.option("--runs", default=5, type=click.IntRange(1), help="Runs of each tool on each workload.")
@click.option("--patience", default=60.0, help="No further run of a tool once it has had these seconds on a workload.")
@click.option("--cut-off", default=300.0, help="Seconds after which a peer is stopped.")
@click.option("--shrink", default=1, type=click.IntRange(1), help="Divide the number of cases, for a quick try.")
@click.option("--json", "json_path", type=click.Path(path_type=Path), help="Also write the medians here.")
def main(
    peers: Path | None,
    node: str,
    only: tuple[str, ...],
    runs: int,
    patience: float,
    cut_off: float,
    shrink: int,
    json_path: Path | None,
) -> None:
    """Time acerto beside a bare aiohttp loop and beside other evaluation tools."""
    if peers:
        leave_the_network()
    # An installed package has its bytecode; a checkout may not.
    compileall.compile_dir(Path(importlib.util.find_spec("acerto").origin).parent, quiet=2)
    acerto = Acerto()
    cut_offs = dict.fromkeys([floor(), acerto], _OWN_CUT_OFF)
    cut_offs |= dict.fromkeys(installed_peers(peers.absolute(), node) if peers else [], cut_off)
    workloads = [workload.shrunk(shrink) for workload in WORKLOADS if not only or workload.name in only]
    results: Results = {}
    with agent_server() as port, tempfile.TemporaryDirectory() as home:
        for tool, seconds in cut_offs.items():
            # Not timed: it fills the file cache, and lets a tool set up its home.
            measure(tool, WORKLOADS[0], port, Path(home), seconds)
        for workload in workloads:
            entered = {acerto: _OWN_CUT_OFF} if workload.for_acerto_alone else cut_offs
            results[workload.name] = measure_all(workload, entered, port, Path(home), runs, patience)
            if json_path:
                plain = {name: {tool: m._asdict() for tool, m in row.items()} for name, row in results.items()}
                json_path.write_text(json.dumps(plain, indent=1))
    versions = ", ".join(f"{'aiohttp' if t.name == 'floor' else t.name} {t.version}" for t in cut_offs)
    click.echo(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}; {versions}.\n")
    click.echo("\n".join([*measures_table(workloads, results), "", *bars_table(workloads, results)]))


if __name__ == "__main__":
    main()
