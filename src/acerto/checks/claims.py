"""The check that what the agent says it did is what it did."""

from acerto.checks.changes import Changes
from acerto.checks.check import OutputCheck
from acerto.checks.state import WorldCheck
from acerto.checks.text import search
from acerto.model.evidence import Evidence
from acerto.model.ledger import net_writes
from acerto.model.message import Message, joined, say
from acerto.model.result import Result
from acerto.model.values import shown
from acerto.suite.spec import RegexText


class ClaimsTrue(OutputCheck, WorldCheck):
    """A reply that matches the pattern comes with a world that changed, with nothing in `changes` missing."""

    key = "claims_true"
    claims_true: RegexText

    def idle_passes(self) -> bool:
        return not self.negate

    def grade(self, evidence: Evidence) -> Result:
        self.require_world(evidence)
        said = self.output_text(evidence)
        if not search(self.claims_true, said):
            return Result.passed()
        untrue: list[Message] = []
        for data in evidence.expect:
            if "changes" in data and not data.get("not"):
                found = Changes.model_validate(data).compare(evidence)
                untrue += found.missing + found.wrong
        if not any(write.before != write.after for write in net_writes(evidence.writes)):
            untrue = [say("nothing changed.")]
        if not untrue:
            return Result.passed()
        return Result.failed(joined([say("it said {said}, but", said=shown(said)), *untrue[:3]]))
