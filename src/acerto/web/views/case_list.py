"""What the list of tests shows, and the stream that tells a page when that has changed."""

import asyncio
from contextlib import suppress
from functools import wraps
from itertools import count
from typing import Any

from aiohttp import web
from yarl import URL

from acerto.model.codec import encode_for_readers
from acerto.model.errors import AcertoError
from acerto.model.values import Record
from acerto.web.agent.edits import better_version
from acerto.web.cases.generating import needs_description
from acerto.web.cases.identity import case_revision
from acerto.web.cases.labels import mentions
from acerto.web.cases.limits import limits_of
from acerto.web.cases.rewording import CaseNamer
from acerto.web.http.paging import Page
from acerto.web.http.request import Answer, RequestContext
from acerto.web.workspace.folder import ServedSuite
from acerto.web.workspace.saving import revision_of
from acerto.web.workspace.status import CaseRow, SuiteStatus, status_of_suite

_SECONDS_BETWEEN_LOOKS = 0.4
_LOOKS_BETWEEN_HEARTBEATS = 25


def live_state(entry: ServedSuite) -> Record:
    """A run's progress, and a stamp that changes whenever the list of tests would."""
    job, latest = entry.running, []
    with suppress(AcertoError):
        latest = [(run.id, run.state, run.seconds) for run in entry.store.runs.latest(entry.name, 1)]
    progress = {"run": job.run.id, "done": job.done, "total": job.total} if job and job.run else None
    return {"stamp": revision_of([entry.stamp(), progress, latest]), "running": progress}


def chosen_lines(x: RequestContext, suite_status: SuiteStatus) -> list[CaseRow]:
    only, words = x.query.get("only"), x.query.get("q", "").strip()
    lines = [line for line in suite_status.lines if not only or only in line.words]
    return [line for line in lines if mentions(line.case, words)] if words else lines


def board(x: RequestContext) -> dict[str, Any]:
    """The template variables for board.html."""
    x.entry.suite()
    # Taken before the reading, so that a change during it is not missed.
    stamp = live_state(x.entry)["stamp"]
    suite_status = status_of_suite(x.entry)
    suite, lines = suite_status.suite, chosen_lines(x, suite_status)
    page = Page(len(lines), x.number("page", 1))
    lines = lines[page.start : page.end]
    ran = [agent for agent in suite.agents if suite_status.run and agent.name == suite_status.run.agent]
    failure = x.entry.job and x.entry.job.failure
    return {
        "suite_status": suite_status,
        "stamp": stamp,
        "lines": lines,
        "page": page,
        "view": view_of(x),
        "revisions": {line.case.id: case_revision(line.case) for line in lines},
        "limits": limits_of(suite),
        "better": better_version(x.entry, ran[0]) if ran and suite_status.alerts else None,
        "needs_description": needs_description(suite),
        "failure": failure.message if failure else None,
        "chat_agent": ran[0].name or "" if ran else "",
        "plain": CaseNamer.of(suite_status.report.cases if suite_status.report else ()),
    }


def view_of(x: RequestContext) -> URL:
    """The list's address, with its filter, search and page."""
    kept = {name: x.query[name] for name in ("only", "q", "page") if x.query.get(name)}
    return URL(x.entry.url, encoded=True).with_query(kept)


def back_to_list_if_refused(action: Answer) -> Answer:
    """Decorate a button's handler so that its errors are shown on the list of tests."""

    @wraps(action)
    def act(x: RequestContext) -> web.Response:
        try:
            return action(x)
        except AcertoError as error:
            return x.redirect(str(view_of(x)), error.message, refused=True)

    return act


async def events(request: web.Request) -> web.StreamResponse:
    entry = await asyncio.to_thread(lambda: RequestContext(request).entry)
    stream = web.StreamResponse(headers={"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"})
    await stream.prepare(request)
    told = None
    with suppress(ConnectionError):
        await stream.write(b"retry: 1000\n\n")
        for look in count(1):
            if request.transport is None:
                break
            if (now := await asyncio.to_thread(live_state, entry)) != told:
                await stream.write(b"event: changed\ndata: " + encode_for_readers(told := now) + b"\n\n")
            elif look % _LOOKS_BETWEEN_HEARTBEATS == 0:
                await stream.write(b":\n\n")
            await asyncio.sleep(_SECONDS_BETWEEN_LOOKS)
    return stream
