"""Reading, saving and restoring an agent in the editor."""

from typing import NamedTuple

from msgspec.structs import replace

from acerto.model.errors import AcertoError
from acerto.model.message import Message, clip, say
from acerto.model.values import Record, as_text
from acerto.runner.versions.identity import version_of
from acerto.suite.editing import cases as editing
from acerto.suite.formats.text import decode_text, read_text
from acerto.suite.sections.agent import NamedAgent
from acerto.web.agent import form as agent_form
from acerto.web.agent.changes import changed_keys, prompt_edits, tools_written
from acerto.web.agent.form import AgentForm, as_mapping, read_model, read_tools
from acerto.web.agent.webhook import read_webhook
from acerto.web.errors import Conflict, NotFound
from acerto.web.workspace.folder import ServedSuite
from acerto.web.workspace.saving import revision_of, save
from acerto.web.workspace.scheduling import cancel_run, start_run
from acerto.web.workspace.secret_rules import NewKeys

_KIND = "workbench"
_RUNS_SEARCHED = 100
RESTORABLE = ("prompt", "http")


class Saved(NamedTuple):
    # The run that "Run on save" started, or why it could not.
    run: str | None = None
    not_run: Message | None = None


def _with_version(draft: AgentForm, written: Record, tools: Record, prompt: str | None) -> AgentForm:
    draft = replace(draft, version=as_text(written.get("version") or ""))
    if prompt is not None:
        model = read_model(written)
        draft = replace(draft, model=model.model, base_url=model.base_url, vars=written.get("vars") or {})
        return replace(draft, prompt=prompt.replace("\r\n", "\n"), tools=read_tools(tools))
    endpoint = as_mapping(written.get("http"), "url")
    return replace(draft, url=endpoint["url"], webhook=read_webhook(endpoint)) if endpoint else draft


def draft_of(entry: ServedSuite, name: str | None) -> AgentForm:
    """Fill the agent form from the suite. Secrets are masked, except in the prompt, which is shown as it is."""
    suite, mask = entry.suite(), entry.suite().secrets.mask_json
    agent, judge = suite.agent(name), suite.settings.judge
    prompt = read_text(suite.folder / file, file) if (file := agent.written.get("prompt")) else None
    draft = _with_version(AgentForm(), mask(agent.written), mask(tools_written(suite)), prompt)
    # A panel of judges is edited in the file.
    draft.judge = None if isinstance(judge, list) else read_model(mask(as_mapping(judge, "model")))
    draft.alert_below, draft.timeout = suite.gate.pass_rate, suite.settings.timeout
    draft.run_on_save = bool(entry.store.records.get(suite.name, _KIND, "run_on_save", bool))
    draft.revision = revision_of(draft)
    return draft


def previous_version(entry: ServedSuite, agent: NamedAgent) -> str | None:
    """The version that the last save replaced, even if it never ran; or else the last other one that ran."""
    suite = entry.suite()
    current = version_of(suite, agent)[0].id
    if replaced := entry.store.records.get(suite.name, _KIND, f"before {current}", str):
        return replaced
    runs = entry.store.runs.latest(suite.name, 1, other_than_version=current, agent=agent.name or "")
    return runs[0].version if runs else None


def better_version(entry: ServedSuite, agent: NamedAgent) -> str | None:
    """The version for Restore: the last one that did better than the saved one, and passed if any such did.

    Before any run nothing can be compared, so each Restore goes one more save back, and never forth.
    """
    suite = entry.suite()
    if agent.kind not in RESTORABLE:
        return None
    merits: dict[str, tuple[bool, float]] = {}
    for run in entry.store.runs.latest(suite.name, _RUNS_SEARCHED, agent=agent.name or "", whole=True):
        if run.report and run.report.summary.trials:
            summary = run.report.summary
            merits.setdefault(run.version, (run.report.verdict == "pass", summary.passed / summary.trials))
    if not merits:
        return entry.store.records.get(suite.name, _KIND, f"made from {version_of(suite, agent)[0].id}", str)
    # One that has not run is taken to be no better than one that passed anything.
    own = merits.get(version_of(suite, agent)[0].id, (False, 0.0))
    better = [version for version, merit in merits.items() if merit > own]
    return max(better, key=lambda version: merits[version][0], default=None)


def restored_draft(entry: ServedSuite, name: str | None, id: str) -> AgentForm:
    """The agent form filled from an earlier version. Nothing is written."""
    suite, store = entry.suite(), entry.store
    agent, version = suite.agent(name), store.versions.get(suite.name, id)
    if version is None or agent.kind not in RESTORABLE or agent.kind not in version.settings:
        raise NotFound(say("Version {version} can't be restored here.", version=clip(id, 12)))
    prompt = None
    if file := version.settings.get("prompt"):
        digests = [
            d for path, d in version.files.items() if (suite.folder / path).resolve() == (suite.folder / file).resolve()
        ]
        if not digests or (content := store.versions.content(digests[0])) is None:
            raise NotFound(say("Version {version} can't be restored here.", version=clip(id, 12)))
        prompt = decode_text(content, file)
    return _with_version(draft_of(entry, name), version.settings, version.tools, prompt)


def unrestored_keys(entry: ServedSuite, name: str | None, id: str) -> list[str]:
    """The keys that differ in an earlier version but have no field in the form."""
    suite = entry.suite()
    versions = entry.store.versions.get(suite.name, id), version_of(suite, suite.agent(name))[0]
    then, now = (agent_form.unshown(each.settings, each.tools) if each else {} for each in versions)
    return [key for key in {**then, **now} if then.get(key) != now.get(key)]


def _refuse_if_changed(entry: ServedSuite, name: str | None, draft: AgentForm) -> None:
    if draft.revision not in (None, draft_of(entry, name).revision):
        raise Conflict(say("Someone else changed this agent after you opened it. Nothing was saved."))


def save_agent(entry: ServedSuite, name: str | None, draft: AgentForm) -> Saved:
    with entry.editing:
        digest = editing.file_digest(entry.path)
        suite, store = entry.suite(), entry.store
        agent = suite.agent(name)
        before, contents = version_of(suite, agent)
        keys = NewKeys()
        _refuse_if_changed(entry, name, draft)
        values = changed_keys(suite, agent, draft, keys)
        edits = [*prompt_edits(suite, agent, draft.prompt), editing.set_keys(entry.path, values, digest)]
        # Asked again after the edits have read their files: a later change then fails the save itself.
        _refuse_if_changed(entry, name, draft)
        store.versions.save(suite.name, before, contents)
        save(entry.folder, entry.path, [*keys.edits(entry.folder, suite.folder), *edits])
        suite = entry.suite()
        if (after := version_of(suite, suite.agent(name))[0].id) != before.id:
            store.records.save(suite.name, _KIND, f"before {after}", before.id)
            if store.versions.get(suite.name, after) is None:
                store.records.save(suite.name, _KIND, f"made from {after}", before.id)
        if draft.run_on_save is not None:
            store.records.save(suite.name, _KIND, "run_on_save", draft.run_on_save)
    entry.close_chats()
    return _run_on_save(entry, name) if draft_of(entry, name).run_on_save else Saved()


def _run_on_save(entry: ServedSuite, name: str | None) -> Saved:
    # A run that is under way is of the version that was just replaced.
    cancel_run(entry)
    try:
        run = start_run(entry, name).run
    except AcertoError as error:
        return Saved(not_run=error.message)
    return Saved(run.id if run else None)
