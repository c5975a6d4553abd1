"""Checking cells against a bound that is a function of K, D and T."""

import inspect
from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd

from momab_dist.analysis.selection import Selection, require_share
from momab_dist.analysis.summary import summarize
from momab_dist.errors import InputError
from momab_dist.intervals import most_would_agree, share_interval
from momab_dist.metrics import PSEUDO_REGRET
from momab_dist.store.schema import AXES

Bound = Callable[..., float]
_SIZES = ("K", "D", "T")


def check_bound(
    selection: Selection, bound: Bound, metric: str, lower: bool, delta: float | None, confidence: float
) -> pd.DataFrame:
    """Every cell, with whether it breaks the bound."""
    frame = summarize(selection, [metric], None, confidence)
    at = cache(_of_sizes(bound))
    limits = np.array([at(*size) for size in frame[["K", "D", "T"]].to_numpy().tolist()], dtype=float)
    if np.isnan(limits).any():
        K, D, T = frame[["K", "D", "T"]][np.isnan(limits)].iloc[0]
        raise InputError(f"the bound is not a number at K={K}, D={D}, T={T}")
    sign = -1 if lower else 1
    frame["bound"] = limits

    if metric == PSEUDO_REGRET:
        if delta is not None:
            raise InputError(f"{metric} belongs to a cell, so no share of runs can break a bound: omit delta")
        frame[["share", "share_low", "share_high"]] = np.nan
    else:
        runs = selection.sample(metric)
        beyond = sign * runs.values > sign * np.repeat(limits, runs.sizes)
        hits = np.add.reduceat(beyond.astype(int), runs.starts)
        frame["share"], frame["share_low"], frame["share_high"] = share_interval(hits, runs.sizes, confidence)

    if delta is None:
        frame["broken"] = sign * frame["mean"] > sign * limits
        equal_runs = frame["mean"].where(most_would_agree(frame["runs"], confidence))
        frame["significant"] = sign * frame["high" if lower else "low"].fillna(equal_runs) > sign * limits
    else:
        if delta != 0:
            require_share("delta", delta)
        frame["broken"], frame["significant"] = frame["share"] > delta, frame["share_low"] > delta
    measured = ["metric", "bound", "mean", "low", "high", "share", "share_low", "share_high"]
    return frame[[*AXES, *measured, "broken", "significant", "runs", "seed", "cell", "worst", "carried"]]


def _of_sizes(bound: Bound) -> Callable[[int, int, int], float]:
    """The bound as a function of (K, D, T). Arguments with those names get them in whatever order."""
    if not callable(bound):
        raise InputError(f"a bound is a function, such as `lambda K, D, T: (K * T) ** 0.5`, not {bound!r}")
    arguments = inspect.signature(bound).parameters
    needed = [name for name, argument in arguments.items() if argument.default is argument.empty]
    sizes = {name: _SIZES.index(name.upper()) for name in arguments if name.upper() in _SIZES}
    # A small d or k with a default is more likely a constant of the bound.
    sizes = {name: place for name, place in sizes.items() if name in needed or name in _SIZES}
    if set(needed) <= set(sizes):
        return lambda *size: bound(**{name: size[place] for name, place in sizes.items()})
    if len(needed) == len(_SIZES) and all(needed[place] == name for name, place in sizes.items()):
        return bound
    raise InputError(f"name the bound's arguments K, D and T, or some of them, not ({', '.join(needed)})")
