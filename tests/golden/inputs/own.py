"""One plug-in of each kind."""

import numpy as np

from momab_dist import Adversary, Attack, IndexPolicy, LanePolicy, NoisyRegime, Policy, State, VectorPolicy
from momab_dist.lanes import best_arm, integers
from momab_dist.pareto import front


class Bernstein(IndexPolicy, name="own_index"):
    def index(self, run, arm):
        level = np.log(run.t) / arm.pulls
        return arm.mean + np.sqrt(2 * arm.variance * level) + level


class Boltzmann(Policy, name="own_compiled", clips=True):
    loss = State("K")
    p = State("K")

    def choose(self, run):
        weights = np.exp(-0.05 * (self.loss - self.loss.min()))
        self.p = weights / weights.sum()
        return run.rng.choice(run.K, p=self.p)

    def learn(self, run, arm, reward):
        self.loss[arm] += (1 - reward) / self.p[arm]


class ParetoGreedy(VectorPolicy, name="own_plain", opening=1, compile=False):
    def choose(self, run):
        if run.rng.random() < 0.1:
            return run.rng.integers(run.K)
        return run.rng.choice(np.flatnonzero(front(run.sums / run.pulls[:, None])))


class Greedy(LanePolicy, name="own_lanes", opening=1):
    mean = State("K")

    def choose(self, run):
        for k in range(run.K):
            self.mean[k] = run.sums[k] / run.pulls[k]
        return np.where(run.rng.random() < 0.1, integers(run.rng, run.K), best_arm(run.rng, self.mean))


class Seasons(NoisyRegime, name="own_regime"):
    def rewards(self, K, D, T, rng):
        return self.schedule(rng.random((4, K, D)))


class Crowding(Adversary, name="own_adversary"):
    def before(self, run, rewards):
        rewards[np.argmax(run.pulls)] *= 0.5


class Flat(Attack, name="own_attack"):
    def after(self, run, arm, reward):
        return 0.5
