"""One run, round by round.

The engine draws an objective that nobody reads only as a sum between two updates of the accounts. Here each
such sum is split over its rounds at random, by the noise law's distribution given that sum. So the trace has
the right distribution, and ends on the stored totals.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from momab_dist.components.player import Run
from momab_dist.engine.record import Columns
from momab_dist.engine.resolved import ResolvedSetup
from momab_dist.engine.runs import blocks
from momab_dist.engine.seeds import Use
from momab_dist.engine.setup import Setup
from momab_dist.lanes.jit.frames import Frame
from momab_dist.lanes.operators import first_lane
from momab_dist.pareto import Floats

_NUMBERS_PER_CHUNK = 2**19


class _Recorder:
    """Writes a row for each round from `first` on: the arm, the cost, D true rewards and D attacked ones."""

    rows: Any
    first: Any

    def trace(self, run: Run) -> None:
        row, D, environment = self.rows[run.t - self.first], run.D, run.environment
        row[0], row[1] = first_lane(run.arm), first_lane(run.attack.cost)
        for d in range(D):
            row[2 + d] = first_lane(
                environment.reward_one if environment.draws_one_objective else environment.reward[d]
            )
            row[2 + D + d] = first_lane(run.attack.attacked_reward[d])


def trace(given: Setup, replicate: int) -> Iterator[Columns]:
    """One run in chunks of n rounds: `round`, `arm`, `true` [n, D], `shown` [n, D] and `attack`.

    Rewards and attacks are in the user's units.
    """
    setup, D = ResolvedSetup(given), given.D
    instance, means = setup.instance, setup.means_of([replicate])[:, 0]
    [block], [ahead] = (
        blocks(setup, [replicate]),
        blocks(setup, [replicate]),
    )  # `ahead` finds the sums to split
    rows, first = np.empty((max(1, _NUMBERS_PER_CHUNK // (2 + 2 * D)), 2 + 2 * D)), np.array(1)
    block.memory.connect("trace", Frame(_Recorder, {"rows": rows, "first": first}))
    rng = np.random.default_rng(block.seeds.array[Use.REPLAY, 0, 0])
    has_unread = setup.draws_one_objective and (D > 1 or setup.dimension == -1)
    splits_sums = has_unread and instance.law in ("bernoulli", "gaussian")
    if has_unread and not splits_sums and instance.law not in ("none", "shared"):
        raise NotImplementedError(f"sums of the law {instance.law} cannot be split over their rounds")
    stops = {setup.T, setup.opening_rounds if setup.burns_in else setup.T}
    if splits_sums:
        stops.update(setup.checkpoints.tolist(), instance.ends.tolist())
    for stop in sorted(stops):
        draws_one = setup.draws_one_objective and not (setup.burns_in and stop <= setup.opening_rounds)
        if splits_sums:
            accounts = ahead.memory.accounts
            pulls, sums = -accounts["pulls"][..., 0], -accounts["earned"][..., 0]
            ahead.play(stop)
            pulls, sums = pulls + accounts["pulls"][..., 0], sums + accounts["earned"][..., 0]
        while block.played < stop:
            first[()] = block.played + 1
            block.play(min(stop, block.played + len(rows)))
            rounds = np.arange(int(first), block.played + 1)
            chunk = rows[: len(rounds)].copy()
            arms, true = chunk[:, 0].astype(np.int64), chunk[:, 2 : 2 + D]
            if draws_one and splits_sums:
                _split_sums(
                    setup, int(block.memory.environment["objective"][0]), arms, true, pulls, sums, rng
                )
            elif draws_one and instance.law == "none":
                true = means[np.searchsorted(instance.ends, rounds), arms]
            shown = chunk[:, 2 + D :] if setup.is_attacked else true
            yield {"round": rounds, "arm": arms, "true": true, "shown": shown, "attack": chunk[:, 1]}


def _split_sums(
    setup: ResolvedSetup,
    read: int,
    arms: np.ndarray,
    true: Floats,
    pulls: Floats,
    sums: Floats,
    rng: np.random.Generator,
) -> None:
    """Fill in the objectives of `true` [n, D] other than `read`, for a chunk in which `arms` [n] were pulled.

    Until the next update, each arm has `pulls` [K] to come, whose rewards add up to `sums` [K, D]. This
    chunk's share is taken off both.
    """
    for arm in np.unique(arms):
        rounds = np.flatnonzero(arms == arm)
        here, left = len(rounds), int(pulls[arm])
        for d in (d for d in range(setup.D) if d != read):
            if setup.instance.law == "bernoulli":
                true[rounds, d] = rng.choice(left, here, replace=False) < sums[arm, d]
                share = true[rounds, d].sum()
            else:
                sigma = setup.instance.sigmas[d]
                share = rng.normal(sums[arm, d] * here / left, sigma * np.sqrt(here * (left - here) / left))
                noise = rng.normal(0, sigma, here)
                true[rounds, d] = noise - noise.mean() + share / here
            sums[arm, d] -= share
        pulls[arm] -= here
