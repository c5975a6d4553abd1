"""The rules that every attack is held to: it spares its target, and keeps to its budget and its bound."""

import numpy as np

from momab_dist.components.base import State
from momab_dist.engine.memory import Part, Size
from momab_dist.engine.resolved import ResolvedSetup
from momab_dist.lanes import Lanes, View, add_at, broadcast


class AttackRules(Part):
    """Turns the α that an attacker asks for into the reward that is shown. All is in the user's units."""

    attacked_reward = State("D")
    """This round's reward, after the attack."""
    shown = State("K", "D")
    """The sum of those over each arm's pulls."""
    cost = State()
    """What was taken off in this round, in the objective that lost most."""

    def __init__(self, setup: ResolvedSetup, size: Size) -> None:
        values = setup.adversary_values if setup.is_attacked else {"budget": None, "bounded": False}
        constants = {
            "is_active": setup.is_attacked,
            "target": int(setup.target),
            "budget": np.inf if values["budget"] is None else values["budget"],
            "bounded": values["bounded"],
            "low": setup.instance.low,
        }
        super().__init__(size, constants)

    def allowed(self, alpha: Lanes, arm: Lanes, pulls: View) -> Lanes:
        """α, but 0 on a pull of the target, and until the target has been pulled."""
        return np.where((arm == self.target) | (pulls[self.target] == 0), 0.0, alpha)

    def apply(self, alpha: Lanes, arm: Lanes, reward: View, spent: Lanes) -> None:
        """Take α off the true `reward`, as far as the bound and what is left of the budget allow."""
        alpha = min(alpha, max(0.0, self.budget - spent))
        cost = broadcast(0.0)
        for d in range(self.D):
            taken = min(alpha, max(0.0, reward[d] - self.low[d])) if self.bounded else alpha
            self.attacked_reward[d] = reward[d] - taken
            add_at(self.shown, (arm, d), self.attacked_reward[d])
            cost = max(taken, cost)
        self.cost = cost
