"""The noise around a schedule's means: its parameters, and their checks."""

from collections.abc import Callable
from dataclasses import dataclass
from math import sqrt
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from momab_dist.components.arrays import as_floats, first_place, subscripts, wrong_shape
from momab_dist.components.version import value_digest
from momab_dist.errors import InputError
from momab_dist.pareto import Floats
from momab_dist.user_code import UserCode

Noise = Literal["bernoulli", "gaussian", "none", "student_t"]
WITH_SIGMA = ("gaussian", "student_t")
DEFAULT_SIGMA, DEFAULT_DF, MOST_DF = 0.1, 3.0, 1e6

Draw = Callable[[Floats, np.random.Generator], ArrayLike]
"""A user's own noise. It gets the means [rounds][K][D] of some rounds, and returns their rewards."""

_ROUNDING = 1e-12
_NUMBERS_TRIED, _ROUNDS_TRIED, _PHASES_TRIED = 2**18, (64, 4096), 16
_NUMBERS_COMPARED = 2**12


def sigmas_of_arms(sigma: ArrayLike, K: int, D: int, what: str = "sigma") -> Floats:
    """[K][D], from one σ, one for each objective, or one for each arm and objective."""
    sigmas = as_floats(sigma, what)
    if D == 1 and sigmas.shape == (K,):
        sigmas = sigmas[:, None]
    if sigmas.shape not in ((), (D,), (K, 1), (K, D)):
        raise InputError(
            f"{what} must be D = {D} numbers, one for each of the {D} objectives, or [K][D] with a row "
            f"for each of the {K} arms, but has the shape {subscripts(sigmas.shape)}"
        )
    if sigmas.min() < 0:
        raise InputError(f"{what} is a standard deviation, and cannot be negative")
    return np.broadcast_to(sigmas, (K, D))


def check_df(df: float) -> float:
    if not 1 < df <= MOST_DF:
        raise InputError(
            f"df is {df}, but must be above 1, or rewards have no mean, and at most {MOST_DF:,.0f}"
        )
    return float(df)


def correlation_factor(correlation: ArrayLike, D: int) -> Floats:
    """The lower triangular L [D][D] for which L·Lᵀ is the correlation matrix, which may be singular.

    This is Cholesky's method. LAPACK's refuses a singular matrix, and its last digits differ between
    machines.
    """
    matrix = _correlation_matrix(as_floats(correlation, "correlation"), D)
    rest, factor = matrix.copy(), np.zeros((D, D))
    for d in range(D):
        if rest[d, d] > _ROUNDING:
            factor[d:, d] = column = rest[d:, d] / sqrt(rest[d, d])
            rest[d:, d:] -= np.multiply.outer(column, column)
    if np.abs(factor @ factor.T - matrix).max() > 1e-9:
        least = np.linalg.eigvalsh(matrix)[0]
        advice = f"one number must be at least −1/(D − 1) = {-1 / (D - 1):.3g}"
        raise InputError(
            f"correlation is not positive semidefinite, so no noise has it: "
            f"{advice if np.ndim(correlation) == 0 else f'its least eigenvalue is {least:.3g}'}"
        )
    return factor


def _correlation_matrix(given: Floats, D: int) -> Floats:
    if given.shape not in ((), (D, D)):
        raise wrong_shape("correlation", given, f"one number, or [D][D] with D = {D}")
    if np.abs(given).max() > 1 + _ROUNDING:
        place = first_place(np.abs(given) > 1 + _ROUNDING)
        raise InputError(f"correlation{subscripts(place)} is {given[place]}, but must lie from −1 to 1")
    if not given.ndim:
        return np.where(np.eye(D, dtype=bool), 1.0, given)
    if np.abs(given.diagonal() - 1).max() > _ROUNDING:
        raise InputError("correlation must have 1 on its diagonal. Give standard deviations as `sigmas`")
    if np.abs(given - given.T).max() > _ROUNDING:
        row, column = first_place(np.abs(given - given.T) > _ROUNDING)
        raise InputError(f"correlation must be symmetric, but [{row}][{column}] and [{column}][{row}] differ")
    return given


@dataclass(frozen=True)
class OwnNoise:
    """A user's function that draws rewards. Under `normalize`, (reward − low) / width is passed on."""

    function: Draw
    low: Any = 0.0
    width: Any = 1.0

    def __call__(self, means: Floats, rng: np.random.Generator) -> Floats:
        name = f"the result of {getattr(self.function, '__name__', 'its noise')}"
        rewards = as_floats(self.function(self.low + self.width * means, rng), name)
        if rewards.shape != means.shape:
            raise wrong_shape(name, rewards, f"{subscripts(means.shape)}, like the means that it was given")
        return np.asarray((rewards - self.low) / self.width)

    def is_same(self, other: "OwnNoise", regime: type, means: Floats) -> bool:
        """Whether both have the same code and hold the same values, and draw alike around `means` [K][D].

        The regimes that they may hold differ in their instance number, so only the draws can tell whether
        anything that is read from those differs.
        """
        tried = np.broadcast_to(means, (max(1, _NUMBERS_COMPARED // means.size), *means.shape))
        if not np.array_equal(self(tried, np.random.default_rng(0)), other(tried, np.random.default_rng(0))):
            return False
        code = UserCode(regime)
        return value_digest(self.function, code, regime) == value_digest(other.function, code, regime)

    def check(self, means: Floats) -> None:
        """Refuse a function whose draws cannot be repeated, or clearly do not have these `means` [P][K][D].

        It is tried in the first phase, and in those with an objective's least or greatest mean.
        """
        extremes = np.column_stack([means.min(axis=1).argmin(axis=0), means.max(axis=1).argmax(axis=0)])
        for phase in list(dict.fromkeys([0, *extremes.flat]))[:_PHASES_TRIED]:
            self._check_phase(means[phase])

    def _check_phase(self, means: Floats) -> None:
        rounds = int(np.clip(_NUMBERS_TRIED // means.size, *_ROUNDS_TRIED))
        tried = np.broadcast_to(means, (rounds, *means.shape))
        rewards, again = (self(tried, np.random.default_rng(0)) for _ in range(2))
        if not np.array_equal(rewards, again):
            raise InputError(
                "its noise gave other rewards when called again: draw only from its argument `rng`"
            )
        found = rewards.mean(axis=0)
        squares = (rewards - found) ** 2
        has_light_tails = squares.max(axis=0) <= squares.sum(axis=0) / 10  # else an average shows little
        allowed = 10 * np.sqrt(squares.sum(axis=0)) / rounds + (20 / rounds) * max(1, np.abs(means).max())
        if (is_off := has_light_tails & (np.abs(found - means) > allowed)).any():
            k, d = first_place(is_off)
            raise InputError(
                f"its noise gives arm {k} an average of {found[k, d]:.3g} in objective {d}, where the "
                f"mean is {means[k, d]:.3g}, so regrets would be wrong. "
                "It must return rewards with those means, and not the noise alone"
            )
