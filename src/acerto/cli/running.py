"""Running a suite from a terminal: with progress shown, and Ctrl-C as a clean stop."""

import asyncio

from acerto.cli.footprint import allow_connections
from acerto.cli.process import on_interrupt
from acerto.cli.progress import ProgressDisplay
from acerto.model.message import say
from acerto.model.report import Report
from acerto.run.events import Brake
from acerto.run.options import Options
from acerto.run.runner import run_suite
from acerto.store.store import Store
from acerto.suite.suite import Suite


def run_in_terminal(suite: Suite, store: Store, options: Options) -> Report:
    allow_connections(options.concurrency or suite.settings.concurrency)
    brake = Brake()
    reason = say("The run was interrupted. `--resume` finishes it.")
    with on_interrupt(lambda: brake.stop(reason)), ProgressDisplay() as display:
        return asyncio.run(run_suite(suite, store, options, display, brake))
