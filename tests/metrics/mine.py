import numpy as np

from momab_dist import Metric, State


class Switches(Metric, name="switches"):
    """The cost of changing arms."""

    cost: float = 1.0

    count = State()

    def observe(self, run, arm, reward):
        if run.t > 1 and arm != run.last_arm:
            self.count += 1

    def value(self):
        return self.cost * self.count


class Entropy(Metric, name="entropy", better="higher"):
    def value(self, pulls, T):
        shares = pulls[pulls > 0] / T
        return -(shares * np.log(shares)).sum()


class Squares(Metric, name="squares", better=None, vectorized=True):
    sums = State("D")
    others = State()

    def observe(self, run, arm, reward):
        self.sums += reward**2
        self.others += run.t * reward[-1] + run.shown[0] + run.cost + run.means[arm, 0] + run.pulls[arm]

    def value(self):
        return self.sums.sum(axis=1) + self.others
