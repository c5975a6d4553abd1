import numpy as np
from pydantic import Field

from momab_dist.components.base import State
from momab_dist.components.player import Problem, Run
from momab_dist.components.policy import BasePolicy, FrontSampler
from momab_dist.lanes import Lanes, broadcast, mark_front, uniform
from momab_dist.policies.pareto_thompson import GaussianParetoThompson, ParetoThompson

_LOWEST = -1e300


class TopTwo(FrontSampler):
    """How the arm is chosen, for a subclass that has `draw_samples` and `sample`."""

    p: float = Field(0.5, ge=0, le=1, description="The chance that it pulls from the samples' own front.")

    _on_front = State("K")
    _candidates = State("K", "D")

    def choose(self, run: Run) -> Lanes:
        if run.t <= 2 * run.K:
            return broadcast((run.t - 1) % run.K)
        self.draw_samples(run)
        skips_front = uniform(run.rng) >= self.p
        if np.any(skips_front):
            skips_front &= mark_front(self.sample, self._on_front, -1) < run.K
        for k in range(run.K):
            is_skipped = skips_front & (self._on_front[k] > 0)
            for d in range(run.D):
                self._candidates[k, d] = np.where(is_skipped, _LOWEST, self.sample[k, d])
        return self.draw_from_front(run, self._candidates)


class TopTwoThompson(TopTwo, ParetoThompson, name="top_two_thompson", share_of_best=0.45):
    """Top-two Pareto front Thompson sampling, as in the code of Saerens et al. It explores to find the front.

    After two pulls of each arm, it draws samples as `pareto_thompson` does. With probability p it pulls
    uniformly from their front, and otherwise from the front of the other arms' samples, if there are any.
    So it gives dominated arms about 1 − p of its pulls, and its regret is linear.
    """

    def delegate(self, problem: Problem) -> BasePolicy:
        return GaussianTopTwoThompson(p=self.p) if problem.has_sigma else self


class GaussianTopTwoThompson(TopTwo, GaussianParetoThompson):
    """`top_two_thompson` under Gaussian noise."""
