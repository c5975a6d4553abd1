"""Finding the arm with the greatest sample from its Beta posterior, without drawing most of the samples.

The winning sample nearly always exceeds a threshold that most arms' samples rarely reach. For such an arm it
is enough to draw whether its sample is above the threshold, and its value only if so. The result has exactly
the distribution of drawing every sample, wherever the threshold is: its height decides only the speed.
"""

import numpy as np

from momab_dist.components.base import State
from momab_dist.components.player import Run
from momab_dist.components.policy import LanePolicy
from momab_dist.lanes import Lanes, Mask, broadcast, kernel, uniform, within
from momab_dist.lanes.beta import beta, tail_bound, try_tail

_EPOCH = 128  # rounds between moves of the threshold
_MARGIN = 0.15  # how far the threshold is below the last epoch's winning samples, as a share of their range
_EDGE = 1e-9


class BetaSampler(LanePolicy):
    """A policy in which arm k has the posterior Beta(1 + successes[k], 1 + pulls[k] − successes[k])."""

    successes = State("K")

    _threshold = State(fill=_EDGE)
    _p_below = State("K")
    """The chance that an arm's tail need not be tried, or 0 for an arm that is always drawn in full."""
    _next = State("K")
    """The next arm in this one's list of candidates, or −1."""
    _lowest = State(fill=1.0)
    _highest = State()
    """The least and the greatest winning sample of this epoch."""

    def add_successes(self, run: Run, arm: Lanes, count: Lanes) -> None:
        self.successes[arm] = successes = self.successes[arm] + count
        self._p_below[arm] = _chance_to_skip(successes, run.pulls[arm], self._threshold)

    def arm_of_greatest_sample(self, run: Run) -> Lanes:
        """Draw a sample from each arm's posterior, and return the arm with the greatest."""
        top, arm = self._best_above_threshold(run)
        missed = top <= self._threshold
        if np.any(missed):
            top, arm = self._best_below_threshold(run, missed, top, arm)
        self._lowest, self._highest = min(top, self._lowest), max(top, self._highest)
        if run.t % _EPOCH == 0:
            self._move_threshold(run)
        return arm

    def _best_above_threshold(self, run: Run) -> tuple[Lanes, Lanes]:
        full_head, tail_head = self._candidates(run)
        top, arm = broadcast(0.0), broadcast(0.0)
        while np.any(full_head >= 0):
            k, rng = max(full_head, 0.0), within(run.rng, full_head >= 0)
            successes = self.successes[k]
            sample = np.where(rng.active, beta(rng, successes, run.pulls[k] - successes), 0.0)
            top, arm = max(sample, top), np.where(sample > top, k, arm)
            full_head = np.where(rng.active, self._next[k], full_head)
        while np.any(tail_head >= 0):
            k, rng = max(tail_head, 0.0), within(run.rng, tail_head >= 0)
            successes = self.successes[k]
            sample = np.where(
                rng.active, try_tail(rng, successes, run.pulls[k] - successes, self._threshold), 0.0
            )
            top, arm = max(sample, top), np.where(sample > top, k, arm)
            tail_head = np.where(rng.active, self._next[k], tail_head)
        return top, arm

    def _candidates(self, run: Run) -> tuple[Lanes, Lanes]:
        """The heads of two linked lists: the arms to draw in full, and those whose tail must be tried."""
        full_head, tail_head = broadcast(-1.0), broadcast(-1.0)
        u, p_all_below = uniform(run.rng), broadcast(1.0)  # one number decides which tail is the next
        for k in range(run.K):
            is_full = self._p_below[k] == 0
            p_all_below = np.where(is_full, p_all_below, p_all_below * self._p_below[k])
            may_exceed = p_all_below <= u
            if np.any(is_full | may_exceed):
                self._next[k] = np.where(is_full, full_head, tail_head)
                full_head, tail_head = np.where(is_full, k, full_head), np.where(may_exceed, k, tail_head)
                u = np.where(may_exceed, uniform(within(run.rng, may_exceed)), u)
                p_all_below = np.where(may_exceed, 1.0, p_all_below)
        return full_head, tail_head

    def _best_below_threshold(self, run: Run, missed: Mask, top: Lanes, arm: Lanes) -> tuple[Lanes, Lanes]:
        """No sample exceeded the threshold, so draw the remaining ones, given that they are below it."""
        for k in range(run.K):
            pending = missed & (self._p_below[k] > 0)
            while np.any(pending):
                sample = beta(within(run.rng, pending), self.successes[k], run.pulls[k] - self.successes[k])
                better = pending & (sample <= self._threshold) & (sample > top)
                top, arm = np.where(better, sample, top), np.where(better, k, arm)
                pending &= sample > self._threshold
        return top, arm

    def _move_threshold(self, run: Run) -> None:
        threshold = self._lowest - _MARGIN * (self._highest - self._lowest)
        self._threshold, self._lowest, self._highest = max(_EDGE, min(1 - _EDGE, threshold)), 1.0, 0.0
        for k in range(run.K):
            self._p_below[k] = _chance_to_skip(self.successes[k], run.pulls[k], self._threshold)


@kernel
def _chance_to_skip(successes: Lanes, pulls: Lanes, threshold: Lanes) -> Lanes:
    p_above = tail_bound(successes, pulls - successes, threshold)
    return np.where(p_above < 0.9, 1 - p_above, 0.0)
