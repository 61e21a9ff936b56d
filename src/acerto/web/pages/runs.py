"""Starting and cancelling a run, its results, and the detail of one test in it."""

from contextlib import suppress

from aiohttp import web

from acerto.model.case import Case
from acerto.model.errors import SuiteError
from acerto.model.message import say
from acerto.model.report import Cause
from acerto.model.trial import TrialKey
from acerto.report.story import telling_trial
from acerto.web.agent.edits import RESTORABLE
from acerto.web.cases import reviewing
from acerto.web.cases.form import read_draft
from acerto.web.http.request import RequestContext, threaded
from acerto.web.http.section import Section
from acerto.web.views import results
from acerto.web.views.case_list import back_to_list_if_refused
from acerto.web.workspace.scheduling import cancel_run, start_run
from acerto.web.workspace.status import SUPERSEDED, stale_reason

routes = web.RouteTableDef()
routes.get("/suites/{suite}/runs/{run}/report/{format}")(threaded(results.download))


@routes.post("/suites/{suite}/runs")
@threaded
@back_to_list_if_refused
def start(x: RequestContext) -> web.Response:
    start_run(x.entry, x.form.get("agent") or None, "resume" in x.form)
    return x.redirect(x.entry.url)


@routes.post("/suites/{suite}/cancel")
@threaded
def cancel(x: RequestContext) -> web.Response:
    cancel_run(x.entry)
    return x.redirect(x.entry.url)


def _case_today(x: RequestContext, id: str) -> Case | None:
    """The case as it is saved now, if the suite loads. Results stay readable while it doesn't."""
    with suppress(SuiteError):
        return next((case for case in x.suite.cases if case.id == id), None)
    return None


@routes.get("/suites/{suite}/runs/{run}")
@threaded
def whole_run(x: RequestContext) -> web.Response:
    run = results.run_named(x)
    report, page = results.paged_report(x, run)
    only, stale = x.query.get("only", ""), stale_reason(x.entry, run)
    namer = results.namer_of(x, run)

    def example_address(cause: Cause) -> str:
        key = TrialKey.parse(cause.example)
        return f"{x.entry.url}/runs/{run.id}/cases/{key.position}?repeat={key.repeat + 1}" if key else ""

    return x.page(
        "run.html",
        tab="history",
        run=run,
        report=results.with_titled_causes(x, namer.report(report)),
        name_of=namer.name,
        example_address=example_address,
        page=page,
        only=only,
        stale=stale,
        restorable=stale is SUPERSEDED and any(a.name == run.agent and a.kind in RESTORABLE for a in x.suite.agents),
        downloads=results.DOWNLOADS,
    )


@routes.get("/suites/{suite}/runs/{run}/cases/{position}")
@threaded
def detail(x: RequestContext) -> web.Response:
    run = results.run_named(x)
    outcome = results.case_named(x, run)
    trials = outcome.trials = list(outcome.trials)
    trial = trials[repeat - 1] if (repeat := x.number("repeat", 0, most=len(trials))) else telling_trial(outcome)
    case, stale = _case_today(x, outcome.id), stale_reason(x.entry, run, outcome)
    return x.page(
        "detail.html",
        tab="" if run.id == x.store.runs.latest(run.suite, 1)[0].id else "history",
        run=run,
        outcome=outcome,
        case=case,
        stale=stale,
        trials=trials,
        trial=trial,
        asked=read_draft({"expect": list(ran.expect) if (ran := x.store.runs.case(run.id, outcome.position)) else []}),
        judged=reviewing.agreements(x.entry, trial) if trial else {},
    )


@routes.post("/suites/{suite}/trials/{trial}/label")
@threaded
def label(x: RequestContext) -> web.Response:
    id, check = x.part("trial"), x.form.get("check", "")
    reviewing.give_label(
        x.entry, id, int(check) if check.isdecimal() and len(check) < 9 else -1, x.form.get("agree") == "yes"
    )
    key, _ = reviewing.find_trial(x.entry, id)
    page = f"{x.entry.url}/runs/{key.run}/cases/{key.position}?repeat={key.repeat + 1}"
    return x.redirect(page, say("Noted. Your answers measure how far the judge can be trusted."))


@routes.post("/suites/{suite}/trials/{trial}/promote")
@threaded
@back_to_list_if_refused
def promote(x: RequestContext) -> web.Response:
    id = x.part("trial")
    reviewing.make_regression(x.entry, id, x.translate(reviewing.why_kept(x.entry, id)))
    return x.redirect(x.entry.url, say("It is now a regression test."))


SECTION = Section(routes)
