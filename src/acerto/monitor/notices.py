"""Notices for a webhook. They wait in the store until it takes them, in order, so an outage loses none."""

import http.client
import time
import urllib.error
import uuid
from collections.abc import Mapping
from html import escape

from acerto.model.clock import now
from acerto.model.codec import encode_for_readers
from acerto.model.values import parse_json
from acerto.monitor.client import exchange
from acerto.store.switches import Switches

_TIMEOUT = 10.0
_LONGEST_WAIT = 300.0
# About a day's worth.
_MOST_TRIES = 300


def notice_body(event: str, suite: str, text: str, fields: Mapping[str, str | None]) -> bytes:
    # Slack shows `text`, and would take `<!channel>` in it as a command. Other receivers read the fields.
    body = {"text": escape(text, quote=False), "id": uuid.uuid4().hex, "event": event, "suite": suite, "at": now()}
    return encode_for_readers({**body, **fields})


def send_notices(stored: Switches, url: str) -> None:
    """Send those that are due, until one is not taken."""
    while (notice := stored.first_unsent()) and notice.due <= time.time():
        if not stored.claim(notice, time.time() + 2 * _TIMEOUT):
            return
        problem, wait = _post(url, notice.body)
        if problem is None or notice.tries >= _MOST_TRIES:
            stored.remove(notice)
        else:
            wait = min(max(wait, 0.5 * 2 ** min(notice.tries, 20)), _LONGEST_WAIT)
            stored.put_off(notice, time.time() + wait, problem)


def _post(url: str, body: bytes) -> tuple[str | None, float]:
    """What went wrong, in words that never hold the URL, and how long the receiver asked to be left alone."""
    try:
        exchange(url, body, {"Idempotency-Key": parse_json(body)["id"]}, _TIMEOUT)
    except urllib.error.HTTPError as error:
        asked = error.headers.get("Retry-After", "")
        return f"HTTP {error.code}", float(asked) if asked.isdecimal() else 0.0
    except (OSError, ValueError, http.client.HTTPException) as error:
        cause = getattr(error, "reason", error)
        return getattr(cause, "strerror", None) or type(cause).__name__, 0.0
    return None, 0.0
