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

_ROUNDS_TRIED = 4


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

    def bounds(self) -> Floats:
        """[D]: a bound on the size of the means, which is the same for all draws from the unit ball.

        Features that a user's function draws are taken to lie in that ball.
        """
        known = self.numbers()[1]
        longest = 1.0 if known is None else np.sqrt((known * known).sum(axis=-1).max())
        return np.asarray(max(1.0, longest) * np.maximum(1.0, np.sqrt((self.theta * self.theta).sum(axis=1))))

    def try_contexts(self, K: int, T: int) -> None:
        """Refuse a user's function whose first draws have the wrong shape, or cannot be repeated."""
        rounds = range(1, min(T, _ROUNDS_TRIED) + 1)
        drawn, again = (self.contexts(rounds, K, np.random.default_rng(0)) for _ in range(2))
        if not np.array_equal(drawn, again):
            raise InputError("its contexts differed when drawn again: draw only from the argument `rng`")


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
