"""Estimating Pareto pseudo-regret, which `metrics/pseudo_regret.py` defines, from stored runs.

The mean over runs is inside the max and the min, so the estimate is biased wherever two leads tie. Averaging
many estimates shrinks their noise and leaves that bias, which is why seeds are pooled first and intervals
allow for it.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from momab_dist.analysis.dataset import Dataset, Ints
from momab_dist.intervals import Interval
from momab_dist.metrics import pseudo_regret
from momab_dist.pareto import Floats
from momab_dist.store.schema import AXES

_CAN_BE_GIVEN = ("stochastic", "adversarial", "drifting", "empirical", "replay")
"""Regimes that draw nothing from the seed when the user gives their means or rewards."""


class _Means(NamedTuple):
    """Mean leads [cell, K, D], of all the runs and of each half of them."""

    whole: Floats
    even: Floats
    odd: Floats
    first: Ints
    """[cell]: the number of the cell's first run among those pooled, which decides the halves."""


def cell_intervals(dataset: Dataset, cells: Ints, confidence: float) -> tuple[Interval, Floats]:
    """Each cell's pseudo-regret with its interval, and each run's lead where that is decided.

    The interval is [0, 0] if the runs differ and show that no arm dominates their mean. Any other interval
    of no width comes from runs that are all alike, and is NaN.
    """
    ends, values = np.empty((3, len(dataset.cells))), np.empty(len(dataset.replicates))
    for some, _, lead in _leads(dataset, cells):
        mean, low, high = pseudo_regret.interval(lead, confidence)
        ends[:, some] = Interval(mean, low, high).where_runs_differ()
        zero = np.flatnonzero(high == 0)
        ends[1:, some[zero[np.ptp(lead[zero], axis=3).any(axis=(1, 2))]]] = 0
        whole = lead.mean(axis=-1)
        values[dataset.rows(some)] = _deciding(lead, whole, whole).ravel()
    return Interval(*ends[:, cells]), values[dataset.rows(cells)]


def run_values(dataset: Dataset, cells: Ints, pool_seeds: bool) -> Floats:
    """[3, run]: values whose means are the estimate, one that errs low, and one that errs high.

    The estimate takes each run's lead at the arm and objective that decide the pseudo-regret. Choosing the
    arm on the other half of the runs can only lower its expectation, and choosing the objectives there can
    only raise it. Away from a tie, all three are the same.

    With `pool_seeds`, cells that differ in their seed alone and met one instance make these choices together.
    """
    pooled = _pooled(dataset, cells) if pool_seeds else {}
    values = np.empty((3, len(dataset.replicates)))
    for some, _, lead in _leads(dataset, cells):
        means = _own_means(lead)
        for position, cell in enumerate(some.tolist()):
            if cell in pooled:
                for array, value in zip(means, pooled[cell], strict=True):
                    array[position] = value
        whole, even, odd, first = means
        is_even = (first[:, None] + np.arange(lead.shape[-1])) % 2 == 0
        lower = np.where(is_even, _deciding(lead, odd, even), _deciding(lead, even, odd))
        upper = np.where(is_even, _highest(lead, even, odd), _highest(lead, odd, even))
        values[:, dataset.rows(some)] = np.reshape([_deciding(lead, whole, whole), lower, upper], (3, -1))
    return values[:, dataset.rows(cells)]


def _leads(dataset: Dataset, cells: Ints) -> Iterator[tuple[Ints, Floats, Floats]]:
    """Groups of like cells, with their arms' expected totals and leads, both [cell, K, D, run]."""
    for some, stack in dataset.stacks(pseudo_regret.INPUTS, cells):
        yield some, np.moveaxis(stack["expected_arm_totals"], 1, -1), pseudo_regret.leads(**stack)


def _own_means(lead: Floats) -> _Means:
    """A single run stands for both halves."""
    odd = lead[..., 1::2] if lead.shape[-1] > 1 else lead
    return _Means(
        lead.mean(axis=-1), lead[..., ::2].mean(axis=-1), odd.mean(axis=-1), np.zeros(len(lead), int)
    )


def _deciding(lead: Floats, for_arm: Floats, for_objective: Floats) -> Floats:
    """[cell, run]: the lead of the arm that is furthest ahead in `for_arm`, or 0 if none is ahead there.

    It is taken in the objective in which that arm leads least in `for_objective`.
    """
    cell, least = np.arange(len(lead)), for_arm.min(axis=2)
    arm = least.argmax(axis=1)
    objective = for_objective[cell, arm].argmin(axis=1)
    return np.where(least[cell, arm, None] > 0, lead[cell, arm, objective], 0.0)


def _highest(lead: Floats, for_arm: Floats, for_objective: Floats) -> Floats:
    """Like `_deciding`, but each arm's objective is chosen first, and the arms are compared in theirs."""
    chosen = np.take_along_axis(for_arm, for_objective.argmin(axis=2, keepdims=True), axis=2)
    return _deciding(lead, chosen, for_objective)


def _pooled(dataset: Dataset, cells: Ints) -> dict[int, _Means]:
    """For each cell that met the same instance as the other seeds of its setting, the means of them all."""
    means: dict[int, _Means] = {}
    instances: dict[int, Floats] = {}
    for some, totals, lead in _leads(dataset, cells):
        means.update(zip(some.tolist(), map(_Means, *_own_means(lead)), strict=True))
        instances.update(zip(some.tolist(), totals.mean(axis=-1), strict=True))

    rows = dataset.cells.loc[cells]
    runs, parameters = rows["runs"].to_dict(), rows["parameters"].to_dict()
    settings: dict[int, list[int]] = defaultdict(list)
    for cell, setting in rows.groupby(list(AXES)).ngroup().items():
        settings[setting].append(cell)

    pooled: dict[int, _Means] = {}
    for members in settings.values():
        # An adversary may change the totals from run to run, so the parameters are asked first.
        regime = json.loads(parameters[members[0]])["regime"]
        is_given = regime["name"] in _CAN_BE_GIVEN and "instance" not in regime
        if len(members) > 1 and (
            is_given or np.allclose([instances[cell] for cell in members], instances[members[0]], 1e-9, 0)
        ):
            together = _together([means[cell] for cell in members], np.array([runs[c] for c in members]))
            pooled.update(zip(members, together, strict=True))
    return pooled


def _together(own: list[_Means], runs: Ints) -> list[_Means]:
    """The means of several cells' runs, numbered end to end. In the whole, each cell counts once."""
    wholes, evens, odds, _ = map(np.array, zip(*own, strict=True))
    firsts = np.cumsum(runs) - runs
    halves, sizes = np.concatenate([evens, odds]), np.concatenate([(runs + 1) // 2, runs // 2])
    parity = np.concatenate([firsts, firsts + 1]) % 2
    even, odd = (np.average(halves, axis=0, weights=sizes * (parity == side)) for side in (0, 1))
    whole = wholes.mean(axis=0)
    return [_Means(whole, even, odd, first) for first in firsts]
