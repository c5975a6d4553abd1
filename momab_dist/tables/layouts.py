"""From named columns to the rewards of each layout: means, observations, or rewards by round."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from momab_dist.errors import InputError
from momab_dist.pareto import Floats
from momab_dist.tables import checks
from momab_dist.tables.columns import Integers, Mask, Sheet, groups
from momab_dist.tables.formats import read_sheet
from momab_dist.tables.roles import Roles
from momab_dist.tables.source import Ambiguous, Arranged, DataFile, ReadOptions
from momab_dist.text import listed

Settings = dict[str, Any]
_MOST_ANSWERS = 5


def arrange(file: DataFile, options: ReadOptions) -> Arranged:
    """Read a file. If that raises `Ambiguous`, each of its answers has been tried, and reads the file."""
    read, names = cache(partial(read_sheet, file)), list[str]()

    def attempt(settings: Settings) -> Arranged:
        wanted = options._replace(**settings)
        sheet = read(wanted.sheet, wanted.decimal)
        names[:] = names or [column.name for column in sheet.columns]
        return _arrange(checks.without_totals(sheet, wanted), wanted)

    try:
        return attempt({})
    except Ambiguous as error:
        columns = f". Its columns are {listed(names, 40)}" if names else ""
        trials = [_complete(attempt, answer) for answer in error.answers[:_MOST_ANSWERS]]
        working = [trial for trial in trials if trial[0]]
        questions = ". Also, ".join([str(error), *(working or trials)[0][1]])
        raise Ambiguous(f"{file.name}: {questions}{columns}", *(answer for answer, _ in working)) from None
    except InputError as error:
        raise InputError(f"{file.name}: {error}") from None


def _complete(attempt: Callable[[Settings], Arranged], settings: Settings) -> tuple[Settings, list[str]]:
    """Answer the further questions too. Returns settings that read the file, or none, and those questions."""
    try:
        attempt(settings)
    except InputError as error:
        for answer in getattr(error, "answers", ())[:2]:
            if settings | answer != settings and (found := _complete(attempt, settings | answer))[0]:
                return found[0], [str(error), *found[1]]
        return {}, [str(error)]
    return settings, []


def _arrange(sheet: Sheet, options: ReadOptions) -> Arranged:
    is_stacked = len(sheet.shape) == 3
    if not len(sheet.rows) or not sheet.columns:
        raise InputError("it has no rows of data")
    if is_stacked and (options.layout == "means" or options.arm or options.round is not None):
        raise InputError("an array with three axes suits `replay` or `empirical`, without `arm` and `round`")
    roles = Roles(sheet, options)
    is_wide = options.layout != "means" and not roles.arm and not is_stacked  # each column is an arm
    keys = [*roles.arm, roles.round] if roles.round else roles.arm
    values, has_keys = checks.read_values(sheet, options, roles.objectives, keys, is_wide)
    values, rows = values[has_keys], sheet.rows[has_keys]
    kept = np.asarray(~np.isnan(values).any(axis=1) | (not options.drop_incomplete))

    if roles.arm:
        arms, arm_names = groups([column.take(has_keys) for column in roles.arm], options)
    else:
        arm_count = sheet.shape[1] if is_stacked else 1 if is_wide else len(rows)
        arms, arm_names = np.arange(len(rows)) % arm_count, []
    if options.layout == "rounds":
        nth_row = pd.Series(arms).groupby(arms).cumcount().to_numpy()
        rounds = roles.round.take(has_keys).ranks(options.date_order) if roles.round else nth_row
        order = _by_round(rounds, arms, kept, rows, arm_names, options)
    elif options.layout == "means":
        _refuse_repeats(arms, rows, "arm. For several observations of each arm, use the regime `empirical`")
        order = np.flatnonzero(kept)
    else:
        order = np.flatnonzero(kept)[np.argsort(arms[kept], kind="stable")]
    if not len(order):
        raise InputError("nothing is left without the rows that have gaps: choose fewer `columns`")
    rewards, cost_offsets = _as_rewards(values[order], [c in roles.costs for c in roles.objectives], is_wide)

    names = tuple(column.name for column in roles.objectives) if sheet.has_header else None
    present = pd.unique(arms[order])
    table: Floats | tuple[Floats, ...] = rewards
    if options.layout == "rounds":
        table = rewards[:, :, None] if is_wide else rewards.reshape(-1, len(present), rewards.shape[1])
    elif is_wide:
        table = tuple(column[~np.isnan(column), None] for column in rewards.T)
    elif options.layout == "observations":
        table = tuple(np.split(rewards, np.flatnonzero(np.diff(arms[order])) + 1))
    if (len(roles.objectives) if is_wide else len(present)) < 2:
        raise InputError("it has one arm, and a bandit needs at least 2")
    return Arranged(
        table,
        arm_names=names if is_wide else tuple(arm_names[arm] for arm in present) if arm_names else None,
        objective_names=None if is_wide else names,
        cost_offsets=cost_offsets,
        dropped_rows=len(sheet.rows) - len(order) + sheet.total_rows,
        unused_columns=tuple(c.name for c in sheet.columns if c not in (*keys, *roles.objectives)),
    )


def _as_rewards(
    values: Floats, is_cost: list[bool], is_wide: bool
) -> tuple[Floats, tuple[float | None, ...]]:
    """A cost x becomes −x, or 1 − x if that keeps a probability a probability. Regrets are the same."""
    if is_wide and any(is_cost) != all(is_cost):
        raise InputError("its columns are arms with one objective, so write `minimize: true` or leave it out")
    offsets = np.where(((values < 0) | (values > 1)).any(axis=None if is_wide else 0), 0.0, 1.0).ravel()
    recorded = tuple(
        offset if cost else None for offset, cost in zip(offsets.tolist(), is_cost, strict=False)
    )
    return np.where(is_cost, offsets - values, values), recorded


def _by_round(
    rounds: Integers, arms: Integers, kept: Mask, rows: Integers, names: list[str], options: ReadOptions
) -> Integers:
    """The rows of the rounds in which every arm has a reward, by round and then by arm."""
    K = arms.max(initial=0) + 1
    _refuse_repeats(rounds * K + arms, rows, "round and arm: check `round` and `arm`")
    is_complete = (np.bincount(rounds, weights=kept) == K)[rounds]
    if not is_complete.all() and not options.drop_incomplete:
        first = is_complete.argmin()
        absent = np.setdiff1d(np.arange(K), arms[rounds == rounds[first]])[0]
        raise Ambiguous(
            f"the round of row {rows[first]} has no row for the arm {names[absent]!r}. A replay needs every "
            "arm in every round, or `drop_incomplete`; for a log of pulls, use the regime `empirical`",
            {"drop_incomplete": True},
        )
    order = np.lexsort((arms, rounds))
    return np.asarray(order[is_complete[order]])


def _refuse_repeats(slots: Integers, rows: Integers, what: str) -> None:
    if (repeats := pd.Series(slots).duplicated().to_numpy()).any():
        first, second = rows[slots == slots[repeats.argmax()]][:2]
        raise InputError(f"rows {first} and {second} are the same {what}")
