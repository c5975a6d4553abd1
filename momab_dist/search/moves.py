"""Random changes to an instance, made in the unit cube.

Worst cases have structure: means of exactly 0 or 1, arms or objectives that are copies of one another, phases
of very different lengths. A step in a random direction all but never finds any of that, and these moves do.
To add one, list it at the end of this file, and raise `REVISION` in `search.py`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import prod

import numpy as np
from numpy.random import Generator

from momab_dist.pareto import Floats

OVERSHOOT = 0.25
"""How far past each end of [0, 1] values are drawn before they are clipped."""
_STEPS = np.log([0.005, 0.5])


@dataclass(frozen=True)
class Shape:
    """A point is a grid of means, [phase][arm][objective], then any breaks that are free."""

    grid: tuple[int, int, int]
    breaks: int = 0
    is_means: bool = True
    """If not, the grid is just a row of unrelated numbers."""
    parameters: int = 0
    """How many unrelated numbers follow the breaks. Moves leave them as they are."""

    @property
    def size(self) -> int:
        return prod(self.grid) + self.breaks + self.parameters

    def parts(self, point: Floats) -> tuple[Floats, Floats]:
        """Views of the grid and of the breaks."""
        means = prod(self.grid)
        return point[:means].reshape(self.grid), point[means : means + self.breaks]


def draw(shape: Shape, rng: Generator) -> Floats:
    """A new point, often on faces of the cube.

    Sometimes all objectives are made equal, since Pareto regret needs regret in every objective.
    """
    point = rng.uniform(-OVERSHOOT, 1 + OVERSHOOT, shape.size).clip(0, 1)
    grid, breaks = shape.parts(point)
    if rng.random() < 0.4:
        grid.round(out=grid)
    if shape.is_means and rng.random() < 0.4:
        grid[...] = grid[..., :1]
    breaks[:] = np.sort(rng.random(shape.breaks)) ** rng.choice([1, 2, 4])
    return point


def moved(point: Floats, shape: Shape, rng: Generator) -> Floats:
    """A neighbour of `point`, made by one random move or sometimes by several."""
    point = point.copy()
    grid, breaks = shape.parts(point)
    moves = _ANY + (_MEANS if shape.is_means else []) + (_BREAKS if shape.breaks else [])
    for _ in range(rng.geometric(0.65)):
        moves[rng.integers(len(moves))](grid, breaks, rng)
        point.clip(0, 1, out=point)
        breaks.sort()
    return point


def _step(rng: Generator) -> float:
    return float(np.exp(rng.uniform(*_STEPS)) * rng.standard_normal())


def _block(grid: Floats, rng: Generator) -> Floats:
    """A view of one index, or of all, along each axis."""
    one = [rng.integers(length) for length in grid.shape]
    wide = rng.random(3) < (0.3, 0.15, 0.4)
    return grid[tuple(slice(None) if whole else slice(i, i + 1) for i, whole in zip(one, wide, strict=True))]


def _two_slices(grid: Floats, rng: Generator) -> tuple[Floats, int, int]:
    """A view whose first axis is the phases, the arms or the objectives, and two places on it."""
    if rng.random() < 0.5:
        grid = grid[rng.integers(len(grid))][None]
    axes = [axis for axis, length in enumerate(grid.shape) if length > 1] or [0]
    view = grid.swapaxes(0, axes[rng.integers(len(axes))])
    order = rng.permutation(len(view))
    return view, order[0], order[-1]


def _corner(grid: Floats, breaks: Floats, rng: Generator) -> None:
    _block(grid, rng)[...] = rng.integers(2)


def _sharpen(grid: Floats, breaks: Floats, rng: Generator) -> None:
    """Move each mean to its nearer corner, or most of the way."""
    block = grid if rng.random() < 0.5 else _block(grid, rng)
    block += (block.round() - block) * min(1, rng.uniform(0.5, 1.5))


def _redraw(grid: Floats, breaks: Floats, rng: Generator) -> None:
    block = _block(grid, rng)
    block[...] = rng.uniform(-OVERSHOOT, 1 + OVERSHOOT, block.shape if rng.random() < 0.5 else None)


def _shift(grid: Floats, breaks: Floats, rng: Generator) -> None:
    _block(grid, rng)[...] += _step(rng)


def _jitter(grid: Floats, breaks: Floats, rng: Generator) -> None:
    """Move all that is not at a corner."""
    grid += 0.5 * _step(rng) * rng.standard_normal(grid.shape) * ((grid > 0) & (grid < 1))


def _shift_equals(grid: Floats, breaks: Floats, rng: Generator) -> None:
    """Move together the means that are equal, in one phase or in all."""
    scope = grid[rng.integers(len(grid))] if rng.random() < 0.5 else grid
    scope[scope == scope.flat[rng.integers(scope.size)]] += _step(rng)


def _copy(grid: Floats, breaks: Floats, rng: Generator) -> None:
    view, source, other = _two_slices(grid, rng)
    view[other] = view[source]


def _swap(grid: Floats, breaks: Floats, rng: Generator) -> None:
    view, one, other = _two_slices(grid, rng)
    view[[one, other]] = view[[other, one]]


def _level(grid: Floats, breaks: Floats, rng: Generator) -> None:
    """Make all arms alike but one: half of the time, the one that leads."""
    keep = grid.sum(axis=(0, 2)).argmax() if rng.random() < 0.5 else rng.integers(grid.shape[1])
    scope = grid[rng.integers(len(grid))][None] if rng.random() < 0.5 else grid
    others = np.arange(grid.shape[1]) != keep
    scope[:, others] = scope[:, [rng.integers(grid.shape[1])]]


def _favour(grid: Floats, breaks: Floats, rng: Generator) -> None:
    """In one objective, give one arm everything and the others nothing."""
    objective = grid[:, :, rng.integers(grid.shape[2])]
    objective[...] = np.arange(grid.shape[1]) == rng.integers(grid.shape[1])


def _stretch(grid: Floats, breaks: Floats, rng: Generator) -> None:
    """Change one phase's length by a factor. The others make room in proportion."""
    lengths = np.diff(breaks, prepend=0, append=1) + 1e-9
    lengths[rng.integers(len(lengths))] *= np.exp(4 * _step(rng))
    breaks[:] = lengths.cumsum()[:-1] / lengths.sum()


