"""The environment: the true rewards of a block's runs.

The noise of a reward is a hash of the run, the arm, the objective and the number of the pull. So the n-th
pull of an arm meets the same noise under every policy, and comparisons need fewer runs. The rounds in which
an arm is not pulled are numbered −1, −2 and so on.

Only what somebody reads is drawn round by round: one objective of the pulled arm if that is all that the
policy is shown, else all its objectives, and any other arm that the adversary asks to see. The accounts add
the rest later, as sums drawn from the same distribution.

The rest of the engine reaches the noise through the three hooks in `DRAWS`, and the means through this class.
"""

import numpy as np
from numba import types

from momab_dist.components.base import State
from momab_dist.engine.memory import Part, SharedInt, Size
from momab_dist.engine.resolved import ResolvedSetup
from momab_dist.engine.seeds import Seeds, Use
from momab_dist.lanes import Lanes, Mask, broadcast
from momab_dist.lanes.jit.compiler import hook
from momab_dist.lanes.jit.frames import Frame, Hook, InLanes
from momab_dist.lanes.types import LANES
from momab_dist.pareto import Floats

DRAWS = {
    "draw_one": (LANES, LANES),
    "draw_all": (LANES, LANES),
    "draw_sum": (types.int64, types.int64, LANES, LANES),
}
"""The kernels of a noise law, which `noise.py` describes, with the types of their arguments."""
_REWARDS = int(Use.REWARDS)


