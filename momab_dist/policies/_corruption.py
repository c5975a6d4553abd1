"""The allowance for corruption that `ucb` and `pareto_ucb` share."""

from typing import Any

from pydantic import Field

from momab_dist.components.policy import BasePolicy
from momab_dist.lanes import Lanes


class AllowsForCorruption(BasePolicy):
    """An index policy that adds C/N to its index. Changes that total C move a mean by at most that."""

    corruption: float = Field(
        0,
        ge=0,
        le=1e100,
        description="C: the budget of an attack that it withstands, in the units of the rewards. "
        "C/N is added to the index.",
    )

    def traits(self) -> dict[str, Any]:
        """A test of `_allows` against None is decided when a kernel is compiled, so C = 0 costs nothing."""
        return super().traits() | {"_allows": True if self.corruption else None}

    def with_allowance(self, index: Lanes, pulls: Lanes, width: Lanes) -> Lanes:
        if self._allows is not None:
            return index + self.corruption / (width * pulls)
        return index