def _shift_break(grid: Floats, breaks: Floats, rng: Generator) -> None:
    breaks[rng.integers(len(breaks))] += 0.5 * _step(rng)


def _reuse_phase(grid: Floats, breaks: Floats, rng: Generator) -> None:
    """Give up one phase to cut another in two, and change one of the halves."""
    lengths = np.diff(breaks, prepend=0, append=1)
    kept = np.delete(np.arange(len(grid)), rng.integers(len(grid)))
    cut = rng.integers(len(kept))
    order = np.insert(kept, cut, kept[cut])
    grid[...], lengths = grid[order], lengths[order] + 1e-9
    share = rng.random() ** 3
    lengths[cut : cut + 2] *= (share, 1 - share)
    breaks[:] = lengths.cumsum()[:-1] / lengths.sum()
    _redraw(grid[cut][None], breaks, rng)


def _scale_breaks(grid: Floats, breaks: Floats, rng: Generator) -> None:
    """Make all that follows some break come earlier or later by one factor."""
    breaks[rng.integers(len(breaks)) :] *= np.exp(2 * _step(rng))


def _insert_phase(grid: Floats, breaks: Floats, rng: Generator) -> None:
    """Let a neighbour take over one phase, and put a new one, often of a few rounds, at one end of another.

    Its rewards are sure. The other breaks stay where they are.
    """
    ends, count = np.concatenate([[0.0], breaks, [1.0]]), len(grid)
    gone = int(np.diff(ends).argmin() if rng.random() < 0.3 else rng.integers(count))
    to_earlier = gone == count - 1 or (gone > 0 and rng.random() < 0.5)
    kept, ends = np.delete(np.arange(count), gone), np.delete(ends, gone if to_earlier else gone + 1)
    cut, share, is_first = rng.integers(count - 1), 1e-3 ** rng.random(), rng.random() < 0.7
    place = ends[cut] + (ends[cut + 1] - ends[cut]) * (share if is_first else 1 - share)
    grid[...], breaks[:] = grid[np.insert(kept, cut, kept[cut])], np.insert(ends, cut + 1, place)[1:-1]
    new = grid[cut if is_first else cut + 1]
    new[...] = rng.integers(2, size=(len(new), 1) if rng.random() < 0.7 else new.shape)


_Move = Callable[[Floats, Floats, Generator], None]
# A move that is listed twice is made twice as often.
_ANY: list[_Move] = [_corner, _corner, _corner, _sharpen, _redraw, _shift, _shift, _jitter]
_MEANS: list[_Move] = [_shift_equals, _copy, _copy, _swap, _level, _favour]
_BREAKS: list[_Move] = [_stretch, _stretch, _shift_break, _scale_breaks, _reuse_phase, *[_insert_phase] * 3]
