"""What a policy is shown: rewards on its own scale, clipped if it needs that, and their sums for each arm."""

import numpy as np

from momab_dist.components.base import State
from momab_dist.engine.memory import Part, SharedInt, Size
from momab_dist.engine.resolved import ResolvedSetup
from momab_dist.lanes import Lanes, View, add_at, broadcast
from momab_dist.lanes.jit.frames import InLanes


class PolicyView(Part):
    """A policy of vectors reads `reward`, `sums` and `squares`. Other policies read their `_one` forms."""

    reward = State("D")
    """This round's."""
    sums = State("K", "D")
    squares = State("K", "D")

    reward_one = State()
    sums_one = State("K")
    squares_one = State("K")

    arm_pulls = State()
    arm_sum = State()
    """The pulled arm's entries of `pulls` and `sums_one`, which saves looking them up again."""

    reads_all = SharedInt()
    """Whether every objective is shown, as it is to any policy during a burn-in."""
    objective_low = State()
    objective_span = State()
    objective_sigma = State()
    """The range and the noise of the objective that each run reads, with σ on the unit scale."""

    def __init__(
        self, setup: ResolvedSetup, size: Size, pulls: InLanes, shown: InLanes, earned_one: InLanes
    ) -> None:
        """`pulls`, `shown` and `earned_one` are counts and sums that other parts keep.

        If the policy is shown rewards just as those parts add them up, it reads their sums, which saves
        adding everything twice.
        """
        is_one = setup.policy.reads == "one"
        changes_rewards = setup.scales or setup.clips or setup.burns_in
        keeps_sums = changes_rewards or (setup.policy.reads != "all" and not setup.draws_one_objective)
        constants = {
            "low": setup.floor,
            "spans": setup.spans,
            "sigmas": setup.unit_sigmas,
            "scales": setup.scales,
            "clips": setup.clips,
            "keeps_sums": keeps_sums,
            "keeps_squares": setup.policy.needs_squares,
        }
        super().__init__(size, constants, {} if keeps_sums else {"sums": shown, "sums_one": earned_one})
        suffix = "_one" if is_one else ""
        self.history = {"pulls": pulls} | {name: self.values[name + suffix] for name in ("sums", "squares")}
        """What the policy's `run` holds of its past pulls."""
        self.last_reward: InLanes = self.values["reward" + suffix]

    def set_objective(self, objective: Lanes) -> None:
        d = max(objective, 0.0)
        self.objective_low, self.objective_span, self.objective_sigma = (
            self.low[d],
            self.spans[d],
            self.sigmas[d],
        )

    def show_one(self, arm: Lanes, reward: Lanes) -> Lanes:
        """Show one objective's `reward`, which is in the user's units. Returns 1 where it was clipped."""
        is_clipped = broadcast(0.0)
        if self.scales:
            reward = (reward - self.objective_low) / self.objective_span
        if self.clips:
            is_clipped = broadcast((reward < 0) | (reward > 1))
            reward = max(0.0, min(1.0, reward))
        self.reward_one = reward
        if self.keeps_sums:
            self.arm_sum = add_at(self.sums_one, arm, reward)
        if self.keeps_squares:
            add_at(self.squares_one, arm, reward * reward)
        return is_clipped

    def show(self, arm: Lanes, rewards: View, objective: Lanes) -> Lanes:
        """Show `rewards` [D], or only the `objective` that is read. Returns 1 where any was clipped."""
        if not self.reads_all:
            reward = rewards[0]
            for d in range(1, self.D):
                reward = np.where(objective == d, rewards[d], reward)
            return self.show_one(arm, reward)
        is_clipped = broadcast(0.0)
        for d in range(self.D):
            reward = (rewards[d] - self.low[d]) / self.spans[d] if self.scales else rewards[d]
            if self.clips:
                is_clipped = np.where((reward < 0) | (reward > 1), 1.0, is_clipped)
                reward = max(0.0, min(1.0, reward))
            self.reward[d] = reward
            if self.keeps_sums:
                add_at(self.sums, (arm, d), reward)
            if self.keeps_squares:
                add_at(self.squares, (arm, d), reward * reward)
        return is_clipped
