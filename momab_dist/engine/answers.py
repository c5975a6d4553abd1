"""A run's answer, which is the set of arms that it names as the front, and its stop."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from momab_dist.components.base import State
from momab_dist.engine.accounts import Accounts
from momab_dist.engine.memory import Part, SharedInt, Size
from momab_dist.engine.policy_view import PolicyView
from momab_dist.engine.resolved import ResolvedSetup
from momab_dist.lanes import Mask, View, mark_front
from momab_dist.lanes.jit.frames import Frame, InLanes
from momab_dist.lanes.operators import count_lanes
from momab_dist.lanes.views import first_rows

_NO_AVERAGE = -1e300


class FrontOfAverages(Frame):
    """The answer of a policy that gives none itself. An arm that was never pulled is not in it."""

    averages: Any

    def __init__(self, size: Size) -> None:
        super().__init__(FrontOfAverages, {"averages": InLanes(size.K, size.D, width=size.width)})

    def answer(self, run: Any, chosen: View) -> None:
        """A kernel."""
        view: PolicyView = run.policy_view
        pulls, arms = run.accounts.pulls, run.K
        while not np.any(pulls[arms - 1] > 0):
            arms -= 1
        for k in range(arms):
            for d in range(run.D):
                total = view.sums[k, d] if view.reads_all else view.sums_one[k]
                self.averages[k, d] = np.where(pulls[k] > 0, total / pulls[k], _NO_AVERAGE)
        mark_front(first_rows(self.averages, arms), chosen, arms - 1)


class Stopping(Part):
    """Keeps each run's `totals` as they were when it stopped. Its lane plays on until all runs have stopped.

    So that a block does not wait for a few slow runs, it can end without them: see `stragglers.py`.
    """

    has_ended = State()
    """1 in the runs that have stopped, or were put off."""
    is_put_off = State()
    all_have_ended = SharedInt()
    needs_copy = SharedInt()
    """Whether the loop must pause, for the lanes of ended runs to get a copy of a run that goes on.

    A user's code in lanes need not expect a round after its stop.
    """

    put_off_round = SharedInt()
    few = SharedInt()
    earliest = SharedInt()
    """Unless that round is given, it is the first from `earliest` on in which at most `few` runs are left."""

    def __init__(self, setup: ResolvedSetup, size: Size) -> None:
        rows = Accounts.layout(setup.K, setup.D)[0]["gaps"].stop if setup.identifies else 0
        totals = InLanes(rows, width=size.width)
        super().__init__(
            size,
            {
                "totals": totals,
                "is_needed": setup.identifies,
                "copies": not (setup.policy.is_builtin() or setup.policy.single_run),
            },
        )

    def keep(self, accounts: Accounts, stops: Mask, t: int) -> None:
        """A kernel: copy the totals of the runs that had not ended, and end the runs in `stops`."""
        had_ended = self.has_ended > 0
        for row in range(len(self.totals)):
            self.totals[row] = np.where(had_ended, self.totals[row], accounts.lanes[row])
        self.has_ended = had_ended | stops
        left = count_lanes(self.has_ended == 0)
        self.all_have_ended = left == 0
        if 0 < left <= self.few and not self.put_off_round:
            self.put_off_round = max(t, self.earliest)

    def put_off(self) -> None:
        """A kernel: end the runs that are left, whose totals are then of no use."""
        self.is_put_off, self.has_ended, self.all_have_ended = self.has_ended == 0, 1.0, True

    def state(self) -> dict[str, NDArray[Any]]:
        return super().state() | {"totals": self["totals"]}
