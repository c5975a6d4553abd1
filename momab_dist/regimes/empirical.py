"""Rewards resampled from the user's observations."""

from typing import ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from momab_dist.components.instance import Samples
from momab_dist.regimes._from_file import FileRegime
from momab_dist.tables.source import DataFile


class Empirical(FileRegime, name="empirical", revision=2):
    """Each round, each arm pays one of its observed reward vectors, drawn uniformly with replacement.

    Whole rows are drawn, which keeps the correlation between objectives. Arms may have different numbers of
    rows. The order of the rows in time is ignored, and so is how likely the logging policy was to pull an
    arm.
    """

    iid: ClassVar[bool] = True
    layout = "observations"

    file: DataFile = Field(
        description="A table with many rows per arm or a column per arm, or an array [n][K][D] or [n][K]."
    )

    def size(self) -> tuple[int, int]:
        return self.table().size

    def rewards(self, K: int, D: int, T: int, rng: np.random.Generator) -> Samples:
        return Samples(list(self.table().values), **self.names())

    @model_validator(mode="after")
    def _read(self) -> Self:
        self.table()
        return self
