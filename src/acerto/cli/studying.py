"""What `explore` and `audit` share in a terminal: progress, Ctrl-C as a clean stop, and their reports."""

import asyncio
import sys
import time
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

import click

from acerto.cli.outputs import Outputs
from acerto.cli.process import on_interrupt
from acerto.model.codec import encode_for_readers
from acerto.model.errors import UsageError
from acerto.model.message import plural, say
from acerto.report.screen import Screen, is_terminal
from acerto.runner.events import StopSignal
from acerto.studies.budgeted_runner import Watcher
from acerto.studies.estimate import Forecast

T = TypeVar("T")


def study_in_terminal(study: Callable[[StopSignal, Watcher], Coroutine[Any, Any, T]]) -> T:
    stop_signal, live, shown_at = StopSignal(), is_terminal(sys.stderr), time.monotonic()

    def show(trials: int) -> None:
        nonlocal shown_at
        if time.monotonic() - shown_at >= (0.1 if live else 10):
            shown_at = time.monotonic()
            print(
                plural(trials, "1 trial so far", "{n} trials so far"),
                end="\r" if live else "\n",
                file=sys.stderr,
                flush=True,
            )

    try:
        with on_interrupt(lambda: stop_signal.stop(say("It was stopped before the end."))):
            return asyncio.run(study(stop_signal, show))
    finally:
        if live:
            print("\x1b[K", end="", file=sys.stderr, flush=True)


def agrees_to_writes(forecast: Forecast, screen: Screen, yes: bool) -> bool:
    """Say how many real writes a study may make, if any, and ask on the terminal."""
    if not forecast.real_writes:
        return False
    screen.line((forecast.real_writes, "yellow"), hang=0)
    if yes or not sys.stdin.isatty():
        return yes
    if not click.confirm("Make them?", err=True):
        raise UsageError(say("Nothing was run."))
    return True


def write_json(outputs: Outputs, result: object) -> None:
    outputs.write("json", lambda out: out.write(encode_for_readers(result) + b"\n"))


def write_study(outputs: Outputs, name: str, result: object) -> None:
    write_json(outputs, result)
    if "html" in outputs.paths:
        from acerto.report import study_words
        from acerto.report.pages import write_page

        outputs.write("html", lambda out: write_page("study.html", out, name=name, result=result, words=study_words))


def print_written(outputs: Outputs) -> None:
    if written := [path for path in outputs.paths.values() if path != "-"]:
        outputs.screen.line(("  wrote    ", "dim"), ", ".join(written))
