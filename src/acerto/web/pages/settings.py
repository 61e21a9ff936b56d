"""A suite's settings: repeats, rules for every test, its name, and deleting it."""

from typing import Any

from aiohttp import web

from acerto.model.errors import UsageError
from acerto.model.message import say
from acerto.model.values import Json
from acerto.suite.editing import cases as editing
from acerto.suite.editing.cases import REMOVE
from acerto.suite.formats.yaml import KeyPath
from acerto.suite.suite import Suite
from acerto.web.agent.renaming import delete_suite, rename_suite
from acerto.web.cases.form import rules_in_expect, with_checks
from acerto.web.cases.rule_rows import rows_of, rules_in
from acerto.web.errors import Conflict, Unprocessable
from acerto.web.http.error_handler import status_of
from acerto.web.http.request import RequestContext, threaded
from acerto.web.http.section import Section, Tab
from acerto.web.views.world_rows import posted_rules
from acerto.web.workspace import undo as undoing
from acerto.web.workspace.saving import revision_of, save

routes = web.RouteTableDef()
_MOST_REPEATS = 100


def _revision(suite: Suite) -> str:
    return revision_of([suite.settings.repeat, rules_in_expect(suite.settings.expect)])


def _page(x: RequestContext, error: UsageError | None = None) -> web.Response:
    suite, typed = x.suite, "repeat" in x.form
    shown: dict[str, Any] = {
        "revision": x.form["revision"]
        if "revision" in x.form and not isinstance(error, Conflict)
        else _revision(suite),
        "repeat": x.form.get("repeat", suite.settings.repeat),
        "most": max(_MOST_REPEATS, suite.settings.repeat),
        "rules": posted_rules(x.form) if typed else rows_of(rules_in_expect(suite.settings.expect)),
        "tools": list(suite.world.tools) if suite.world else [],
        "name": x.form.get("name", suite.name),
        "problem": error and error.message,
        "unsaved": typed,
    }
    return x.page(
        "settings.html", status_of(error)[0] if error else 200, entry=x.entry, tab="settings", suite=suite, **shown
    )


@routes.get("/suites/{suite}/settings")
@threaded
def settings(x: RequestContext) -> web.Response:
    return _page(x)


def _changed_keys(x: RequestContext, suite: Suite) -> dict[KeyPath, Json]:
    if x.form.get("revision") != _revision(suite):
        raise Conflict(
            say("Someone else changed these settings after you opened them. Save again to put yours over them.")
        )
    keys: dict[KeyPath, Json] = {}
    repeat = x.form.get("repeat", "").strip()
    if repeat != str(suite.settings.repeat):
        if repeat not in map(str, range(1, _MOST_REPEATS + 1)):
            raise Unprocessable(say("Repeats is a whole number from 1 to {n}.", n=_MOST_REPEATS))
        keys["repeat",] = REMOVE if repeat == "1" else int(repeat)
    saved = rules_in_expect(suite.settings.expect)
    rules = rules_in(posted_rules(x.form), suite, saved)
    if rules != saved:
        keys["expect",] = with_checks(suite.settings.expect, {"requires": rules})
    return keys


@routes.post("/suites/{suite}/settings")
@threaded
def save_settings(x: RequestContext) -> web.Response:
    try:
        with x.entry.editing:
            digest = editing.file_digest(x.entry.path)
            save(x.folder, x.entry.path, [editing.set_keys(x.entry.path, _changed_keys(x, x.suite), digest)])
    except UsageError as error:
        return _page(x, error)
    return x.redirect(f"{x.entry.url}/settings", say("Saved."))


@routes.post("/suites/{suite}/rename")
@threaded
def rename(x: RequestContext) -> web.Response:
    try:
        rename_suite(x.entry, x.form.get("name", ""))
    except UsageError as error:
        return _page(x, error)
    return x.redirect(f"{x.entry.url}/settings", say("Renamed. Its results came along."))


@routes.post("/suites/{suite}/delete")
@threaded
def delete(x: RequestContext) -> web.Response:
    edits = delete_suite(x.entry)
    return x.redirect("/", say("{name} was deleted.", name=x.entry.name), undoing.undo_address(x.entry, edits, ""))


@routes.post("/undo/{key}")
@threaded
def undo(x: RequestContext) -> web.Response:
    return x.redirect(undoing.undo(x.folder, x.part("key")), say("Undone."))


SECTION = Section(routes, tabs=(Tab("settings", say("Settings")),))
