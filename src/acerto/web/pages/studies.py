"""The pages for `explore` and `audit`: start one, watch it, read it, and keep what it found."""

from functools import partial

from aiohttp import web

from acerto.model.message import say
from acerto.report import study_words
from acerto.runner.options import read_options
from acerto.runner.results.limits import claim_run
from acerto.studies.audit.engine import audit, cases_to_audit
from acerto.studies.audit.results import Audit, Fix
from acerto.studies.explore.engine import EXTRAS, explore, plan_exploration, take_reach
from acerto.studies.explore.results import Exploration
from acerto.studies.explore.saving import regressions_added
from acerto.studies.fingerprint import is_outdated
from acerto.studies.latest import latest
from acerto.studies.real_writes import refuse_real_writes
from acerto.studies.suggest import checks_added
from acerto.suite.editing.cases import as_written
from acerto.web.cases.edits import add_written
from acerto.web.cases.rewording import CaseNamer
from acerto.web.errors import Busy, NotFound, Unprocessable
from acerto.web.http.request import RequestContext, threaded
from acerto.web.http.section import Section, Tab
from acerto.web.workspace.jobs import Study, StudyJob
from acerto.web.workspace.saving import revision_of, save

routes = web.RouteTableDef()

_PAGE = "/suites/{suite}/{study:explore|audit}"


def _address(x: RequestContext, name: str | None = None) -> str:
    return f"{x.entry.url}/{name or x.request.match_info['study']}"


def _copy_id(fix: Fix) -> str:
    """The id of the test that holds a fix for a table's row, which has no place for a check."""
    return f"test-{revision_of([fix.case, fix.check])[:8]}"


@routes.get(_PAGE)
@threaded
def page(x: RequestContext) -> web.Response:
    name, job, suite = x.request.match_info["study"], x.entry.study, x.suite
    running = job if job and job.running and job.name == name else None
    if x.from_htmx and "progress" in x.query:
        return x.page("study_progress.html", job=running) if running else x.redirect(_address(x))
    result = latest(x.store, Exploration, suite.name) if name == "explore" else latest(x.store, Audit, suite.name)
    fixes = [s.fix for s in result.survivors if s.fix] if isinstance(result, Audit) else []
    checks = {case.id: case.expect for case in suite.cases}
    return x.page(
        "study_page.html",
        tab="explore",
        name=name,
        job=running,
        failure=job.failure.message if job and job.name == name and job.failure else None,
        result=result,
        outdated=result is not None and is_outdated(result, suite),
        words=study_words,
        plain=CaseNamer.of(suite.cases),
        only_variations=not suite.world,
        agents=[agent.name for agent in suite.agents if agent.name],
        case_ids=checks.keys(),
        applied=[fix for fix in fixes if fix.check in (*checks.get(fix.case, ()), *checks.get(_copy_id(fix), ()))],
    )


def _number(x: RequestContext, field: str) -> float | None:
    try:
        return float(text.replace(",", ".")) if (text := x.form.get(field, "").strip()) else None
    except ValueError:
        raise Unprocessable(say("A limit is a number, or is left empty.")) from None


@routes.post(_PAGE)
@threaded
def start(x: RequestContext) -> web.Response:
    name, entry, budget = x.request.match_info["study"], x.entry, _number(x, "budget")
    options = read_options({"agent": x.form.get("agent") or None, "max_cost": _number(x, "max_cost")})
    also = [name for name in EXTRAS if f"also-{name}" in x.form]
    budget = int(budget) if budget and budget.is_integer() else budget
    reach = take_reach({"budget": budget, "vary": "vary" in x.form, "also": also})
    with entry.starting:
        if entry.running or (entry.study and entry.study.running):
            raise Busy(say("This suite is busy. Wait for its run, exploration or audit to end."))
        suite, store = entry.fresh_suite(), entry.store
        refuse_real_writes(suite, options)
        study: Study
        if name == "explore":
            plan_exploration(suite, store, options, reach)
            study = partial(explore, suite, store, options, reach)
        else:
            cases_to_audit(suite, store, options)
            study = partial(audit, suite, store, options)
        claim_run(store, suite)
        if suite.world and suite.world.one_at_a_time:
            entry.close_chats()
        entry.study = StudyJob(name, suite, store, study)
    return x.redirect(_address(x))


@routes.post(_PAGE + "/stop")
@threaded
def stop(x: RequestContext) -> web.Response:
    if x.entry.study:
        x.entry.study.stop()
    return x.redirect(_address(x))


@routes.post("/suites/{suite}/explore/keep")
@threaded
def keep_finding(x: RequestContext) -> web.Response:
    with x.entry.editing:
        result = latest(x.store, Exploration, x.suite.name)
        found = (case for each in (result.with_earlier() if result else ()) for case in each.regressions(x.translate))
        chosen = [case for case in found if case["id"] == x.form.get("id")][:1]
        if not chosen:
            raise NotFound(say("That is not in the latest result. Load the page again."))
        save(x.folder, x.entry.path, [regressions_added(x.suite, x.entry.path, chosen)[0]])
    return x.redirect(
        _address(x, "explore"),
        say("Added the regression test {id}.", id=CaseNamer.of(x.suite.cases).name(chosen[0]["id"])),
    )


@routes.post("/suites/{suite}/audit/fix")
@threaded
def apply_fix(x: RequestContext) -> web.Response:
    with x.entry.editing:
        result = latest(x.store, Audit, x.suite.name)
        fix = next((s.fix for s in (result.survivors if result else []) if s.name == x.form.get("name")), None)
        case = next((case for case in x.suite.cases if fix and case.id == fix.case), None)
        if not fix or not case:
            raise NotFound(say("That is not in the latest result. Load the page again."))
        if case.row is not None:
            if all(other.id != _copy_id(fix) for other in x.suite.cases):
                copy = as_written(case) | {"id": _copy_id(fix)}
                add_written(x.entry, [copy | {"expect": [*copy.get("expect", ()), fix.check]}])
            return x.redirect(_address(x, "audit"), say("Added a copy of the test, with the check."))
        if fix.check not in case.expect:
            save(x.folder, x.entry.path, [checks_added(x.entry.path, case, [fix.check])])
    return x.redirect(_address(x, "audit"), say("Added the check to {case}.", case=CaseNamer.of([case]).name(case.id)))


SECTION = Section(routes, tabs=(Tab("explore", say("Explore")),))
