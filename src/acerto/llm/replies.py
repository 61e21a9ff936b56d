"""Reading a model's reply: its words without its thoughts, and the one JSON object that it was asked for."""

import json
import re
from typing import Any, NamedTuple

from acerto.model.values import NotJson, Record, to_json

_TAG = r"(?:think|thinking|thought|reasoning)"
_OPENING = re.compile(rf"<({_TAG})>", re.IGNORECASE)
_CLOSING = re.compile(rf"</{_TAG}>", re.IGNORECASE)
_FENCE = re.compile(r"```[A-Za-z]{0,10}")
_MOST_CLOSINGS = 20


def without_thoughts(text: str) -> str:
    """The text outside thinking tags. A tag that is never closed hides nothing."""
    text = _outside_tags(text)
    # Some chat templates open the thoughts themselves, so only the closing tag is in the reply.
    *thoughts, words = _CLOSING.split(text)
    return words.strip() if thoughts else text


def _outside_tags(text: str) -> str:
    kept, position = [], 0
    while opening := _OPENING.search(text, position):
        closing = re.compile(f"</{opening[1]}>", re.IGNORECASE).search(text, opening.end())
        if closing is None:
            break
        kept.append(text[position : opening.start()])
        position = closing.end()
    return "".join([*kept, text[position:]]).strip() if position else text


def sole_object(text: str) -> Record | None:
    """The object that is the whole reply, apart from thoughts and a code fence.

    An object is never picked out of prose: there it may be one that the model only quotes. A closing tag may be
    quoted too, so where an object stands at two places at which the thoughts could end, neither is taken.
    """
    starts = [0, *(closing.end() for closing in _CLOSING.finditer(text))]
    if len(starts) > _MOST_CLOSINGS:
        return None
    found = [read for start in starts if (read := _object_at_start(text[start:].strip()))]
    return found[0].value if len(found) == 1 and found[0].is_last else None


class _Found(NamedTuple):
    value: Record
    # Only the end of its fence, or thoughts, come after it.
    is_last: bool


def _object_at_start(text: str) -> _Found | None:
    fence = _FENCE.match(text)
    body = text[fence.end() :].lstrip() if fence else text
    try:
        value, end = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False).raw_decode(body)
        value = to_json(value)
    except (ValueError, RecursionError, NotJson):
        return None
    rest = _outside_tags(body[end:]).strip()
    return _Found(value, rest == ("```" if fence else "")) if isinstance(value, dict) else None


def _without_repeats(pairs: list[tuple[str, Any]]) -> Record:
    if len(record := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return record
