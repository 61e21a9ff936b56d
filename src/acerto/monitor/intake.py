"""Taking traces in. When a function here returns, they are in the store."""

import time
from collections import defaultdict
from collections.abc import Sequence

from acerto.model.codec import encode
from acerto.model.errors import AcertoError
from acerto.model.message import Message, clip, listed, say
from acerto.monitor.json_traces import read_traces
from acerto.monitor.otlp import WireSpan
from acerto.monitor.span import read_span
from acerto.monitor.watch import Watch


class Overloaded(AcertoError):
    """The sender should try again later."""


def _require_room(watch: Watch) -> None:
    if watch.backlog >= watch.production.spec.max_backlog:
        raise Overloaded(say("{n} traces are waiting to be graded. Send these again shortly.", n=watch.backlog))


def take_json(watch: Watch, body: bytes) -> tuple[int, int]:
    """How many of the traces were new, and how many had been seen before."""
    _require_room(watch)
    traces = read_traces(body)
    bodies: dict[str, bytes] = {}
    for trace in traces:
        watch.redactor.trace(trace)
        bodies.setdefault(trace.id, encode(trace))
    new = watch.production.traces.add(bodies, time.time())
    watch.wake(new)
    return new, len(traces) - new


def take_spans(watches: Sequence[Watch], spans: Sequence[WireSpan]) -> tuple[int, Message | None]:
    """How many spans were left out, and why."""
    by_trace: dict[str, list[WireSpan]] = defaultdict(list)
    for span in spans:
        if span.trace and span.id:
            by_trace[span.trace].append(span)
    routed: dict[Watch, list[tuple[str, str, bytes]]] = defaultdict(list)
    strangers: set[str] = set()
    rejected = len(spans) - sum(map(len, by_trace.values()))
    for trace, parts in by_trace.items():
        services = {span.service for span in parts}
        if not (owners := [watch for watch in watches if watch.services & services]):
            strangers |= services
            rejected += len(parts)
        for watch in owners:
            # A gateway's spans come along, since one may be the root. Another monitored agent's do not.
            others = {service for owner in owners for service in owner.services} - watch.services
            read = [read_span(span) for span in parts if not others or span.service not in others]
            watch.redactor.spans(read)
            routed[watch] += [(trace, span.id, encode(span)) for span in read]
    for watch in routed:
        _require_room(watch)
    for watch, rows in routed.items():
        now = time.time()
        watch.wake(watch.production.traces.add_spans(rows, now, now + watch.production.spec.settle))
    if strangers:
        return rejected, say(
            "No suite with a `monitor` is named `{names}`. Set service.name (OTEL_SERVICE_NAME) to the suite's "
            "name, or list it under `monitor.services`.",
            names=clip(listed(sorted(strangers))),
        )
    return rejected, say("A span needs a trace id and a span id.") if rejected else None
