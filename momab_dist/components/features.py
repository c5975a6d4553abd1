"""The arms' features in a linear instance, and the checks of what a regime gave for them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from momab_dist.components.arrays import as_floats, subscripts, wrong_shape
from momab_dist.errors import InputError
from momab_dist.limits import MAX_FEATURES, MAX_MEANS
from momab_dist.pareto import Floats

DrawContexts = Callable[[NDArray[np.int64], np.random.Generator], ArrayLike]
"""A user's contexts. It gets the numbers of some rounds, and returns their features [rounds][K][n]."""

_NUMBERS_TRIED = 2**14


@dataclass(frozen=True)
class Features:
    """Arm k has the means theta · x[k]. Its features x[k] are `fixed`, or else change in every round."""

    theta: Floats
    """[D][n]."""
    fixed: Floats | None = None
    """[K][n]."""
    own: DrawContexts | None = None
    """Where changing features come from. Without it, the engine draws them from the unit ball."""

    @classmethod
    def of(
        cls, theta: ArrayLike, given: ArrayLike | DrawContexts | Literal["fresh"], K: int, D: int, T: int
    ) -> "Features":
        """From the fields of a `Linear`."""
        theta = as_floats(theta, "theta")
        if theta.ndim != 2 or len(theta) != D:
            raise wrong_shape("theta", theta, f"[D][n], with a row for each of the {D} objectives")
        check_size(K, n := theta.shape[1])
        if callable(given):
            return cls(theta, own=given)
        if isinstance(given, str) and given == "fresh":
            return cls(theta)
        table = as_floats(given, "features")
        if table.shape[-2:] != (K, n) or table.ndim > 3 or (table.ndim == 3 and len(table) < T):
            expected = f"[K][n] with K = {K} and n = {n}, as in theta, or at least {T} rounds of those"
            raise wrong_shape("features", table, expected)
        return cls(theta, fixed=table) if table.ndim == 2 else cls(theta, own=_Logged(table))

    def numbers(self) -> list[Any]:
        return [self.theta, self.own.table if isinstance(self.own, _Logged) else self.fixed]

    def contexts(self, rounds: range, K: int, rng: np.random.Generator) -> Floats:
        """[round][K][n], from the user's own function."""
        assert self.own is not None
        name = f"the result of {getattr(self.own, '__name__', 'its contexts')}"
        drawn, shape = as_floats(self.own(np.array(rounds), rng), name), (len(rounds), K, self.theta.shape[1])
        if drawn.shape != shape:
            raise wrong_shape(name, drawn, f"[rounds][K][n], which is {subscripts(shape)} here")
        return drawn

    def largest_means(self, K: int, T: int) -> Floats:
        """[D]: how large a mean is in size. For a user's function, that is judged by its first rounds."""
        if self.fixed is None and self.own is None:
            return np.asarray(np.sqrt((self.theta * self.theta).sum(axis=1)))
        features = self.numbers()[1]
        if features is None:
            rounds = range(1, min(T, max(1, _NUMBERS_TRIED // (K * self.theta.shape[1]))) + 1)
            features, again = (self.contexts(rounds, K, np.random.default_rng(0)) for _ in range(2))
            if not np.array_equal(features, again):
                raise InputError("its contexts differed when drawn again: draw only from the argument `rng`")
        return np.asarray(np.abs(means_of(features, self.theta)).reshape(-1, len(self.theta)).max(axis=0))


@dataclass(frozen=True)
class _Logged:
    """Contexts that are the same in every run."""

    table: Floats

    def __call__(self, rounds: NDArray[np.int64], rng: np.random.Generator) -> Any:
        return self.table[rounds - 1]


def means_of(features: Floats, theta: Floats) -> Floats:
    """[..., D] from `features` [..., n]. A matrix product would round differently on each machine."""
    return np.asarray(sum(features[..., i, None] * theta[:, i] for i in range(theta.shape[1])))


def check_size(K: int, n: int) -> None:
    if n > MAX_FEATURES or K * n > MAX_MEANS:
        raise InputError(
            f"there are {n:,} features of {K:,} arms, but can be at most {MAX_FEATURES:,} features, "
            f"and {MAX_MEANS:,} over all arms"
        )
