"""The environment: the true rewards of a block's runs.

Only what somebody reads is drawn round by round: one objective of the pulled arm if that is all that the
policy is shown, else all its objectives, and any other arm that the adversary asks to see. The accounts add
the rest later, as sums drawn from the same distribution.

The rest of the engine reaches the noise through the three hooks in `DRAWS`, and the means through this class.
"""

import numpy as np
from numba import types

from momab_dist.components.base import State
from momab_dist.engine.memory import Part, SharedInt
from momab_dist.engine.resolved import ResolvedSetup
from momab_dist.engine.seeds import Seeds, Use
from momab_dist.lanes import Lanes, Mask, broadcast, within
from momab_dist.lanes.jit.compiler import hook
from momab_dist.lanes.jit.frames import Hook
from momab_dist.lanes.random import STREAM
from momab_dist.lanes.types import LANES

DRAWS = {"draw_one": (LANES,), "draw_all": (STREAM, LANES), "draw_sum": (types.int64, LANES, LANES, LANES)}
"""The kernels of a noise law, which `noise.py` describes, with the types of their arguments."""


class Environment(Part):
    """Means that are the same in every run and constant within phases, and a noise law around them."""

    true = State("D")
    """The rewards that were drawn last. After the pull, those of the pulled arm."""
    true_one = State()
    """The same for the one objective that is drawn, if `draws_one_objective`."""
    drawn_sum = State("D")
    """Where `draw_sum` leaves its result."""

    draws_one_objective = SharedInt()
    objective = State()
    """The objective that each run's policy reads, or −1 if it reads none or all."""
    objective_sigma = State()

    phase = SharedInt()
    phase_means = State("K", "D")
    """This phase's means, copied to lanes, unless `draws_one_objective`."""
    objective_means = State("K")
    """This phase's means in `objective`, if `draws_one_objective`."""

    rewards = State("K", "D")
    """This round's true rewards of the arms that were revealed to the adversary."""
    reveals = SharedInt()
    """How often `reveal` has drawn in this round."""
    revealed_arm = State("K")
    revealed_where = State("K")
    """For each of those times: the arm, and 1 in the runs for which it was drawn."""
    all_revealed = SharedInt()

    def __init__(self, setup: ResolvedSetup, seeds: Seeds) -> None:
        instance = setup.instance
        constants = {
            "means": instance.means.reshape(len(instance.ends), -1),
            "ends": instance.ends,
            "sigmas": instance.sigmas,
            "reveals_all": setup.reveals_all,
            "reward_rng": seeds.in_lanes(Use.REWARDS),
            "reveal_rng": seeds.in_lanes(Use.REVEALED),
            "unread_rng": seeds.in_lanes(Use.UNREAD),
        }
        super().__init__(setup.K, setup.D, constants | {name: Hook(kinds) for name, kinds in DRAWS.items()})
        self["draws_one_objective"][()] = setup.draws_one_objective and not setup.burns_in
        needed = {"draw_sum", "draw_one" if setup.draws_one_objective else "draw_all"}
        for name in needed | ({"draw_all"} if setup.burns_in else set()):
            self.rewire(name, hook(setup.noise, name, self, *DRAWS[name], returns=name == "draw_one"))

    def mean(self, k: int, d: int) -> Lanes:
        return self.means[self.phase, k * self.D + d]

    def load_means(self) -> None:
        """Copy this phase's means to lanes, where each run can look up its own arm."""
        means = self.means[self.phase]
        for k in range(self.K):
            if self.draws_one_objective:
                self.objective_means[k] = means[k * self.D + max(self.objective, 0.0)]
            else:
                for d in range(self.D):
                    self.phase_means[k, d] = means[k * self.D + d]

    def start_round(self) -> None:
        """Forget what was revealed in the last round, and reveal every arm if the adversary sees them all."""
        self.reveals, self.all_revealed = 0, False
        if self.reveals_all:
            for k in range(self.K):
                self.reveal(broadcast(k), True)
            self.all_revealed = True

    def reveal(self, arm: Lanes, mask: Mask) -> None:
        """Draw this round's `rewards[arm]` in the runs where `mask` holds."""
        if not self.all_revealed:
            self.draw_all(within(self.reveal_rng, mask), arm)
            for d in range(self.D):
                self.rewards[arm, d] = self.true[d]
            self.revealed_arm[self.reveals], self.revealed_where[self.reveals] = arm, mask
            self.reveals += 1

    def pull(self, arm: Lanes) -> None:
        """Set `true` to the rewards of `arm`: those that were revealed in this round, or else a new draw."""
        self.draw_all(self.reward_rng, arm)
        for slot in range(self.reveals):
            revealed = self.revealed_arm[slot]
            is_pulled = (self.revealed_where[slot] > 0) & (revealed == arm)
            for d in range(self.D):
                self.true[d] = np.where(is_pulled, self.rewards[revealed, d], self.true[d])
