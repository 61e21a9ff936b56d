"""Page's CUSUM test for a rise in how often something happens.

It sums the log-likelihood ratio of "the odds have risen fivefold" against "they are as at the baseline", never
going below zero. While the true rate is at most the baseline's, the sum takes on average at least e^h
observations to reach h (Lorden, 1971). So h = ln(N) gives at most one false alarm in N.
"""

import math

from msgspec import Struct

# From 5% to about 21%. A larger rise is noticed sooner, and a smaller one later.
_ODDS_RATIO = 5.0
# The baseline is an estimate, so the test takes the upper end of this many standard errors.
_CAUTION = 1.0
_LOWEST_RATE, _HIGHEST_RATE = 0.01, 0.999
# A baseline from live traffic keeps learning from quiet stretches until it has this many, and then stands.
LEARNS_UNTIL = 5000
# The weights lag behind it, so that a fall is tested against the baseline from before the fall.
_RELEARN_EVERY = 300


class Cusum(Struct, array_like=True, gc=False):
    # The baseline: observations, and the events among them.
    seen: int = 0
    events: int = 0
    # A baseline that was given, and does not learn.
    fixed: bool = False
    total: float = 0.0
    alarm: bool = False
    # Since the sum last left zero.
    run: int = 0
    run_events: int = 0
    # What an event adds to the sum and what its absence adds, and the size of the baseline that they came from.
    up: float = 0.0
    down: float = 0.0
    weighed_at: int = 0

    def observe(self, event: bool, first_window: int, threshold: float) -> bool:
        """Whether this observation raised the alarm. It stays on until the sum is back at zero."""
        if self.seen < first_window and not self.fixed:
            self.seen += 1
            self.events += event
            return False
        if not self.weighed_at or self.seen >= self.weighed_at + _RELEARN_EVERY:
            self._weigh()
        self.run += 1
        self.run_events += event
        self.total = min(self.total + (self.up if event else self.down), threshold)
        if self.total <= 0:
            if not (self.alarm or self.fixed) and self.seen < LEARNS_UNTIL:
                self.seen += self.run
                self.events += self.run_events
            self.restart()
        elif self.total >= threshold and not self.alarm:
            self.alarm = True
            return True
        return False

    def restart(self) -> None:
        self.total, self.alarm, self.run, self.run_events = 0.0, False, 0, 0

    @property
    def before(self) -> float:
        return self.events / self.seen if self.seen else 0.0

    @property
    def lately(self) -> float:
        return self.run_events / self.run if self.run else 0.0

    def _weigh(self) -> None:
        n, rate, z = max(self.seen, 1), self.before, _CAUTION
        # The upper end of Wilson's interval.
        upper = (rate + z * z / (2 * n) + z * math.sqrt(rate * (1 - rate) / n + z * z / (4 * n * n))) / (1 + z * z / n)
        usual = min(max(upper, _LOWEST_RATE), _HIGHEST_RATE)
        risen = _ODDS_RATIO * usual / (1 + (_ODDS_RATIO - 1) * usual)
        self.up, self.down = math.log(risen / usual), math.log((1 - risen) / (1 - usual))
        self.weighed_at = n
