import numpy as np

from momab_dist.components.base import State
from momab_dist.components.player import Run
from momab_dist.lanes import Lanes, Mask, View, broadcast, within
from momab_dist.lanes.choice import arm_at
from momab_dist.policies._identification import FixedConfidence, leads

_LIL_WEIGHT = 1.0
_UNKNOWN = -1.0


class APE(FixedConfidence, name="ape"):
    """Adaptive Pareto Exploration (Kone, Kaufmann & Richert 2023), which stops when it is sure of the front.

    Let M(i, j) be the most by which the average of arm i exceeds that of j in any objective, and low(i) and
    high(i) the least M(i, j) − β(i, j) and M(i, j) + β(i, j) over j ≠ i. OPT holds the arms with
    low + epsilon > 0. If it has k arms, it is the answer. If every other arm has high < 0, the answer is the
    arms with high ≥ 0. Otherwise let b be the arm outside OPT with the greatest high, and c the arm that
    gives low(b). The less pulled of the two is pulled, or b if they are level.
    """

    # A pull changes only the pairs that hold the pulled arm, so a round need not look at all K² of them.
    # Each arm keeps one pair as evidence, and is compared with all others only when that no longer serves.
    _blocker = State("K")
    """An arm j that keeps this one out of OPT, K if none does, or `_UNKNOWN`."""
    _high_rival = State("K")
    _high = State("K")
    """An arm j, and M + β against it. That is at least this arm's high, and is usually equal to it."""

    _first_parts = State("K")
    _second_parts = State("K")
    _point = State("D")
    _values = State("K")
    _next_arm = State()

    def start(self, run: Run) -> None:
        for k in range(run.K):
            self._update_arm(run, broadcast(k), run.pulls[k])
            self._blocker[k], self._high[k], self._high_rival[k] = _UNKNOWN, np.inf, _UNKNOWN

    def choose(self, run: Run) -> Lanes:
        return self._next_arm

    def learn(self, run: Run, arm: Lanes, reward: View) -> None:
        parts = self._update_arm(run, arm, run._arm_pulls)
        blocker, high, high_rival = broadcast(run.K), broadcast(np.inf), arm
        low = broadcast(np.inf)
        for k in range(run.K):
            own_lead, lead = leads(self._point, self.means[k])
            beta = self.beta(parts, (self._first_parts[k], self._second_parts[k]))
            own_lead = np.where(arm == k, np.inf, own_lead)
            blocker, low = np.where(own_lead - beta < low, k, blocker), min(own_lead - beta, low)
            high_rival, high = np.where(own_lead + beta < high, k, high_rival), min(own_lead + beta, high)

            known = self._blocker[k]
            self._blocker[k] = np.where(
                lead - beta + self.epsilon > 0,
                np.where(known == arm, _UNKNOWN, known),
                np.where(known == run.K, arm, known),
            )
            replaces = (self._high_rival[k] == arm) | (lead + beta < self._high[k])
            self._high[k] = np.where(replaces, lead + beta, self._high[k])
            self._high_rival[k] = np.where(replaces, arm, self._high_rival[k])
        self._blocker[arm] = np.where(low + self.epsilon > 0, run.K, blocker)
        self._high[arm], self._high_rival[arm] = high, high_rival

    def should_stop(self, run: Run) -> Mask:
        for k in range(run.K):
            is_unknown = self._blocker[k] == _UNKNOWN
            if np.any(is_unknown):
                low, _, _ = self._compare_with_all(run, broadcast(k))
                blocker = np.where(low + self.epsilon > 0, run.K, self._least_rival(run, low))
                self._blocker[k] = np.where(is_unknown, blocker, self._blocker[k])

        b, is_open = broadcast(0.0), self._is_finished == 0
        while True:
            top, found = broadcast(-np.inf), broadcast(0.0)
            for k in range(run.K):
                is_in_opt = self._blocker[k] == run.K
                self._values[k] = np.where(is_in_opt, -np.inf, self._high[k])
                top, found = max(self._values[k], top), found + is_in_opt
            is_done = (top < 0) | (found >= self._enough)
            is_open &= ~is_done
            b = np.where(
                is_open, arm_at(within(run.rng, is_open), self._values, np.where(is_open, top, np.inf)), b
            )
            low, high, high_rival = self._compare_with_all(run, b)
            is_open &= high < top
            if not np.any(is_open):
                break
            self._high[b] = np.where(is_open, high, self._high[b])
            self._high_rival[b] = np.where(is_open, high_rival, self._high_rival[b])

        c = arm_at(run.rng, self._values, -low)
        self._next_arm = np.where(run.pulls[c] < run.pulls[b], c, b)
        stops = is_done & (self._is_finished == 0)
        if np.any(stops):
            self._finish(run, stops, found >= self._enough)
        return stops

    def _finish(self, run: Run, stops: Mask, has_enough: Mask) -> None:
        for k in range(run.K):
            is_in_opt = self._blocker[k] == run.K
            if np.any(stops & is_in_opt):
                is_in_opt &= has_enough | (self._compare_with_all(run, broadcast(k))[1] >= 0)
            self._named[k] = np.where(stops, is_in_opt, self._named[k])
        self._is_finished += stops

    def _update_arm(self, run: Run, arm: Lanes, pulls: Lanes) -> tuple[Lanes, Lanes]:
        """Returns the arm's parts of β, and leaves its averages in `_point`."""
        for d in range(run.D):
            self.means[arm, d] = self._point[d] = self.average(run, arm, d, pulls)
        self._first_parts[arm], self._second_parts[arm] = parts = self.bonus_parts(pulls, _LIL_WEIGHT)
        return parts

    def _compare_with_all(self, run: Run, arm: Lanes) -> tuple[Lanes, Lanes, Lanes]:
        """The arm's low, its high, and the rival that gives that high. `_values[j]` becomes β − M(arm, j)."""
        parts = self._first_parts[arm], self._second_parts[arm]
        for d in range(run.D):
            self._point[d] = self.means[arm, d]
        low, high, high_rival = broadcast(np.inf), broadcast(np.inf), arm
        for k in range(run.K):
            lead = np.where(arm == k, np.inf, leads(self._point, self.means[k])[0])
            beta = self.beta(parts, (self._first_parts[k], self._second_parts[k]))
            self._values[k], low = beta - lead, min(lead - beta, low)
            high_rival, high = np.where(lead + beta < high, k, high_rival), min(lead + beta, high)
        return low, high, high_rival

    def _least_rival(self, run: Run, low: Lanes) -> Lanes:
        """An arm that gives the `low` which `_compare_with_all` has just found."""
        rival = broadcast(0.0)
        for k in range(run.K):
            rival = np.where(self._values[k] == -low, k, rival)
        return rival
