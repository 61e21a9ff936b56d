"""“What must come first”: the rules of `requires` as rows of a form, and back."""

import re
from typing import NamedTuple

from acerto.model.message import clip, listed, say
from acerto.model.values import Record
from acerto.suite.suite import Suite
from acerto.web.errors import Unprocessable
from acerto.web.workspace.columns import columns_of, comma_list

# A clause up to the word for yes, with no denial in it: "no lo confirmo" is no yes.
_UNDENIED = r"(?:^|[.,;:!?\n])(?:(?!\b(?:no|not|ni|nunca|never)\b|n['’]t\b)[^.,;:!?\n])*"
_ANY_WORD = re.compile(rf"\(\?i\)(?:{re.escape(_UNDENIED)})?\\b\(([\w |]+)\)\\b")


class RuleRow(NamedTuple):
    tool: str = ""
    # The tool that must come first, if any, and the arguments of each that must agree, with commas between.
    after: str = ""
    own_arguments: str = ""
    after_arguments: str = ""
    # The words that count as the customer's yes, with commas between; or a pattern from the file.
    yes: str = ""


def rows_of(rules: list[Record]) -> list[RuleRow]:
    rows = []
    for rule in rules:
        same, pattern = rule.get("same") or {}, rule.get("confirmed") or ""
        words = _ANY_WORD.fullmatch(pattern)
        yes = words[1].replace("|", ", ") if words else pattern
        rows.append(RuleRow(rule["call"], rule.get("after") or "", ", ".join(same), ", ".join(same.values()), yes))
    return rows


def rules_in(rows: list[RuleRow], suite: Suite, saved: list[Record]) -> list[Record]:
    """The rows as `requires`. A row that shows one of `saved` is that rule, exactly as it was written."""
    shown = rows_of(saved)
    patterns = {row.yes: rule["confirmed"] for row, rule in zip(shown, saved, strict=True) if row.yes}
    return [saved[shown.index(row)] if row in shown else _rule(row, suite, patterns) for row in rows]


def _arguments_of(suite: Suite, tool: str) -> list[str]:
    """The names of the values that a tool takes. Empty where the suite doesn't say."""
    if not suite.world or not (spec := suite.world.tools.get(tool)):
        return []
    if spec.parameters:
        return list(spec.parameters.get("properties") or ())
    table = suite.world.base.get(spec.collection or "")
    return [table.key, *columns_of(table)] if table and columns_of(table) else []


def _check_arguments(suite: Suite, tool: str, names: list[str]) -> None:
    known = _arguments_of(suite, tool)
    for name in names:
        if known and name not in known and name.partition(".")[0] not in known:
            raise Unprocessable(
                say(
                    "{tool} takes no value named “{name}”. It takes: {names}.",
                    tool=tool,
                    name=clip(name, 60),
                    names=listed(known),
                )
            )


def _rule(row: RuleRow, suite: Suite, patterns: dict[str, str]) -> Record:
    own, theirs, words = map(comma_list, (row.own_arguments, row.after_arguments, row.yes))
    if not row.tool or not (row.after or words):
        raise Unprocessable(say("A rule needs a tool that comes first, or the words that mean yes. Give one."))
    if row.tool == row.after:
        raise Unprocessable(say("{tool} can't come after itself. Choose another tool.", tool=row.tool))
    rule: Record = {"call": row.tool}
    if row.after:
        if len(own) != len(theirs):
            raise Unprocessable(say("In the rule for {tool}, name a value of each tool, or of neither.", tool=row.tool))
        _check_arguments(suite, row.tool, own)
        _check_arguments(suite, row.after, theirs)
        rule |= {"after": row.after} | ({"same": dict(zip(own, theirs, strict=True))} if own else {})
    if words and row.yes not in patterns and not all(re.fullmatch(r"[\w ]+", word) for word in words):
        raise Unprocessable(say("Write the words that mean yes with only commas between them."))
    return rule | ({"confirmed": patterns.get(row.yes, rf"(?i){_UNDENIED}\b({'|'.join(words)})\b")} if words else {})
