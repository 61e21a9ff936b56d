"""Warnings for a table that reads without error but probably isn't what its author meant."""

import re
from collections.abc import Iterator, Mapping

from acerto.model.equality import ascii_lower
from acerto.model.message import Message, say
from acerto.suite.spec.base import Invalid
from acerto.suite.tables.cells import yes_or_no
from acerto.suite.tables.headers import meaning_of
from acerto.suite.tables.table import Table, fold

# Words for the columns that decide a verdict, in English and Spanish, without accents.
_WORDS = {
    "critical": ("critical", "critico", "critica"),
    "regression": ("regression", "regresion"),
    "expected": ("expected", "esperado", "esperada"),
}


def _role_suggested_by(header: str) -> str | None:
    meaning = meaning_of(header)
    # A lone `message` is an ordinary field of an input.
    if meaning == "active" or (meaning == "message" and re.search(r"[^\W\d] +[^\W\d]", header)):
        return "active" if meaning == "active" else "input"
    words = re.findall("[a-z]+", ascii_lower(fold(header[:100])))
    return next((role for role, known in _WORDS.items() if any(_near(a, b) for a in words for b in known)), None)


def _near(word: str, known: str) -> bool:
    """Whether two words are equal, or differ by one letter that is missing, added or swapped."""
    shorter, longer = sorted((word, known), key=len)
    return sorted(word) == sorted(known) or any(longer[:i] + longer[i + 1 :] == shorter for i in range(len(longer)))


def _is_ticked(table: Table, header: str) -> bool:
    try:
        return True in {yes_or_no(row[header]) for _, row in table.rows}
    except Invalid:
        return False


def unclaimed_roles(table: Table, roles: Mapping[str, str | None], columns: Mapping[str, str]) -> Iterator[Message]:
    """Warn of a column that is named like a role but is read as input.

    A column `Crítico` would protect nothing, and one named `esperado` would give the answer away.
    """
    declared = {fold(header) for header in columns}
    for header, role in roles.items():
        meant = None if role or fold(header) in declared else _role_suggested_by(header)
        if meant and meant not in roles.values() and (meant in ("expected", "input") or _is_ticked(table, header)):
            yield say(
                "the column `{header}` goes to the agent as input. If it means `{role}`, add "
                '`columns: {{"{header}": {role}}}` to the suite; if not, give it the type `text` there.',
                header=header,
                role=meant,
            )
