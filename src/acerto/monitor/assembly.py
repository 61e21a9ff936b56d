"""Putting a trace together from its spans. The order in which they came makes no difference."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from acerto.model.ledger import Call, Outcome
from acerto.model.message import Message, say
from acerto.model.trial import Tokens
from acerto.model.values import Json, Record
from acerto.monitor.span import Span
from acerto.monitor.trace import Trace

T = TypeVar("T")

_DEEPEST = 200


class _Tree:
    def __init__(self, spans: Sequence[Span]) -> None:
        self.spans = sorted(spans, key=lambda span: (span.start, -span.end, span.id))
        self._by_id = {span.id: span for span in spans}
        self._above: dict[str, list[Span]] = {}
        tops = [span for span in self.spans if span.parent not in self._by_id]
        self.roots = [span for span in tops if not span.parent or span.remote_parent]
        # Services filter out their plumbing's spans, so only a hole among the agent's own is a gap.
        self.has_gaps = any(span.kind != "other" and span.parent and not span.remote_parent for span in tops)

    def above(self, span: Span) -> list[Span]:
        if (found := self._above.get(span.id)) is None:
            found = self._above[span.id] = []
            while span.parent in self._by_id and len(found) < _DEEPEST:
                found.append(span := self._by_id[span.parent])
        return found

    def innermost(self, value: Callable[[Span], T | None]) -> list[tuple[Span, T]]:
        """Layers of instrumentation repeat what the layer below them said."""
        having = [(span, held) for span in self.spans if (held := value(span))]
        if len(having) < 2:
            return having
        outer = {parent.id for span, _ in having for parent in self.above(span)}
        return [(span, held) for span, held in having if span.id not in outer]

    def speakers(self) -> list[Span]:
        """The agent's and its model's spans, without those of an agent that it used as a tool."""
        talking = [span for span in self.spans if span.kind in ("agent", "model")]
        return [span for span in talking if all(parent.kind != "tool" for parent in self.above(span))] or talking

    def depth(self, span: Span) -> int:
        return len(self.above(span))


def assemble(id: str, spans: Sequence[Span]) -> Trace:
    tree = _Tree(spans)
    speakers = tree.speakers()
    trace = Trace(id, incomplete=not tree.roots or tree.has_gaps)
    trace.no_agent = all(span.kind == "other" for span in spans)
    asking = [span for span in speakers if span.input is not None]
    trace.input = min(asking, key=lambda span: (span.start, tree.depth(span))).input if asking else None
    # The last word counts, even where it is a call and no reply: an earlier text is not the answer.
    ending = [span for span in speakers if span.output is not None or span.asked]
    trace.output = max(ending, key=lambda span: (span.end, -tree.depth(span))).output if ending else None
    trace.calls, trace.unseen_args = _calls(tree)
    if counted := tree.innermost(lambda span: span.tokens):
        trace.tokens = sum((tokens for _, tokens in counted), Tokens())
    if priced := tree.innermost(lambda span: None if span.cost is None else [span.cost]):
        trace.cost = sum(cost for _, (cost,) in priced)
    if timed := [span for span in tree.roots or spans if 0 < span.start <= span.end]:
        trace.seconds = (max(span.end for span in timed) - min(span.start for span in timed)) / 1e9
    trace.version = next((span.version for span in (*speakers, *tree.spans) if span.version), None)
    trace.error = _why_no_answer(trace, tree, speakers)
    return trace


def _why_no_answer(trace: Trace, tree: _Tree, speakers: list[Span]) -> Message | None:
    if trace.no_agent:
        return say(
            "no span in it comes from an agent. Switch on your framework's OpenTelemetry GenAI or OpenInference "
            "instrumentation, or set `input.value` and `output.value` on a span of your own."
        )
    if not tree.roots:
        return say(
            "its root span never came, so it may be incomplete. Export the span that wraps the whole request, and "
            "flush the exporter before the process ends. If another service starts the trace, add that service to "
            "`monitor.services`."
        )
    if tree.has_gaps:
        return say(
            "some of its spans never came. Check the exporter's queue and sampling, and add every service that "
            "takes part to `monitor.services`."
        )
    last = [max(speakers, key=lambda span: (span.end, -tree.depth(span)))] if speakers else []
    if failed := next((span.error for span in (*tree.roots, *last) if span.error), None):
        return Message(failed)
    if trace.output is None and trace.input is None:
        return say(
            "its spans hold no input or output. Switch on content capture: for OpenTelemetry GenAI, set "
            "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT (`true`, or `SPAN_ONLY` in newer releases); for "
            "OpenInference, unset OPENINFERENCE_HIDE_INPUTS and OPENINFERENCE_HIDE_OUTPUTS."
        )
    if trace.output is None:
        return say("its spans hold no reply. Set `gen_ai.output.messages` or `output.value` on the agent's span.")
    return None


def _as_record(args: Json) -> Record:
    return args if isinstance(args, dict) else {} if args is None else {"input": args}


def _calls(tree: _Tree) -> tuple[list[Call], tuple[str, ...]]:
    """The tools that ran, and those that a model asked for and that left no span."""
    tools = [span for span in tree.spans if span.kind == "tool"]
    # A tool's span may be wrapped in another for the same call, as by an MCP client.
    ran = [s for s in tools if not any(p.kind == "tool" and p.tool == s.tool for p in tree.above(s))]
    asked = [(span.end, call) for span, calls in tree.innermost(lambda span: span.asked) for call in calls]
    asked_by_id = {call.id: call for _, call in asked if call.id}
    replies = {id: reply for span in tree.spans for id, reply in span.replies.items()}
    found: list[tuple[int, Call]] = []
    unseen = []
    for span in ran:
        request = asked_by_id.get(span.call_id or "")
        args = request.args if span.input is None and request else span.input
        if args is None:
            unseen.append(span.tool or "")
        reply = replies.get(span.call_id or "", span.error) if span.output is None else span.output
        outcome: Outcome = "failed" if span.error else "ok"
        found.append((span.start, Call(span.tool or "", _as_record(args), outcome, reply=reply, reported=True)))
    told = {span.call_id for span in ran if span.call_id}
    unmatched = [span.tool for span in ran if span.call_id not in asked_by_id]
    for moment, call in asked:
        if call.id in told:
            continue
        told.update([call.id] if call.id else [])
        if call.tool in unmatched:
            unmatched.remove(call.tool)
        else:
            # With no reply on record it was tried, and nothing shows that it worked.
            outcome = "ok" if call.id in replies else "failed"
            reply = replies.get(call.id or "")
            found.append((moment, Call(call.tool, _as_record(call.args), outcome, reply=reply, reported=True)))
    return [call for _, call in sorted(found, key=lambda pair: pair[0])], tuple(dict.fromkeys(unseen))
