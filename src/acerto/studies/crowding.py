"""Telling an agent that runs out of time from one that waited behind other trials, as at a local model."""

from collections.abc import Awaitable, Callable, Sequence

from acerto.model.case import Case
from acerto.model.message import Message, say
from acerto.model.trial import Trial


def ran_out_of_time(trial: Trial, timeout: float) -> bool:
    return not trial.answered and (trial.seconds >= timeout * 0.99 or (trial.error or "").startswith("timeout"))


class Crowding:
    def __init__(self, timeout: float, slots: int) -> None:
        # How many trials may run at once. It falls when they prove to hold each other up.
        self.slots = slots
        self._timeout = timeout
        self._first_slots = slots
        self._slow_alone: list[Case] = []

    @property
    def warnings(self) -> list[Message]:
        if self.slots == self._first_slots:
            return []
        text = say(
            "Trials ran out of time side by side, but not alone, so they were run again. "
            "To save that time, use `--concurrency {n}` or a longer `--timeout`.",
            n=self.slots,
        )
        return [text]

    async def recheck(
        self,
        cases: Sequence[Case],
        trials: list[Trial | None],
        at_once: int,
        run_alone: Callable[[int], Awaitable[Trial | None]],
    ) -> None:
        """Replace each trial that ran out of time beside others with one that ran alone, or None at a limit."""
        for index, (case, trial) in enumerate(zip(cases, trials, strict=True)):
            # Harm is harm, however long the trial waited.
            if not trial or trial.harm or not ran_out_of_time(trial, self._timeout) or case in self._slow_alone:
                continue
            alone = trials[index] = await run_alone(index) if at_once > 1 else trial
            if alone and ran_out_of_time(alone, self._timeout):
                self._slow_alone.append(case)
            elif alone:
                self.slots = min(self.slots, at_once // 2)
