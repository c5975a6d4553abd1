"""Parameters that are arrays. They take lists or NumPy arrays, and are kept as nested tuples."""

from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator

from momab_dist.errors import InputError
from momab_dist.pareto import Floats

LARGEST = 1e100
"""Sums and squares of rewards up to this size cannot overflow."""


def as_floats(value: Any, what: str) -> Floats:
    """Convert what a user gave into an array of finite numbers, or say why it is not one."""
    try:
        array = np.asarray(value, dtype=float)
    except (TypeError, ValueError, OverflowError):
        words = [item for item in np.asarray(value, dtype=object).flat if isinstance(item, str)]
        found = f", but holds {words[0]!r:.40}" if words else ""
        raise InputError(f"{what} must hold finite numbers only, in rows of equal length{found}") from None
    if array.size == 0:
        raise InputError(f"{what} is empty")
    if not -LARGEST <= array.min() <= array.max() <= LARGEST:
        place = first_place(~(np.abs(array) <= LARGEST))
        raise InputError(
            f"{what}{subscripts(place)} is {array[place]}: give a finite number, at most {LARGEST:g} in size"
        )
    return array


def first_place(mask: Any) -> tuple[int, ...]:
    return tuple(int(index) for index in np.unravel_index(np.argmax(mask), np.shape(mask)))


def subscripts(indices: tuple[int, ...]) -> str:
    """`(2, 3)` as `[2][3]`, which is how users write places and shapes."""
    return "".join(f"[{index}]" for index in indices)


def wrong_shape(what: str, array: Floats, expected: str) -> InputError:
    found = f"has the shape {subscripts(array.shape)}" if array.ndim else "is a single number"
    return InputError(f"{what} {found}, but must be {expected}")


def check_gini_weights(weights: tuple[float, ...] | None) -> tuple[float, ...] | None:
    """A validator for the weights of a generalised Gini index."""
    if weights and (weights[0] <= 0 or weights[-1] < 0 or (np.diff(weights) > 0).any()):
        raise InputError("weights must start above 0, never rise and not be negative, such as [1, 0.5]")
    return weights


def _vector(value: Any) -> Any:
    array = as_floats(value, "the list") if np.size(np.asarray(value, dtype=object)) else np.empty(0)
    if array.ndim > 1:
        raise wrong_shape("it", array, "a flat list of numbers")
    return array.ravel().tolist()


def _sigmas(value: Any) -> Any:
    array = as_floats(value, "sigmas")
    if array.ndim > 2:
        raise wrong_shape("sigmas", array, "[D] or [K][D]")
    return np.atleast_1d(array).tolist()


def _number_or_matrix(value: Any) -> Any:
    array = as_floats(value, "it")
    if array.ndim not in (0, 2):
        raise wrong_shape("it", array, "one number, or a list of rows")
    return array.tolist()


def _means(value: Any) -> Any:
    array = as_floats(value, "means")
    if array.ndim not in (1, 2):
        raise wrong_shape("means", array, "[K][D]: a row for each arm, such as [[0.9, 0.2], [0.3, 0.8]]")
    return _with_two_arms(array.reshape(len(array), -1))


def _phase_means(value: Any) -> Any:
    array = as_floats(value, "means")
    if array.ndim != 3:
        example = "[[[0.9], [0.1]], [[0.2], [0.8]]] is 2 phases of 2 arms and 1 objective"
        raise wrong_shape("means", array, f"[P][K][D], three lists deep: {example}")
    return _with_two_arms(array)


def _with_two_arms(means: Floats) -> Any:
    if means.shape[-2] < 2:
        raise InputError("means has one arm, and a bandit needs at least 2: give each arm a row of its own")
    return means.tolist()


def _ranges(value: Any) -> Any:
    array = as_floats(value, "range")
    if array.ndim not in (1, 2) or array.shape[-1] != 2:
        raise wrong_shape("range", array, "[low, high], or one such pair for each objective")
    if (array[..., 0] >= array[..., 1]).any():
        raise InputError("range must be [low, high] with low below high")
    return array.squeeze().tolist()


Vector = Annotated[tuple[float, ...], BeforeValidator(_vector)]
Matrix = tuple[tuple[float, ...], ...]
Sigmas = Annotated[tuple[float, ...] | Matrix, BeforeValidator(_sigmas)]
NumberOrMatrix = Annotated[float | Matrix, BeforeValidator(_number_or_matrix)]
Means = Annotated[Matrix, BeforeValidator(_means)]
"""[K][D]. A flat list is K arms with one objective."""
PhaseMeans = Annotated[tuple[tuple[tuple[float, ...], ...], ...], BeforeValidator(_phase_means)]
"""[P][K][D]."""
Ranges = Annotated[tuple[float, float] | tuple[tuple[float, float], ...], BeforeValidator(_ranges)]
"""[low, high] for all objectives, or for each."""
