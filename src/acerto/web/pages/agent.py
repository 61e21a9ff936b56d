"""The agent's editor."""

import json
from typing import Any

from aiohttp import web
from msgspec import to_builtins
from yarl import URL

from acerto.llm.catalogue import SUGGESTED_MODELS
from acerto.model.errors import AcertoError, UsageError
from acerto.model.message import say
from acerto.model.secrets import MASK
from acerto.runner.versions.identity import version_of
from acerto.suite.environment import Environment
from acerto.web.agent import edits as agent_edits
from acerto.web.agent.form import AgentForm, ModelDraft, ToolDraft, as_mapping
from acerto.web.agent.models import models_for
from acerto.web.agent.tools import tool_lines, toolless_notice
from acerto.web.errors import Conflict
from acerto.web.http.error_handler import status_of
from acerto.web.http.forms import check_names, columns, number_in, pair_rows, pairs_in, sample_in
from acerto.web.http.request import RequestContext, threaded, threaded_apart
from acerto.web.http.section import Section, Tab
from acerto.web.pages.webhook import posted_timeout, posted_webhook
from acerto.web.workspace.columns import comma_list
from acerto.web.workspace.saving import difference

routes = web.RouteTableDef()
_TOOL_FIELDS = ("tool_name", "tool_description", "tool_arguments", "tool_sample")


def _name(x: RequestContext) -> str | None:
    return x.query.get("agent") or None


def _editor(x: RequestContext, draft: AgentForm, status: int = 200, **values: Any) -> web.Response:
    suite = x.suite
    agent, saved = suite.agent(_name(x)), agent_edits.draft_of(x.entry, _name(x))
    rows = [
        (
            t.name,
            t.description,
            ", ".join(t.arguments),
            "" if t.sample is None else json.dumps(t.sample, ensure_ascii=False),
        )
        for t in draft.tools or ()
    ]
    editable = {tool.name for tool in saved.tools or ()}
    shown = {
        "action": URL(f"{x.entry.url}/agent", encoded=True).with_query({"agent": agent.name} if agent.name else {}),
        "version": version_of(suite, agent)[0].id,
        "previous": agent_edits.better_version(x.entry, agent),
        "program": suite.secrets.mask_json(agent.written.get(agent.kind)),
        "tool_rows": columns(x.form, *_TOOL_FIELDS) if x.form else rows,
        "other_tools": [tool for tool in tool_lines(suite) if tool.name not in editable],
        "toolless": toolless_notice(suite),
        "alert_below": x.form.get("alert_below", f"{round((draft.alert_below or 0) * 100, 8):.10g}"),
        "timeout": x.form.get("timeout", f"{saved.timeout:g}"),
        "problem": None,
        "theirs": None,
        "restored": None,
        "judge_written": as_mapping(suite.settings.judge, "model") if saved.judge else {},
    }
    return x.page("agent.html", status, tab="agent", suite=suite, agent=agent, draft=draft, **shown | values)


def _against(saved: AgentForm, draft: AgentForm) -> str:
    mine = to_builtins(draft)
    for model in filter(None, (mine, mine["judge"])):
        model["api_key"] = None
    if draft.webhook and saved.webhook:
        mine["webhook"]["headers"] = {
            n: v if v in (saved.webhook.headers or {}).values() else MASK
            for n, v in (draft.webhook.headers or {}).items()
        }
    return difference(to_builtins(saved), {name: value for name, value in mine.items() if value is not None})


@routes.get("/suites/{suite}/agent")
@threaded
def editor(x: RequestContext) -> web.Response:
    saved = agent_edits.draft_of(x.entry, _name(x))
    if not (version := x.query.get("restore")):
        return _editor(x, saved)
    draft = agent_edits.restored_draft(x.entry, _name(x), version)
    return _editor(
        x,
        draft,
        restored=version,
        changes=_against(saved, draft),
        unrestored=agent_edits.unrestored_keys(x.entry, _name(x), version),
    )


def _typed(x: RequestContext, saved: AgentForm) -> AgentForm:
    """Read the posted form, except for the fields that may fail to parse."""
    form = x.form

    def text(name: str) -> str | None:
        return form[name].strip() if name in form else None

    return AgentForm(
        model=text("model"),
        base_url=text("base_url"),
        api_key=text("api_key"),
        prompt=form.get("prompt"),
        vars=pairs_in(form, "vars", saved.vars or {}) if "prompt" in form else None,
        url=text("url"),
        version=text("version"),
        judge=ModelDraft(*map(text, ("judge_model", "judge_base_url", "judge_api_key")))
        if "judge_model" in form
        else None,
        run_on_save="run_on_save" in form,
        revision=form.get("revision"),
        webhook=posted_webhook(form) if "url" in form else None,
    )


def _add_parsed(x: RequestContext, draft: AgentForm) -> None:
    for rows in (pair_rows(x.form, "vars"), pair_rows(x.form, "headers"), columns(x.form, *_TOOL_FIELDS)):
        check_names(rows)
    draft.timeout = posted_timeout(x.form)
    if "prompt" in x.form:
        draft.tools = [
            ToolDraft(
                name.strip(),
                about,
                comma_list(arguments),
                sample_in(sample, name) if sample.strip() else None,
            )
            for name, about, arguments, sample in columns(x.form, *_TOOL_FIELDS)
            if name.strip()
        ]
    percent = number_in(x.form, "alert_below", say("“Alert below” is a percentage, from 0 to 100."))
    draft.alert_below = None if percent is None else round(percent / 100, 10)


@routes.post("/suites/{suite}/agent")
@threaded
def save(x: RequestContext) -> web.Response:
    saved = agent_edits.draft_of(x.entry, _name(x))
    draft = _typed(x, saved)
    try:
        _add_parsed(x, draft)
        outcome = agent_edits.save_agent(x.entry, _name(x), draft)
    except Conflict as error:
        draft.revision = saved.revision
        return _editor(x, draft, 409, problem=error.message, theirs=_against(saved, draft))
    except UsageError as error:
        return _editor(x, draft, status_of(error)[0], problem=error.message)
    if outcome.run:
        return x.redirect(x.entry.url, say("Saved. The tests are running."))
    if outcome.not_run:
        problem = say("Saved, but the tests did not run. {cause}", cause=outcome.not_run)
        return _editor(x, agent_edits.draft_of(x.entry, _name(x)), not_run=problem)
    return x.redirect(str(x.request.rel_url.without_query_params("restore")), say("Saved."))


@routes.post("/models")
@routes.post("/suites/{suite}/models")
@threaded_apart
def model_list(x: RequestContext) -> web.Response:
    prefix = "judge_" if x.query.get("prefix") else ""
    draft = ModelDraft(*(x.form.get(prefix + name, "").strip() for name in ("model", "base_url", "api_key")))
    written, env = {}, Environment(x.folder.root)
    if "suite" in x.request.match_info:
        agent = x.suite.agent(URL(x.request.headers.get("HX-Current-URL", "")).query.get("agent") or None)
        judge = x.suite.settings.judge
        written = agent.written if not prefix else {} if isinstance(judge, list) else as_mapping(judge, "model")
        env = x.suite.env
    try:
        names = models_for(draft, written, env)
        said = say("Models found: {n}. Choose one in the model's field.", n=len(names))
    except AcertoError as error:
        names, said = list(SUGGESTED_MODELS), error.message
    return x.page("model_list.html", prefix=prefix, names=names, said=x.tell(said))


SECTION = Section(routes, tabs=(Tab("agent", say("Agent")),))
