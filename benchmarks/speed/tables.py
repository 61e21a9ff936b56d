"""The results as Markdown: every measure, then each bar."""

from collections.abc import Iterator
from typing import TypeAlias

from benchmarks.speed.measuring import Measure
from benchmarks.speed.workloads import Workload

# By workload's name, then by tool's.
Results: TypeAlias = dict[str, dict[str, Measure]]

# The workload, the figure, what acerto's is divided by, and the bar.
BARS = [
    ("cold", "seconds", "best peer", 2 / 3),
    ("instant", "seconds", "best peer", 2 / 3),
    ("instant", "seconds", "promptfoo", 0.1),
    ("instant", "seconds", "Inspect", 0.1),
    ("waiting", "seconds", "floor", 1.25),
    ("large", "seconds", "best peer", 0.5),
    ("large", "megabytes", "best peer", 0.5),
    ("repeated", "seconds", "large", 11),
    ("repeated", "megabytes", "large", 2),
    ("world", "seconds", "large", 2),
]


def measures_table(workloads: list[Workload], results: Results) -> Iterator[str]:
    yield "| workload | tool | wall, s | CPU, s | peak MB | wall ÷ floor | runs |"
    yield "|---|---|--:|--:|--:|--:|--:|"
    for workload in workloads:
        floor = results[workload.name].get("floor")
        for index, (tool, m) in enumerate(results[workload.name].items()):
            over = "> " if m.cut_off else ""
            figures = [f"{m.seconds:.2f}", f"{m.cpu_seconds:.2f}", f"{m.megabytes:.0f}"]
            ratio = f"{over}{m.seconds / floor.seconds:.2f}" if floor else ""
            cells = ["" if index else workload.title, tool, *(over + figure for figure in figures), ratio, str(m.runs)]
            yield f"| {' | '.join(cells)} |"


def bars_table(workloads: list[Workload], results: Results) -> Iterator[str]:
    titles = {workload.name: workload.title for workload in workloads}
    yield "| workload | acerto's | divided by | ratio | bar | |"
    yield "|---|---|---|--:|--:|---|"
    for name, figure, against, bar in BARS:
        measures = results.get(name, {})
        peers = {tool: getattr(m, figure) for tool, m in measures.items() if tool not in ("acerto", "floor")}
        if against == "best peer" and peers:
            against = min(peers, key=peers.__getitem__)
        other = results[against]["acerto"] if against in results else measures.get(against)
        if not (measures and other):
            continue
        ratio = getattr(measures["acerto"], figure) / getattr(other, figure)
        # Against a tool that was cut off, the true ratio is smaller: that can show a bar held, never one missed.
        state = "held" if ratio <= bar else "not known" if other.cut_off else "**missed**"
        cells = [
            titles[name],
            "time" if figure == "seconds" else "memory",
            f"its own for {titles[against]}" if against in results else f"{against}'s",
            f"{'< ' * other.cut_off}{ratio:.2f}",
            f"{bar:.3g}",
            state,
        ]
        yield f"| {' | '.join(cells)} |"
