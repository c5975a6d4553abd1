"""The accounts: the totals from which every metric is computed. Nothing else in the engine keeps a score.

A round only counts the pull and adds up what was drawn. The totals are brought up to date at each checkpoint
and at the end of each phase. Between two such updates the means are constant, so the rewards that nobody read
are added as one sum for each arm and objective.
"""

from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from momab_dist.components.base import State
from momab_dist.engine.environment import Environment
from momab_dist.engine.memory import Part, SharedInt
from momab_dist.engine.resolved import ResolvedSetup
from momab_dist.lanes import WIDTH, Lanes, View, add_at
from momab_dist.lanes.jit.frames import InLanes
from momab_dist.metrics import METRICS, Metric, Quantities
from momab_dist.metrics.definitions import ROUNDING
from momab_dist.pareto import Floats

Columns = dict[str, NDArray[Any]]
"""Arrays by column name, with the runs on the first axis. NaN or a negative integer means null."""

_MOST_RECORDED = 2**17  # rows of lanes, which is 32 MB


class Accounts(Part):
    """The totals of 32 runs. The first ten are those that metrics can name, and `metrics/` describes them."""

    pulls = State("K")
    collected = State("D")
    arm_totals = State("K", "D")
    expected_collected = State("D")
    expected_arm_totals = State("K", "D")
    attack_cost = State()
    arm_costs = State("K")
    counterfactuals = State("K")
    pulled_counterfactuals = State()
    clipped = State()

    earned = State("K", "D")
    """The sum of the true rewards of each arm's pulls, while every objective is drawn."""
    earned_one = State("K")
    """The same while one objective is drawn."""
    revealed_unpulled = State("K")
    """The rounds since the last update in which an arm's reward was drawn though it was not pulled."""

    updated_round = SharedInt()
    updated_pulls = State("K")
    updated_earned = State("K", "D")
    updated_earned_one = State("K")
    """The round of the last update, and `pulls`, `earned` and `earned_one` as they were then."""
    last_earned = State("K", "D")
    """What each arm's pulls earned between the last two updates, in every objective."""

    has_counterfactuals = SharedInt()
    round_counterfactuals = State("K")
    """The ᾱ that the attacker has reported in this round."""
    has_mean_change = SharedInt()
    changed_arm = State()
    mean_change = State("D")
    """The change to one arm's means that the adversary has reported in this round."""

    checkpoint = SharedInt()
    """How many checkpoints have passed."""
    in_curves = SharedInt()
    """How many of those are in the curves. The totals at the others are waiting in `recorded`."""

    def __init__(self, setup: ResolvedSetup) -> None:
        self._setup = setup
        self._curve_metrics = [metric for metric in METRICS.values() if metric.curve]
        self._curves: dict[str, Floats] = {}
        self._sources = _sources(setup)
        wanted = {self._sources.get(name) for metric in self._curve_metrics for name in metric.inputs}
        rows, shapes = self.layout(setup.K, setup.D)
        self._recorded_shapes = {name: shape for name, shape in shapes.items() if name in wanted}
        recorded_rows = np.array(
            [row for name in self._recorded_shapes for row in range(rows[name].start, rows[name].stop)]
        )
        capacity = min(len(setup.checkpoints), max(1, _MOST_RECORDED // len(recorded_rows)))
        constants = {
            "checkpoints": setup.checkpoints,
            "is_noiseless": setup.is_noiseless,
            "recorded_rows": recorded_rows,
            "recorded": InLanes(capacity, len(recorded_rows)),
        }
        super().__init__(setup.K, setup.D, constants)
        for metric in self._curve_metrics:
            sizes = [getattr(setup, size) for size in metric.shape]
            self._curves[metric.name] = np.empty((WIDTH, len(setup.checkpoints), *sizes))

    # Kernels for each round

    def add_pull(self, arm: Lanes, true: View) -> None:
        """Add a pull's rewards in every objective, with what the adversary reported for that arm."""
        for d in range(self.D):
            add_at(self.earned, (arm, d), true[d])
        if self.has_counterfactuals:
            self.pulled_counterfactuals += self.round_counterfactuals[arm]
            for k in range(self.K):
                self.round_counterfactuals[k] = 0.0
            self.has_counterfactuals = False
        if self.has_mean_change:
            for d in range(self.D):
                self.expected_collected[d] += np.where(arm == self.changed_arm, self.mean_change[d], 0.0)
            self.has_mean_change = False

    def add_revealed(self, environment: Environment, arm: Lanes) -> None:
        """Add this round's revealed rewards of the arms that were not pulled to their totals."""
        for slot in range(environment.reveals):
            other = environment.revealed_arm[slot]
            unpulled = (environment.revealed_where[slot] > 0) & (other != arm)
            add_at(self.revealed_unpulled, other, unpulled)
            for d in range(0 if self.is_noiseless else self.D):
                add_at(self.arm_totals, (other, d), np.where(unpulled, environment.rewards[other, d], 0.0))

    def add_cost(self, arm: Lanes, cost: Lanes) -> None:
        if np.any(cost > 0):
            self.attack_cost += cost
            add_at(self.arm_costs, arm, cost)

    def add_counterfactual(self, k: int, amount: Lanes) -> None:
        """Note ᾱ of arm k, before the pull."""
        self.counterfactuals[k] += amount
        self.round_counterfactuals[k], self.has_counterfactuals = amount, True

    def add_mean_change(self, arm: Lanes, d: int, change: Lanes) -> None:
        """Note how the adversary has changed this round's mean of one arm, before the pull."""
        add_at(self.expected_arm_totals, (arm, d), change)
        self.changed_arm, self.mean_change[d], self.has_mean_change = arm, change, True

    # Kernels for a checkpoint or the end of a phase

    def update_totals(self, environment: Environment, t: int) -> None:
        """Bring the totals up to round t, and record them if that is a checkpoint."""
        for k in range(self.K):
            self.update_arm(environment, k, t - self.updated_round)
        self.updated_round = t
        if t == self.checkpoints[self.checkpoint]:
            record = self.recorded[self.checkpoint - self.in_curves]
            for row in range(len(record)):
                record[row] = self.lanes[self.recorded_rows[row]]
            self.checkpoint += 1

    def update_arm(self, environment: Environment, k: int, rounds: int) -> None:
        pulled = self.pulls[k] - self.updated_pulls[k]
        self.updated_pulls[k] = self.pulls[k]
        for d in range(self.D):
            self.expected_collected[d] += pulled * environment.mean(k, d)
            self.expected_arm_totals[k, d] += rounds * environment.mean(k, d)
        if self.is_noiseless:  # the drawn totals are the expected ones
            return

        if environment.draws_one_objective:
            earned = self.earned_one[k] - self.updated_earned_one[k]
            self.updated_earned_one[k] = self.earned_one[k]
            environment.draw_sum(k, pulled, environment.objective, earned)
            for d in range(self.D):
                self.last_earned[k, d] = environment.drawn_sum[d]
        else:
            for d in range(self.D):
                self.last_earned[k, d] = self.earned[k, d] - self.updated_earned[k, d]
                self.updated_earned[k, d] = self.earned[k, d]

        environment.draw_sum(k, rounds - pulled - self.revealed_unpulled[k], -1.0, 0.0)
        self.revealed_unpulled[k] = 0.0
        for d in range(self.D):
            self.collected[d] += self.last_earned[k, d]
            self.arm_totals[k, d] += self.last_earned[k, d] + environment.drawn_sum[d]

    # Plain Python

    def last_round_with_room(self) -> int:
        """How far the runs can be played before `extend_curves` has to empty `recorded`."""
        checkpoints = self._setup.checkpoints
        return int(checkpoints[min(len(checkpoints), self["in_curves"] + len(self["recorded"])) - 1])

    def extend_curves(self) -> None:
        """Compute the curves at the checkpoints that were recorded since the last call."""
        new = slice(int(self["in_curves"]), int(self["checkpoint"]))
        recorded, totals, start = self.values["recorded"].by_run()[:, : new.stop - new.start], {}, 0
        for name, shape in self._recorded_shapes.items():
            rows = slice(start, start := start + prod(shape))
            totals[name] = recorded[:, :, rows].reshape(*recorded.shape[:2], *shape)
        quantities = self._quantities(totals, self._setup.checkpoints[new])
        for metric in self._curve_metrics:
            self._curves[metric.name][:, new] = quantities[metric.name]
        self["in_curves"][()] = new.stop

    def columns(self, dimension: Floats) -> Columns:
        """Every metric and curve of the 32 finished runs. `dimension` is the objective that each read."""
        setup = self._setup
        quantities = self._quantities({name: self.values[name].by_run() for name in self.rows}, setup.T)
        quantities |= {name: curve[:, -1] for name, curve in self._curves.items()} | {"dimension": dimension}
        tolerance = ROUNDING * np.abs(quantities["arm_totals"]).max(axis=1).min(axis=1)
        if not setup.totals_may_tie_inexactly:
            tolerance[:] = 0
        stored = [metric for metric in METRICS.values() if not metric.per_cell]
        columns = {metric.name: _finished(metric, quantities[metric.name], tolerance) for metric in stored}
        growing = tolerance[:, None] * (setup.checkpoints / setup.T)
        for metric in self._curve_metrics:
            columns[f"curve_{metric.name}"] = _finished(metric, self._curves[metric.name], growing)
        return columns

    def state(self) -> dict[str, NDArray[Any]]:
        curves = {f"curve_{name}": curve for name, curve in self._curves.items()}
        return super().state() | curves | {"recorded": self["recorded"]}

    def _quantities(self, totals: dict[str, Floats], rounds: Any) -> Quantities:
        setup = self._setup
        given = {name: totals[source] for name, source in self._sources.items() if source in totals}
        constants = {
            "T": rounds,
            "gaps": setup.gaps,
            "target": setup.target,
            "knows_means": setup.knows_means,
        }
        return Quantities(given | constants)


def _sources(setup: ResolvedSetup) -> dict[str, str]:
    """For each total that metrics can name, the `State` that holds it in this cell."""
    drawn, expected = ("collected", "arm_totals"), ("expected_collected", "expected_arm_totals")
    planned, paid = ("counterfactuals", "pulled_counterfactuals"), ("arm_costs", "attack_cost")
    sources = {name: name for name in ("pulls", "clipped", *drawn, *expected, *planned, *paid)}
    if setup.is_noiseless:
        sources.update(zip(drawn, expected, strict=True))
    if not setup.knows_means:
        sources.update(zip(expected, drawn, strict=True))
    if not setup.adversary.reports_counterfactuals:  # then ᾱ is the cost on the pulled arm
        sources.update(zip(planned, paid, strict=True))
    return sources


def _finished(metric: Metric, values: Floats, tolerance: Floats) -> NDArray[Any]:
    """A metric's values in an array of their own, with the right type, and 0 where they are only rounding."""
    if metric.rounds_to_zero:
        limit = tolerance.reshape(*tolerance.shape, *[1] * len(metric.shape))
        values = np.where(np.abs(values) <= limit, 0.0, values)
    return values.astype(metric.dtype, order="C")
