"""A policy to write a paper about: Pareto UCB with a radius that follows each arm's variance."""

import numpy as np

from momab_dist import ParetoIndexPolicy


class VarianceParetoUCB(ParetoIndexPolicy, name="variance_pucb"):
    c: float = 1.0

    def index(self, run, arm):
        share = self.c * np.log(run.t) / arm.pulls
        return arm.mean + np.sqrt(arm.variance * share) + share
