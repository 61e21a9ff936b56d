"""The lab's one check in Python."""

from collections import Counter

from acerto import Evidence, Result


def no_item_redone(evidence: Evidence) -> Result:
    written = Counter(write.id for write in evidence.writes)
    if redone := [id for id, times in written.items() if times > 1]:
        return Result.failed(f"{', '.join(redone)} had succeeded, and were written again.")
    return Result.passed()
