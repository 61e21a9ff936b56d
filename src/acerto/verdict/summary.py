"""A tally as a report's summary."""

from collections import Counter
from collections.abc import Sequence

from acerto.model.report import CaseReport, Group, Summary
from acerto.verdict.interval import interval
from acerto.verdict.statistics import outcomes, pass_at_k, pass_hat_k, percentile, score
from acerto.verdict.tally import Tally

_LARGEST_K = 100


def _group(cases: Sequence[CaseReport]) -> Group:
    exact = score(outcomes(cases))
    return Group(
        sum(case.passed for case in cases),
        sum(case.failed for case in cases),
        sum(case.errors for case in cases),
        None if exact is None else float(exact),
    )


def by_tag(cases: Sequence[CaseReport]) -> dict[str, list[CaseReport]]:
    tagged: dict[str, list[CaseReport]] = {}
    for case in cases:
        for tag in case.tags:
            tagged.setdefault(tag, []).append(case)
    return tagged


def summarise(tally: Tally) -> Summary:
    cases = [case for case in tally.cases if case.passed or case.failed or case.errors]
    counts, whole = outcomes(cases), _group(cases)
    trials = whole.passed + whole.failed + whole.errors
    ks = range(1, min(tally.repeat, _LARGEST_K) + 1)
    bounds, cost, seconds = interval(counts), tally.cost.total, sorted(tally.seconds)
    return Summary(
        cases=len(cases),
        trials=trials,
        passed=whole.passed,
        failed=whole.failed,
        errors=whole.errors,
        guarded=tally.guarded,
        score=whole.score,
        interval=list(bounds) if bounds else None,
        pass_at_k={str(k): pass_at_k(counts, k) for k in ks},
        pass_hat_k={str(k): pass_hat_k(counts, k) for k in ks},
        cost=cost,
        cost_per_pass=round(cost / whole.passed, 12) if cost is not None and whole.passed else None,
        judge_cost=tally.judge_cost.total,
        customer_cost=tally.customer_cost.total,
        missing=max(0, tally.planned - trials),
        harmful=sum(case.harmful for case in cases),
        cases_passed=sum(case.status == "pass" for case in cases),
        cases_graded=counts.total(),
        flaky=sum(case.flaky for case in cases),
        p50_seconds=percentile(seconds, 50),
        p95_seconds=percentile(seconds, 95),
        by_check={n: Group(c.passed, c.failed, c.errors, c.mean()) for n, c in sorted(tally.checks.items())},
        by_tag={tag: _group(tagged) for tag, tagged in sorted(by_tag(cases).items())},
        by_severity=dict(sorted(tally.severities.items())),
        changes=dict(sorted(Counter(str(case.change) for case in cases if case.change).items())),
    )
