"""`acerto.run` and `acerto.arun`."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from acerto.model.message import say
from acerto.model.report import Report
from acerto.run.events import Brake
from acerto.run.opening import open_suite
from acerto.run.options import read_options
from acerto.run.reporting import detached
from acerto.run.runner import run_suite
from acerto.store.store import open_store
from acerto.suite.source import SuiteLike


async def _run(
    suite: SuiteLike, given: dict[str, Any], brake: Brake, guest_loop: asyncio.AbstractEventLoop | None
) -> Report:
    options, opened = read_options(given), open_suite(suite)
    with open_store(opened.folder, options.store) as store:
        return detached(await run_suite(opened, store, options, brake=brake, guest_loop=guest_loop))


def run(suite: SuiteLike, **options: Any) -> Report:
    """Run a suite, given as a path or a dict. Options are those of `acerto run`, such as `repeat=3`.

    Raises SuiteError for a bad suite and StoreError where results can't be saved. A failing run is no
    exception: read `report.verdict`.
    """
    brake = Brake()
    # A loop of its own in a thread of its own, so that it also works where one is running, as in a notebook.
    with ThreadPoolExecutor(1, "acerto-run") as pool:
        running = pool.submit(asyncio.run, _run(suite, options, brake, None))
        try:
            return running.result()
        finally:
            brake.stop(say("The run was interrupted. `--resume` finishes it."))


async def arun(suite: SuiteLike, **options: Any) -> Report:
    """As `run`. An async agent runs on the caller's loop, so it can use the caller's clients."""
    brake, home = Brake(), asyncio.get_running_loop()
    try:
        return await asyncio.to_thread(asyncio.run, _run(suite, options, brake, home))
    finally:
        brake.stop(say("The run was interrupted. `--resume` finishes it."))
