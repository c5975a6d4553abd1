"""One rule in every way of writing a policy: pull in turn, until the first two arms are told apart."""

import numpy as np

from momab_dist import LaneVectorPolicy, ParetoIndexPolicy, VectorPolicy
from momab_dist.lanes import broadcast


class Compiled(VectorPolicy, opening=1):
    def choose(self, run):
        return (run.t - 1) % run.K

    def should_stop(self, run):
        return abs(run.sums[0, 0] - run.sums[1, 0]) >= 6

    def answer(self, run):
        return run.sums[:, 0] >= run.sums[0, 0]


class Plain(Compiled, compile=False):
    pass


class InLanes(LaneVectorPolicy, opening=1):
    def choose(self, run):
        return broadcast((run.t - 1) % run.K)

    def should_stop(self, run):
        return abs(run.sums[0, 0] - run.sums[1, 0]) >= 6

    def answer(self, run, chosen):
        for k in range(run.K):
            chosen[k] = run.sums[k, 0] >= run.sums[0, 0]


class Formula(ParetoIndexPolicy):
    def index(self, run, arm):
        return arm.mean + np.sqrt(2 / arm.pulls)

    def should_stop(self, run):
        return run.pulls[0] >= 20
