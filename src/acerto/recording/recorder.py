"""One trial's recorder: it finds the recorded reply to each request, and keeps the trial's own exchanges."""

import re
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import blake2b
from typing import TypeVar

import msgspec

from acerto.model.errors import HarnessError, describe
from acerto.model.message import Message, joined, plural, say
from acerto.model.recording import Exchange, Party, Playback
from acerto.model.secrets import MASK
from acerto.model.values import Json
from acerto.recording.differences import differs_only_in_time, how_it_differs
from acerto.recording.placeholders import Placeholders

T = TypeVar("T")

_canonical = msgspec.json.Encoder(order="deterministic").encode
_SECRET = re.compile(rb"<secret [^ <>]+ \d+>")
_TO_MODELS = ("agent", "customer")


class NotRecorded(HarnessError):
    """A replay met a request that its recording has no reply for."""


@contextmanager
def damaged_recording() -> Iterator[None]:
    """Use it around the reading of a recorded reply, which a person may have edited."""
    try:
        yield
    except (LookupError, TypeError, AttributeError, ValueError, msgspec.ValidationError) as error:
        message = say("a recorded reply is damaged ({cause}). Record the case again.", cause=describe(error))
        raise NotRecorded(message) from None


def digest_of(exchange: Exchange) -> str:
    """What a request is matched by."""
    if exchange.digest:
        return exchange.digest
    # A replay may have other secrets, or none.
    written = _SECRET.sub(MASK.encode(), _canonical((exchange.by, exchange.to, exchange.request)))
    return blake2b(written, digest_size=16).hexdigest()


class Asked:
    """One request. Unless it `is_replayed`, the caller sends it, and passes the reply to `keep`."""

    def __init__(self, recorder: "Recorder", exchange: Exchange, reply: Json) -> None:
        self._recorder = recorder
        self._exchange = exchange
        self.is_replayed = exchange.reply is not None
        self.reply = reply

    def reply_as(self, kind: type[T]) -> T:
        with damaged_recording():
            return msgspec.convert(self.reply, kind)

    def keep(self, reply: Json) -> None:
        with self._recorder.lock:
            self._exchange.reply = self._recorder.placeholders.in_reply(reply, self._exchange.by != "tool")


class Recorder:
    """Any thread may use it."""

    def __init__(self, playback: Playback, placeholders: Placeholders) -> None:
        self.placeholders = placeholders
        self.lock = threading.Lock()
        self.mode = playback.mode
        # Whether the trial has left the earlier one's path, so that it may reuse no more.
        self.has_diverged: Callable[[], bool] = lambda: False
        self.on_first_miss: Callable[[Party], None] = lambda by: None
        # The first request that could not be replayed. The trial is an error, even if the agent carried on.
        self.missed: Message | None = None
        self._earlier = playback.earlier.exchanges
        self._asked: list[Exchange] = []
        # Each reply is given once, so a request that is made once too often has none.
        self._unused: defaultdict[str, deque[Exchange]] = defaultdict(deque)
        for exchange in self._earlier:
            self._unused[digest_of(exchange)].append(exchange)

    def ask(self, by: Party, to: str, request: Json) -> Asked:
        """Raises NotRecorded where it has no reply, and the request may not be sent."""
        with self.lock:
            to, request = self.placeholders.in_request([to, request], by in _TO_MODELS)
            exchange, reply = Exchange(by=by, to=to, request=request), None
            replies = self._unused.get(digest_of(exchange))
            if replies and (self.mode != "reuse" or (by in _TO_MODELS and not self.has_diverged())):
                exchange.reply = replies.popleft().reply
                reply = self.placeholders.restore(exchange.reply)
            elif self.mode == "replay":
                why = self._why_missed(exchange, replies is not None)
                if self.missed is None:
                    self.missed = why
                    self.on_first_miss(by)
                raise NotRecorded(why)
            self._asked.append(exchange)
            return Asked(self, exchange, reply)

    def _why_missed(self, asked: Exchange, used_up: bool) -> Message:
        what = {
            "agent": say("the agent's request to its model"),
            "judge": say("the request to the judge"),
            "customer": say("the request to the simulated customer"),
            "tool": say("the call of `{name}`", name=asked.to),
        }[asked.by]
        if used_up:
            return say("{request} was made more often than it was recorded.", request=what)
        missed = say("{request} was not recorded.", request=what)
        # One that is still unused is the likelier to be meant.
        candidates = [exchange for exchange in (*self._left(), *self._earlier) if exchange.by == asked.by]
        if asked.by == "tool":
            candidates = [exchange for exchange in candidates if exchange.to == asked.to]
        nearest = [say("Against the nearest one:"), how_it_differs(asked, candidates)] if candidates else []
        if candidates and differs_only_in_time(asked, candidates):
            fix_the_clock = say(
                "Only a date or time differs. If it is the present one, set `clock` in the suite, or match it with "
                "`gateway.ignore`. Then record again."
            )
            return joined([missed, *nearest, fix_the_clock])
        advice = [say("If that is meant, add --record.")]
        if asked.by == "agent" and any(exchange.by == "tool" for exchange in self._asked):
            advice.append(
                say("A real tool doesn't run in a replay. If one changes the context, give it `in_memory: true`.")
            )
        return joined([missed, *nearest, *advice])

    def _left(self) -> list[Exchange]:
        return [exchange for replies in self._unused.values() for exchange in replies]

    def exchanges(self) -> tuple[Exchange, ...]:
        """Those of this trial that got a reply."""
        return tuple(exchange for exchange in self._asked if exchange.reply is not None)

    def unused_note(self) -> Message | None:
        left = self._left()
        if not left or self.mode != "replay" or self.missed:
            return None
        return plural(
            len(left),
            "1 recorded reply is no longer used: {to}. --record removes it.",
            "{n} recorded replies are no longer used, such as {to}. --record removes them.",
            to=f"`{left[0].to}`",
        )
