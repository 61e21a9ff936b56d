"""The monitor's form: its fields, and how they map to the suite's `monitor` section.

Only what was changed is written, so checks and settings that the form has no field for stay.
"""

from msgspec import Struct

from acerto.model.message import say
from acerto.model.values import Json, Record, copied
from acerto.suite.editing import cases as editing
from acerto.suite.editing.cases import REMOVE, Edit
from acerto.suite.spec.base import as_list
from acerto.suite.spec.monitor import MonitorSpec, RedactSpec
from acerto.suite.suite import Suite
from acerto.web.errors import Conflict, Unprocessable
from acerto.web.workspace.folder import ServedSuite
from acerto.web.workspace.saving import revision_of, save
from acerto.web.workspace.secret_rules import NewKeys, typed

_SHARES = ("limit_below", "stop_below", "limited_share", "sample")


class MonitorForm(Struct):
    must_not_run: list[str]
    must_not_say: list[str]
    should_happen: str
    limit_below: float
    stop_below: float
    limited_share: float
    sample: float
    window: int
    hidden_fields: list[str]
    # The address is a secret, so it is never shown: empty keeps the saved one.
    notify: str = ""
    notifies: bool = False
    revision: str = ""


def _field_of(check: Record) -> str | None:
    """The form's field that says all that this entry of `expect` does."""
    if check.keys() == {"never_calls"} and all(isinstance(name, str) for name in as_list(check["never_calls"])):
        return "must_not_run"
    if isinstance(check.get("contains"), str) and check == _ban_on(check["contains"]) and "\n" not in check["contains"]:
        return "must_not_say"
    return "should_happen" if check.keys() == {"means"} and isinstance(check["means"], str) else None


def _ban_on(text: str) -> Record:
    return {"contains": text, "not": True, "ignore_case": True}


def _sorted_checks(written: Record) -> dict[str | None, list[Record]]:
    """The section's checks by the field that shows them. Those under None have no field."""
    found: dict[str | None, list[Record]] = {"must_not_run": [], "must_not_say": [], "should_happen": [], None: []}
    for check in as_list(written.get("expect") or []):
        field = _field_of(check)
        found[None if field != "must_not_say" and found[field] else field].append(check)
    return found


def _written(suite: Suite) -> Record:
    return suite.settings.monitor or {}


def other_checks(suite: Suite) -> list[Record]:
    return [suite.secrets.mask_json(check) for check in _sorted_checks(_written(suite))[None]]


def read_monitor(suite: Suite) -> MonitorForm:
    spec, checks = suite.monitor or MonitorSpec(), _sorted_checks(suite.secrets.mask_json(_written(suite)))
    ban, means = (next(iter(checks[field]), {}) for field in ("must_not_run", "should_happen"))
    return MonitorForm(
        must_not_run=as_list(ban.get("never_calls") or []),
        must_not_say=[check["contains"] for check in checks["must_not_say"]],
        should_happen=means.get("means", "").strip(),
        window=spec.window,
        hidden_fields=list(spec.redact.fields) if spec.redact else [],
        notifies=bool(_written(suite).get("notify")),
        revision=revision_of(suite.settings.monitor),
        **{name: getattr(spec, name) for name in _SHARES},
    )


def _with_checks(suite: Suite, saved: MonitorForm, draft: MonitorForm) -> list[Record]:
    written = _written(suite)
    checks, old = list(as_list(written.get("expect") or [])), _sorted_checks(written)
    new: dict[str, list[Record]] = {}
    if set(draft.must_not_run) != set(saved.must_not_run):
        new["must_not_run"] = [{"never_calls": draft.must_not_run}] if draft.must_not_run else []
    if draft.must_not_say != saved.must_not_say:
        new["must_not_say"] = [*map(_ban_on, draft.must_not_say)]
    if draft.should_happen != saved.should_happen:
        new["should_happen"] = [{"means": draft.should_happen}] if draft.should_happen else []
    for field, entries in new.items():
        as_saved = {str(suite.secrets.mask_json(check)): check for check in old[field]}
        entries = [typed(entry, as_saved.get(str(entry)), suite.secrets) for entry in entries]
        at = checks.index(old[field][0]) if old[field] else len(checks)
        checks[at:] = entries + [check for check in checks[at:] if check not in old[field]]
    return checks


def _check(suite: Suite, draft: MonitorForm, checks: list[Record]) -> None:
    if not checks:
        raise Unprocessable(say("Fill in at least one of the checks. With none, nothing would be graded."))
    if draft.should_happen and not suite.judge:
        raise Unprocessable(say("“What should happen” needs a judge. Choose one under Agent, and save."))
    if draft.limit_below and draft.stop_below > draft.limit_below:
        raise Unprocessable(say("The agent is limited before it is stopped, so “Stop below” can't be the higher one."))


def save_monitor(entry: ServedSuite, draft: MonitorForm) -> None:
    """Turn the monitor on, or change its settings."""
    with entry.editing:
        digest, suite, keys = editing.file_digest(entry.path), entry.suite(), NewKeys()
        saved, section = read_monitor(suite), copied(_written(suite))
        if draft.revision != saved.revision:
            raise Conflict(say("Someone else changed the monitor after you opened it. Save again to replace that."))
        checks = _with_checks(suite, saved, draft)
        _check(suite, draft, checks)
        values: dict[str, Json] = {} if checks == as_list(section.get("expect")) else {"expect": checks}
        changed = {name for name in (*_SHARES, "window") if abs(getattr(draft, name) - getattr(saved, name)) > 1e-9}
        # One bar's default follows the other, so both are written or neither.
        changed |= {"limit_below", "stop_below"} if changed & {"limit_below", "stop_below"} else set()
        values |= {name: getattr(draft, name) for name in (*_SHARES, "window") if name in changed}
        if draft.hidden_fields != saved.hidden_fields:
            patterns = RedactSpec.model_validate(section.get("redact") or {}).patterns
            redact = {"fields": typed(draft.hidden_fields, None, suite.secrets), "patterns": patterns}
            values["redact"] = {key: names for key, names in redact.items() if names} or REMOVE
        if draft.notify or (saved.notifies and not draft.notifies):
            values["notify"] = keys.address(draft.notify) if draft.notify else REMOVE
        edit = editing.set_keys(entry.path, {("monitor", key): value for key, value in values.items()}, digest)
        save(entry.folder, entry.path, [*keys.edits(entry.folder, suite.folder), edit])


def turn_off(entry: ServedSuite) -> Edit:
    """Remove the `monitor` section, and return the edit that puts it back."""
    with entry.editing:
        if not entry.suite().agents:
            raise Unprocessable(say("This suite only watches traffic, so its monitor can't be turned off."))
        edit = editing.set_keys(entry.path, {("monitor",): REMOVE})
        save(entry.folder, entry.path, [edit])
        return Edit(edit.path, edit.after, edit.before)
