from typing import Any, Literal

import numpy as np
from pydantic import Field

from momab_dist.adversaries.margin import MarginAttack
from momab_dist.components.adversary import report_counterfactual, reveal
from momab_dist.components.base import State
from momab_dist.components.player import Problem
from momab_dist.components.policy import Run
from momab_dist.lanes import Lanes, Mask, View, is_dominated, mark_front, spread
from momab_dist.lanes.powers import counted
from momab_dist.policies.pareto_ucb import ParetoUCB, radius


class ParetoUCBAttack(
    MarginAttack, name="pareto_ucb_attack", reports_counterfactuals=True, builds_on=(ParetoUCB,)
):
    """Algorithm 4 of Xu & Klabjan 2023, by an attacker who must fix α before she sees the pull.

    After round 2K, once every arm has been pulled, she works out Pareto UCB's front from the rewards
    shown: with the victim's own index if the victim is `pareto_ucb`, else with alpha = 9σ², offset = 0.
    With `bar` as in `ucb_attack`:

        ᾱ[j] = max(0, max over d of (S_j + reward_j − (N_j + 1)·bar)) for the front's other arms
        α    = the greatest ᾱ[j], taken off whichever arm is pulled, unless it is the target

    The paper's listing takes all past costs off each arm's sum, where that arm's own are meant; read as
    printed, the attack fails. ᾱ is fixed before the pull, so it counts in `post_attack_regret_2` even if the
    target is then pulled. Under `bounded`, ᾱ[j] counts only what could have come off arm j.
    """

    rule: Literal["paper", "strict"] = Field(
        "paper", description="`paper` rests while the target is on the front; `strict` attacks then too."
    )

    fewest_pulls = State()
    mean = State("K", "D")
    inverse_root = State("K")
    index = State("K", "D")
    on_front = State("K")
    alpha = State()

    def resolve(self, problem: Problem) -> dict[str, Any]:
        values = super().resolve(problem)
        if problem.victim and problem.victim["name"] == "pareto_ucb":
            alpha, offset = problem.victim["alpha"], problem.victim["offset"]
            scale = problem.widths * problem.victim["_shares"]
        else:
            alpha, offset, scale = 9 * values["sigma"] ** 2, 0.0, np.ones(problem.D)
        return values | {"index_alpha": alpha, "index_offset": offset, "scale": scale}

    def nanoseconds(self, K: int, D: int) -> float:
        return super().nanoseconds(K, D) + K * D * (0.4 + K / 50)

    def before(self, run: Run) -> None:
        self.alpha = 0.0
        self.update_means(run)
        if run.t <= 2 * run.K:
            return
        acting = self.all_pulled(run) & (run.spent < run.budget)
        if not np.any(acting):
            return
        self.update_index(run)
        if self.rule == "paper":
            acting &= is_dominated(self.index, self.index[self.target])
            if not np.any(acting):
                return
        mark_front(self.index, self.on_front, self.target)
        self.set_bar(run)
        for j in range(run.K):
            wanted = acting & (self.on_front[j] > 0)
            if j != self.target and np.any(wanted):
                self.plan(run, j, wanted)

    def plan(self, run: Run, j: int, wanted: Mask) -> None:
        reveal(run, spread(j), wanted)
        need = np.where(wanted, min(self.need(run, j, run.rewards[j]), run.budget - run.spent), 0.0)
        self.alpha = max(need, self.alpha)
        if self.bounded:
            room = spread(0.0)
            for d in range(run.D):
                room = max(run.rewards[j, d] - run.low[d], room)
            need = min(need, room)
        report_counterfactual(run, j, need)

    def after(self, run: Run, arm: Lanes, reward: View) -> Lanes:
        return self.alpha

    def all_pulled(self, run: Run) -> Mask:
        if np.any(self.fewest_pulls == 0):
            self.fewest_pulls = run.pulls[0]
            for k in range(1, run.K):
                self.fewest_pulls = min(run.pulls[k], self.fewest_pulls)
        return self.fewest_pulls > 0

    def update_means(self, run: Run) -> None:
        pulls = max(run.pulls[run.arm], 1.0)
        self.inverse_root[run.arm] = np.sqrt(1 / pulls)
        for d in range(run.D):
            self.mean[run.arm, d] = run.shown[run.arm, d] / pulls

    def update_index(self, run: Run) -> None:
        for k in range(run.K):
            pulls = counted(run.pulls[k], self.inverse_root[k])
            bonus = radius(self.index_alpha, self.index_offset, run.t, pulls)
            for d in range(run.D):
                self.index[k, d] = self.mean[k, d] + bonus * self.scale[d]
