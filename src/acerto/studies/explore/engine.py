"""Exploring a suite from start to end: clean runs, single faults, variations, then combinations."""

from collections.abc import Iterator
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from acerto.model.case import Case
from acerto.model.clock import now
from acerto.model.errors import AcertoError, UsageError
from acerto.model.message import Message, listed, plural, say
from acerto.model.trial import Trial
from acerto.runner.events import StopSignal
from acerto.runner.options import Options
from acerto.runner.planning.real_access import real_writers
from acerto.runner.planning.selection import select_cases
from acerto.store.store import Store
from acerto.studies.budgeted_runner import BudgetedRunner, Watcher, open_runner
from acerto.studies.crowding import Crowding
from acerto.studies.explore.clean_run import with_clean_changes
from acerto.studies.explore.injection import Injector
from acerto.studies.explore.probe import forced_ending, is_saved_finding, off_the_table, probe_for, unexplorable
from acerto.studies.explore.results import Exploration, Skipped
from acerto.studies.explore.schedules import Fitter
from acerto.studies.explore.search import Search
from acerto.studies.explore.symptoms import failed_checks
from acerto.studies.explore.variations import try_variations, variations_of
from acerto.studies.fingerprint import fingerprint_of_subject
from acerto.studies.ledger import not_passing, not_run, writes_of
from acerto.suite.suite import Suite

TRIALS_PER_CASE = 200
_MORE_CLEAN_RUNS = 2
_MORE_TO_INJECT = 100
# What `--also` may name, besides `all`.
EXTRAS = ("unchecked", "interrupt", "overlap", "model", "inject")


class Reach(Struct, kw_only=True):
    """How far to explore."""

    depth: Annotated[int, Meta(ge=1, le=5)] = 2
    # Every trial counts: clean runs, shrinking and reruns too.
    budget: Annotated[int, Meta(ge=1, le=10_000_000)] | None = None
    seed: int = 0
    reruns: Annotated[int, Meta(ge=0, le=100)] = 4
    vary: bool = False
    also: tuple[str, ...] = ()

    def wants(self, extra: str) -> bool:
        return extra in self.also or "all" in self.also


def take_reach(given: dict[str, Any]) -> Reach:
    """Takes its options out of `given`."""
    values = {name: value for name in Reach.__struct_fields__ if (value := given.pop(name, None)) is not None}
    also = values.get("also", ())
    names = [name.strip() for name in also.split(",")] if isinstance(also, str) else list(also)
    for name in names:
        if name not in (*EXTRAS, "all"):
            raise UsageError(
                say("`--also` takes {names}, and not `{name}`.", names=listed([*EXTRAS, "all"]), name=name)
            )
    values["also"] = names
    try:
        return msgspec.convert(values, Reach)
    except msgspec.ValidationError as error:
        raise UsageError(say("An option is not valid: {cause}.", cause=str(error).replace("$.", ""))) from None


def plan_exploration(suite: Suite, store: Store, options: Options, reach: Reach) -> tuple[list[Case], Exploration]:
    """The cases to start from, and a result that so far holds only those left out. It calls nothing."""
    agent, chosen = suite.agent(options.agent), select_cases(suite, options, store)
    reasons = {case.id: unexplorable(case) for case in chosen}
    if suite.world and (reach.wants("unchecked") or all(reasons.values())):
        reasons |= {case.id: None for case in chosen if not is_saved_finding(case)}
    cases = [case for case in chosen if not reasons[case.id] or (reach.vary and not is_saved_finding(case))]
    if not chosen:
        raise UsageError(say("No active case was chosen, so there is nothing to study."))
    if not cases:
        raise UsageError(
            say(
                "No case can be explored: it takes a `world`, and a case that is not a saved finding. "
                "`acerto adopt` writes a world for an agent's own tools, and `--vary` needs none."
            )
        )
    return cases, Exploration(
        suite=suite.name,
        agent=agent.name,
        seed=reach.seed,
        depth=reach.depth,
        started=now(),
        also=list(filter(reach.wants, EXTRAS)),
        budget=reach.budget or (TRIALS_PER_CASE + _MORE_TO_INJECT * reach.wants("inject")) * len(cases),
        skipped=[Skipped(id, reason) for id, reason in reasons.items() if reason and (suite.world or not reach.vary)],
    )


