"""Saying how a request differs from the nearest one that was recorded."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from msgspec import UNSET

from acerto.model.ledger import differ
from acerto.model.message import Message, joined, say
from acerto.model.recording import Exchange
from acerto.model.values import Json, shown

_MOST_SHOWN = 3
_WORDS_AROUND = 4
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
_DATE_OR_TIME = (
    r"\d{1,4}[-/]\d\d?[-/]\d{1,4}|\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?"
    rf"|\b{_MONTH} \d\d?\b|\b\d\d? {_MONTH}|\b(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day"
)


class _Difference(NamedTuple):
    path: str
    # UNSET where that side has no such field or item.
    recorded: Json
    now: Json


def _from_nearest(asked: Exchange, candidates: Sequence[Exchange]) -> list[_Difference]:
    """There must be at least one candidate. Of two that are as near, the first is taken."""

    def compared(other: Exchange) -> list[_Difference]:
        return [*_differences("to", other.to, asked.to), *_differences("", other.request, asked.request)]

    return min(map(compared, candidates), key=len)


def differs_only_in_time(asked: Exchange, candidates: Sequence[Exchange]) -> bool:
    """As when a prompt holds the present date or time."""
    return all(
        isinstance(recorded, str)
        and isinstance(now, str)
        and re.split(_DATE_OR_TIME, recorded) == re.split(_DATE_OR_TIME, now)
        for _, recorded, now in _from_nearest(asked, candidates)
    )


def how_it_differs(asked: Exchange, candidates: Sequence[Exchange]) -> Message:
    differences = _from_nearest(asked, candidates)
    lines = [_described(difference) for difference in differences[:_MOST_SHOWN]]
    if len(differences) > _MOST_SHOWN:
        lines.append(say("… and {n} more.", n=len(differences) - _MOST_SHOWN))
    return joined(lines)


def _differences(path: str, recorded: Json, now: Json) -> Iterator[_Difference]:
    if isinstance(recorded, dict) and isinstance(now, dict):
        for name in recorded | now:
            yield from _differences(f"{path}.{name}".lstrip("."), recorded.get(name, UNSET), now.get(name, UNSET))
    elif isinstance(recorded, list) and isinstance(now, list):
        for index in range(max(len(recorded), len(now))):
            before, after = (side[index] if index < len(side) else UNSET for side in (recorded, now))
            yield from _differences(f"{path}[{index}]", before, after)
    elif differ(recorded, now) or repr(recorded) != repr(now):
        yield _Difference(path or "$", recorded, now)


def _described(difference: _Difference) -> Message:
    path, recorded, now = difference
    if recorded is UNSET:
        return say("`{path}` is new: {now}.", path=path, now=shown(now))
    if now is UNSET:
        return say("`{path}` is gone: {was}.", path=path, was=shown(recorded))
    if isinstance(recorded, str) and isinstance(now, str):
        recorded, now = _changed_parts(recorded, now)
    return say("`{path}` was {was}, and is now {now}.", path=path, was=shown(recorded, 300), now=shown(now, 300))


def _changed_parts(recorded: str, now: str) -> list[str]:
    """Each text from just before its first changed word to just after its last."""
    texts = [re.findall(r"\S{1,20}\s*|\s+", text) for text in (recorded, now)]
    same_start = _alike_at_start(*texts)
    same_end = _alike_at_start(*(words[same_start:][::-1] for words in texts))
    start, cut = max(same_start - _WORDS_AROUND, 0), max(same_end - _WORDS_AROUND, 0)
    return ["…" * bool(start) + "".join(words[start : len(words) - cut]) + "…" * bool(cut) for words in texts]


def _alike_at_start(first: list[str], second: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, first, second)))
