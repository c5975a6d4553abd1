"""Two regrets with weights of the user's choosing. A sweep file lists them under `metrics`."""

from typing import Any

import numpy as np
from pydantic import Field, field_validator

from momab_dist.components.arrays import Vector, check_gini_weights
from momab_dist.components.metric import Metric
from momab_dist.errors import InputError
from momab_dist.metrics.definitions import average_means, regret_in_gini_index, regret_in_sum
from momab_dist.pareto import Floats


class _Weighted(Metric, vectorized=True):
    weights: Vector

    def check(self, K: int, D: int, T: int) -> None:
        if len(self.weights) != D:
            raise InputError(f"weights must have D = {D} numbers, not {len(self.weights)}")


class ScalarizedRegret(_Weighted, name="scalarized_regret"):
    """`scalarized_regret` in the sum of the objectives with these weights, in place of their mean."""

    weights: Vector = Field(
        description="D numbers, none negative. They are used as they are, and not scaled."
    )

    @field_validator("weights")
    @classmethod
    def _not_negative(cls, weights: tuple[float, ...]) -> tuple[float, ...]:
        if min(weights, default=0) < 0 or not any(weights):
            raise InputError("weights must not be negative, nor all 0")
        return weights

    def value(self, expected_collected: Floats, expected_arm_totals: Floats) -> Any:
        return regret_in_sum(expected_collected * self.weights, expected_arm_totals * self.weights)


class GiniRegret(_Weighted, name="gini_regret"):
    """`gini_regret` with these weights, in place of 1, ½, ¼ …"""

    weights: Vector = Field(description="D numbers that never rise, the worst objective's first.")

    _never_rise = field_validator("weights")(check_gini_weights)

    def value(self, expected_collected: Floats, expected_arm_totals: Floats, T: int) -> Any:
        return regret_in_gini_index(
            expected_collected, average_means(expected_arm_totals, T), T, np.array(self.weights)
        )