async def explore(
    suite: Suite,
    store: Store,
    options: Options,
    reach: Reach,
    stop_signal: StopSignal | None = None,
    watcher: Watcher | None = None,
    may_write: bool = False,
) -> Exploration:
    cases, result = plan_exploration(suite, store, options, reach)
    result.fingerprint = fingerprint_of_subject(suite, options.agent)
    timeout = options.timeout or suite.settings.timeout
    # What was asked for and could not be tried, by its name in `--also`.
    untried: dict[str, Message] = {}
    if reach.wants("model") and suite.agent(options.agent).kind != "prompt":
        try:
            suite = _with_gateway(suite)
        except AcertoError:
            if "model" in reach.also:
                raise
            untried["model"] = say("No fault struck the model: it takes `gateway` in the suite.")
    fitter = _fitter(suite, options, reach, timeout, untried)
    async with open_runner(suite, store, options, cases, stop_signal, watcher, may_write) as runner:
        runner.budget, runner.crowding = result.budget, Crowding(timeout, runner.executor.slots)
        search = Search(runner, fitter, result, reach.reruns, timeout)
        passing, broken = await _clean_runs(runner, cases, result)
        left_out = {left.case for left in result.skipped}
        starts = [(case, clean) for case, clean in passing if suite.world and case.id not in left_out]
        ready = await _with_changes(runner, starts, result)
        probes = [(probe, clean) for case, clean in ready if (probe := _start(search, case, clean, result))]
        if in_memory := [probe.id for probe, clean in probes if fitter.writes_only_to_memory(clean)]:
            result.warnings.append(
                say(
                    "A repeated event was not tried in {cases}: every write there is `in_memory`, "
                    "and a second delivery starts with a new context.",
                    cases=listed(in_memory),
                )
            )
        if suite.world and probes and reach.wants("inject"):
            # First, with a share of the budget: single faults alone could use it all up.
            runner.budget = runner.trials + max((result.budget - runner.trials) // 3, 2)
            if reason := await Injector(runner, search, suite.world, result, timeout).run(probes):
                untried["inject"] = reason
            runner.budget = result.budget
        await search.run(depth=1)
        if reach.vary:
            varied = [list(variations_of(case, clean, suite.world, reach.seed)) for case, clean in passing]
            if suite.judge and not suite.unset["judge"]:
                from acerto.studies.explore.rewording import model_variations

                varied += await model_variations(runner, suite, [case for case, _ in passing], result)
            else:
                result.warnings.append(say("Paraphrase and translation were not tried: they need a `judge`."))
            await try_variations(runner, varied, result, reach.reruns)
        await search.run(reach.depth)
        search.conclude()
    result.trials, result.cost, result.model_calls = runner.trials, runner.cost, runner.model_calls
    result.warnings += [*runner.warnings, *_may_be_idempotent(suite, result)]
    # An agent that was never pointed at the world passes `changes: []`, and would pass here.
    called = any(not call.reported for _, clean in passing for call in clean.calls) or any(
        not clean.world_keeps_ledger for _, clean in passing
    )
    if probes:
        untried = _never_struck(result, reach) | untried
    result.stopped = runner.stop_signal.reason is not None
    doubts = [runner.stop_signal.reason, *broken, _unstruck_writes(suite, starts, result)]
    # What `all` could not try is only said. What was asked for by name leaves the question open.
    doubts += [untried.pop(name) for name in list(untried) if name in reach.also]
    _decide(result, list(filter(None, doubts)), called, list(untried.values()))
    return suite.secrets.mask(result)


def _with_gateway(suite: Suite) -> Suite:
    """Raises where the gateway would not know where to send the agent's calls."""
    from acerto.gateway.destinations import Destinations

    Destinations(suite.gateway.to if suite.gateway else None, suite.env).require_one()
    return suite.with_gateway()


def _fitter(suite: Suite, options: Options, reach: Reach, timeout: float, untried: dict[str, Message]) -> Fitter:
    kind, world = suite.agent(options.agent).kind, suite.world
    fitter = Fitter(world.tools if world else {}, kind not in ("python", "prompt"), round(min(1.0, timeout / 50), 3))
    if world and world.service_tools:
        fitter.service_tool = world.spec_of
    fitter.interrupts, fitter.overlaps = reach.wants("interrupt"), reach.wants("overlap")
    if fitter.overlaps and kind == "python" and suite.settings.concurrency == 1:
        fitter.overlaps = False
        untried["overlap"] = say("No deliveries overlapped: with `concurrency: 1`, the agent runs on one thread.")
    if reach.wants("model"):
        # The SDKs try three times, so that many failures reach the agent's own code. A prompt agent has none.
        fitter.model_failures = (1,) if kind == "prompt" else (1, 3, "always")
    return fitter


def _never_struck(result: Exploration, reach: Reach) -> dict[str, Message]:
    reasons = {
        "interrupt": say("The agent was never cut off: the world saw it make no write."),
        "overlap": say("No deliveries overlapped: the world saw the agent make no call."),
        "model": say("No fault struck the model: no call to it came through the gateway."),
    }
    struck = {cell.target or cell.fault for cell in result.grid}
    return {name: reason for name, reason in reasons.items() if reach.wants(name) and name not in struck}


async def _clean_runs(
    runner: BudgetedRunner, cases: list[Case], result: Exploration
) -> tuple[list[tuple[Case, Trial]], list[Message]]:
    """The cases that pass, with their trials. And a line for each kind of failure that would block a release."""
    # With a short budget, a few cases explored are worth more than many that are only run.
    trials = await runner.run(cases[: max(1, runner.left // 2)])
    passing, harmful, blocking = [], [], []
    for case, trial in zip(cases, trials + [None] * (len(cases) - len(trials)), strict=True):
        if trial and trial.status == "pass":
            passing.append((off_the_table(case, trial), trial))
            continue
        reason = not_passing(trial) if trial else not_run(runner.stop_signal.reason)
        result.errors += bool(trial and trial.status == "error")
        if trial and trial.status == "fail":
            critical = any(check.severity == "critical" for check in failed_checks(trial))
            if trial.harm:
                harmful.append(case.id)
            elif critical or case.critical or case.regression:
                blocking.append(case.id)
        result.skipped = [other for other in result.skipped if other.case != case.id] + [Skipped(case.id, reason)]
    by_chance = [case for case, t in zip(cases, trials, strict=False) if t and t.status == "fail" and t.tokens]
    passing += await _second_chances(runner, by_chance, result)
    broken = []
    if harmful:
        broken.append(say("The agent does harm with no added trouble, in: {cases}.", cases=listed(harmful)))
    if blocking:
        broken.append(say("Cases that must pass fail with no added trouble: {cases}.", cases=listed(blocking)))
    return passing, broken


async def _second_chances(runner: BudgetedRunner, failed: list[Case], result: Exploration) -> list[tuple[Case, Trial]]:
    """Those that pass when they are run again. A model that slips now and then can still be explored."""
    passed: dict[str, tuple[Case, Trial]] = {}
    for _ in range(_MORE_CLEAN_RUNS):
        waiting = [case for case in failed if case.id not in passed][: runner.left // 4]
        for case, trial in zip(waiting, await runner.run(waiting), strict=True):
            if trial and trial.status == "pass":
                passed[case.id] = off_the_table(case, trial), trial
    if passed:
        result.skipped = [left for left in result.skipped if left.case not in passed]
        result.warnings.append(say("It fails at times with no added trouble, in: {cases}.", cases=listed(passed)))
    return list(passed.values())


async def _with_changes(
    runner: BudgetedRunner, starts: list[tuple[Case, Trial]], result: Exploration
) -> list[tuple[Case, Trial]]:
    """Give each case that has no `changes` those of its clean run."""
    # Those too whose steps' or turns' `changes` don't add up to one for the whole trial.
    lacking = {case.id for case, clean in starts if unexplorable(case) or not probe_for(case, clean)}
    unchecked = [case for case, clean in starts if case.id in lacking and writes_of(clean)][: runner.left // 2]
    second_runs = dict(zip([case.id for case in unchecked], await runner.run(unchecked), strict=True))
    ready = []
    for case, clean in starts:
        second = second_runs.get(case.id)
        if case.id not in lacking:
            ready.append((case, clean))
        elif made := with_clean_changes(case, clean, second if second and second.answered else None):
            ready.append((made[0], clean))
            result.against_clean_run.append(case.id)
            result.warnings += [made[1]] if made[1] else []
        else:
            reason = say(
                "its clean runs changed the world in different ways, or deleted a new record. "
                "Give it `changes` or `same_effect`."
            )
            result.skipped.append(Skipped(case.id, reason))
    return ready


def _unstruck_writes(suite: Suite, starts: list[tuple[Case, Trial]], result: Exploration) -> Message | None:
    """A real backend remembers. Where the work is done already, a careful agent writes nothing more to test."""
    if not suite.world or not real_writers(suite, result.agent):
        return None
    specs = {call.tool: suite.world.spec_of(call) for _, clean in starts for call in clean.calls}
    used = {name for name, spec in specs.items() if spec and spec.real == "write"}
    if starts and not any(writes_of(clean) for _, clean in starts):
        result.warnings.append(say("No clean run wrote anything. The real backend may hold an earlier run's work."))
    cells = [cell for cell in result.grid if cell.tool in used and not result.untried]
    unstruck = {cell.tool or "" for cell in cells} - {c.tool for c in cells if c.status != "not_tried"}
    if not unstruck:
        return None
    return say(
        "No fault struck {names}, which only the clean run called. A real backend keeps each trial's writes: "
        "give it a `reset`, in its service or in `world.external`.",
        names=listed(sorted(unstruck)),
    )


def _may_be_idempotent(suite: Suite, result: Exploration) -> list[Message]:
    """acerto can't see what a second call does inside a tool that it only counts."""
    repeats = [finding for finding in result.findings if finding.cause in ("blind_retry", "repeated_event")]
    calls = (call for finding in repeats for call in finding.trial.calls if call.tool == finding.tool)
    specs = {call.tool: suite.world.spec_of(call) for call in calls} if suite.world else {}
    names = [name for name, spec in specs.items() if spec and (spec.real or spec.kind == "action")]
    text = say(
        "Every call of {names} counts as a write. If the same call twice is harmless, as with setting an address, "
        "mark that tool `idempotent`.",
        names=listed(names),
    )
    return [text] if names else []


def _start(search: Search, case: Case, clean: Trial, result: Exploration) -> Case | None:
    """Add the case to the search, and give its probe. None where it is left out."""
    probe = probe_for(case, clean)
    assert probe
    if reason := forced_ending(case, clean):
        result.skipped.append(Skipped(case.id, reason))
        return None
    result.explored.append(case.id)
    search.add(probe, clean)
    warnings = [warning for check in clean.checks for warning in check.warnings]
    if not clean.world_keeps_ledger:
        warnings.append(say("The world does not see this agent's calls, so only a repeated event could be tried."))
    result.warnings += [warning for warning in warnings if warning not in result.warnings]
    if clean.calls and not any("claims_true" in check for check in probe.all_checks()):
        result.unclaimed.append(case.id)
    return probe


def _decide(result: Exploration, unsure: list[Message], called: bool, untried: list[Message]) -> None:
    found = []
    if result.findings:
        found.append(plural(len(result.by_cause()), "Faults showed 1 flaw.", "Faults showed {n} flaws."))
    if n := len(result.variations):
        found.append(plural(n, "1 variation changed the result.", "{n} variations changed the result."))
    if not result.schedules and not result.variations_tried:
        unsure.append(say("Nothing was tried, so nothing is known."))
    elif result.explored and not result.variations_tried and not called:
        unsure.append(say("The agent made no call to the world, so no fault could strike."))
    if result.errors:
        unsure.append(plural(result.errors, "1 trial gave no result.", "{n} trials gave no result."))
    if result.unexplained:
        cases = listed(dict.fromkeys(finding.case for finding in result.unexplained))
        unsure.append(
            say("The agent went wrong at times, and not clearly because of a fault, in: {cases}.", cases=cases)
        )
    result.verdict = "fail" if found else "inconclusive" if unsure else "pass"
    result.reasons = found + unsure or [say("No flaw showed in what was tried.")]
    result.reasons += [*_limits(result), *untried]


def _limits(result: Exploration) -> Iterator[Message]:
    """What the verdict does not cover."""
    if tools := listed(dict.fromkeys(finding.tool or "" for finding in result.needs_key)):
        yield say("The backend needs an idempotency key on {tools}: no agent could be safe without one.", tools=tools)
    untried = result.untried + result.variations_untried
    if untried and result.stopped:
        yield plural(
            untried, "1 schedule or variation was left untried.", "{n} schedules or variations were left untried."
        )
    elif untried:
        yield plural(
            untried,
            "1 schedule or variation was left untried. A larger budget reaches it.",
            "{n} schedules or variations were left untried. A larger budget reaches them.",
        )
    if n := len(result.skipped):
        yield plural(n, "1 case was left out.", "{n} cases were left out.")