class Environment(Part):
    """Means that are constant within phases, and a noise law around them.

    `means` has a row for each phase. It holds one instance's K·D means, or under `per_run` those of every
    lane's instance, one after another. Under contexts it is not read: `features.py` writes each round's
    means to `phase_means`.
    """

    reward = State("D")
    """The true rewards that were drawn last. After the pull, those of the pulled arm."""
    reward_one = State()
    """The same for the one objective that is drawn, if `draws_one_objective`."""
    drawn_sum = State("D")
    """Where `draw_sum` leaves its result."""

    draws_one_objective = SharedInt()
    objective = State()
    """The objective that each run's policy reads, or −1 if it reads none or all."""
    objective_sigma = State()
    objective_key = State()

    phase = SharedInt()
    means_offset = State()
    """Where each run's instance begins in a row of `means`."""
    phase_means = State("K", "D")
    objective_means = State("K")
    """If `copies_means`: this phase's means in lanes, and those in `objective`, as far as they are needed."""

    round = SharedInt()
    """The present round, as far as `reveal` and `draw_sum` need to know it."""
    chosen_arm = State()
    """The arm that is about to be pulled, which the adversary does not know yet."""
    rewards = State("K", "D")
    """This round's true rewards of the arms that were revealed to the adversary."""
    reveals = SharedInt()
    """How often `reveal` has drawn in this round."""
    revealed_arm = State("K")
    revealed_where = State("K")
    """For each of those times: the arm, and 1 in the runs for which it was drawn."""
    all_revealed = SharedInt()

    def __init__(self, setup: ResolvedSetup, size: Size, seeds: Seeds, pulls: InLanes, noise: Frame) -> None:
        instance = setup.instance
        phases, means = len(instance.ends), setup.K * setup.D
        constants = {
            "per_run": setup.per_run,
            "means": np.zeros((phases, size.width * means))
            if setup.per_run
            else instance.means.reshape(phases, -1),
            "copies_means": setup.has_long_phases or setup.has_contexts,
            "means_differ": setup.has_contexts or (setup.per_run and setup.has_long_phases),
            "has_contexts": setup.has_contexts,
            "ends": instance.ends,
            "sigmas": instance.sigmas,
            "is_shared": instance.law == "shared",
            "reveals_all": setup.reveals_all,
            "keys": seeds.values["words"],
            "pulls": pulls,
        }
        super().__init__(size, constants | {name: Hook(arguments) for name, arguments in DRAWS.items()})
        needed = {"draw_sum", "draw_one" if setup.draws_one_objective else "draw_all"}
        for name in needed | ({"draw_all"} if setup.burns_in else set()):
            self.rewire(name, hook(noise, name, self, *DRAWS[name], returns=name == "draw_one"))

    # Kernels for the means

    def entry(self, row: Floats, k: int, d: int) -> Lanes:
        """Each run's entry for arm k and objective d, in an array that is laid out like a row of `means`."""
        return row[self.means_offset + (k * self.D + d)] if self.per_run else broadcast(row[k * self.D + d])

    def mean(self, k: int, d: int) -> Lanes:
        """This phase's mean of arm k, which is the same arm in every run."""
        if self.means_differ:  # between the lanes, and they are in `phase_means`
            return self.phase_means[k, d]
        return self.entry(self.means[self.phase], k, d)

    def mean_of(self, arm: Lanes, d: int) -> Lanes:
        """This phase's mean of `arm`, which may be another arm in each run."""
        if self.copies_means and not self.draws_one_objective:
            return self.phase_means[arm, d]
        return self.look_up(arm, d)

    def objective_mean_of(self, arm: Lanes) -> Lanes:
        return self.objective_means[arm] if self.copies_means else self.look_up(arm, self.objective)

    def look_up(self, arm: Lanes, objective: Lanes) -> Lanes:
        """Such a mean from `means` itself, where it has not been copied to lanes."""
        return self.means[self.phase][self.means_offset + (arm * self.D + objective)]

    def set_objective(self, objective: Lanes) -> None:
        self.objective, self.objective_sigma = objective, self.sigmas[max(objective, 0.0)]
        self.objective_key = self.keys[_REWARDS][broadcast(0.0) if self.is_shared else max(objective, 0.0)]

    def load_means(self) -> None:
        """Copy this phase's means to lanes, where looking them up is faster."""
        for k in range(self.K if self.copies_means and not self.has_contexts else 0):
            if self.draws_one_objective:
                self.objective_means[k] = self.look_up(k, max(self.objective, 0.0))
            if self.per_run or not self.draws_one_objective:
                for d in range(self.D):
                    self.phase_means[k, d] = self.entry(self.means[self.phase], k, d)

    # Kernels for a round in which every objective is drawn

    def start_round(self, t: int, arm: Lanes) -> None:
        """Forget what was revealed in the last round, and reveal every arm if the adversary sees them all."""
        self.round, self.chosen_arm, self.reveals, self.all_revealed = t, arm, 0, False
        if self.reveals_all:
            for k in range(self.K):
                self.reveal(broadcast(k), True)
            self.all_revealed = True

    def reveal(self, arm: Lanes, mask: Mask) -> None:
        """Draw this round's `rewards[arm]` in the runs where `mask` holds."""
        if not self.all_revealed:
            pulls = self.pulls[arm]
            self.draw_all(arm, np.where(arm == self.chosen_arm, pulls + 1, pulls - self.round))
            for d in range(self.D):
                self.rewards[arm, d] = self.reward[d]
            self.revealed_arm[self.reveals], self.revealed_where[self.reveals] = arm, mask
            self.reveals += 1

    def apply_edits(self, arm: Lanes) -> None:
        """Where `arm` was revealed, replace `reward` by what the adversary has left in `rewards`."""
        is_revealed = broadcast(self.all_revealed) > 0
        for slot in range(0 if self.all_revealed else self.reveals):
            is_revealed |= (self.revealed_where[slot] > 0) & (self.revealed_arm[slot] == arm)
        for d in range(self.D if np.any(is_revealed) else 0):
            self.reward[d] = np.where(is_revealed, self.rewards[arm, d], self.reward[d])

    # Plain Python

    def set_instances(self, means: Floats) -> None:
        """Under `per_run`, give the runs their `means` [P, run, K, D]. Spare lanes get the first run's."""
        phases, runs, K, D = means.shape
        self["means"][:, : runs * K * D] = means.reshape(phases, -1)
        self["means_offset"][:runs] = np.arange(0, runs * K * D, K * D)
