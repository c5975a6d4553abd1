"""Which columns name the arms, give the rounds and hold the objectives. Where unclear, the user is asked."""

import re
from contextlib import suppress
from string import ascii_lowercase
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from momab_dist.errors import InputError
from momab_dist.pareto import Floats
from momab_dist.tables.columns import (
    ARM_HEADERS,
    ID_HEADERS,
    ROUND_HEADERS,
    Column,
    Integers,
    Sheet,
    folded,
    groups,
    headers,
)
from momab_dist.tables.source import Ambiguous, ReadOptions

_NO_HEADER = r"|unnamed: \d+|__index_level_\d+__"  # as pandas writes an index
_LONG_RUN = 10  # so many rewards do not count upwards, or come sorted, by accident


class Roles:
    """The columns `arm`, `round`, `objectives` and `costs`: from settings, known headers or cells."""

    def __init__(self, sheet: Sheet, options: ReadOptions) -> None:
        def named(parameter: str) -> list[Column]:
            names = getattr(options, parameter)
            return [sheet.column(name, parameter) for name in names] if isinstance(names, tuple) else []

        self.sheet, self.options = sheet, options
        self.arm, self.objectives, self.costs = named("arm"), named("columns"), named("minimize")
        self.round = (
            None if options.round is None or options.round is False else sheet.column(options.round, "round")
        )
        needs_rounds = options.layout == "rounds" and options.round is None and not sheet.shape
        if needs_rounds:
            self.round = self._find_rounds()
        if options.arm is None and not sheet.shape:
            self.arm = self._name_rows() if options.layout == "means" else self._find_arm()
        if needs_rounds and not self.round:
            self._ask_about_order()
        self.objectives = self.objectives or self._find_objectives()
        if len({*self.objectives, *self.arm, self.round}) <= len(self.objectives) + len(self.arm):
            raise InputError("`columns` repeats a column, or has one that names the arms or the rounds")
        if others := [column for column in self.costs if column not in self.objectives]:
            raise InputError(f"`minimize` has {headers(others)}, which is not an objective")
        self.costs = self.objectives if options.minimize is True else self.costs

    def _unassigned(self) -> list[Column]:
        """The columns that have no role yet."""
        taken = {*self.arm, self.round, *self.objectives, *self.costs}
        return [column for column in self.sheet.columns if column not in taken]

    def _called(self, names: tuple[str, ...]) -> list[Column]:
        return [column for name in names for column in self._unassigned() if folded(column.name) == name]

    def _rewards(self) -> list[Column]:
        """The objectives that the user gave, or else the columns of numbers that have no other role."""
        numeric = {c for c in self._unassigned() if c.is_numeric and not self._is_row_number(c)} | {
            *self.costs
        }
        return self.objectives or [column for column in self.sheet.columns if column in numeric]

    def _is_row_number(self, column: Column) -> bool:
        """Whether it holds whole numbers under a known header of ids, or counts the rows from 0 or 1."""
        known = ID_HEADERS if self.options.layout == "means" else ID_HEADERS + ROUND_HEADERS
        if folded(column.name) in known or re.fullmatch(_NO_HEADER, folded(column.name)):
            return column.is_whole
        numbers = column.numbers
        is_count = self.sheet.has_header and numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())
        is_no_accident = len(numbers) >= _LONG_RUN or (column is self.sheet.columns[0] and numbers[-1] > 1)
        return is_count and bool(is_no_accident) and self.options.columns != "all"

    def _find_rounds(self) -> Column | None:
        """The column with a known header of rounds, or else the column of dates."""
        dated = [column for column in self._unassigned() if not column.is_numeric and column.has_dates]
        found = self._called(ROUND_HEADERS)[:1] or dated
        if found and found[0].is_numeric:
            found += [dates for dates in dated if self._orders_differ(found[0], dates)]
        answers = [{"round": column.name} for column in found]
        if len(found) > 1:
            raise Ambiguous(f"any of {headers(found)} could give the rounds", *answers)
        if found and not found[0].is_numeric and not found[0].has_dates:
            question = f"{headers(found)} holds neither numbers nor dates, so its rounds cannot be sorted"
            raise Ambiguous(f"{question}. With `round` they are played in the order of the file", *answers)
        return found[0] if found else None

    def _orders_differ(self, numbers: Column, dates: Column) -> bool:
        with suppress(InputError):  # dates that cannot be sorted contradict nothing
            ranks = dates.ranks(self.options.date_order)
            return not pd.Series(ranks[np.lexsort((ranks, numbers.numbers))]).is_monotonic_increasing
        return False

    def _ask_about_order(self) -> None:
        """Under an unknown header, rounds would pass for rewards, or be played in the wrong order."""
        rewards = self._rewards()
        arms = groups(self.arm, self.options)[0] if self.arm else np.zeros(len(self.sheet.rows), np.int64)
        for column in self._unassigned():
            if column in rewards:
                is_harmless = self.options.columns is not None
            else:
                is_harmless = pd.Series(column.numbers).groupby(arms).is_monotonic_increasing.all()
            if not is_harmless and self._may_give_rounds(column, arms):
                question = f"the column {column.name!r} may give the order of the rounds"
                question += ". With `round: false` they are played in the order of the file"
                raise Ambiguous(question, {"round": column.name}, {"round": False})

    def _may_give_rounds(self, column: Column, arms: Integers) -> bool:
        """Whether the column is laid out as one of rounds would be. `arms` holds each row's arm."""
        if column.distinct < 2 or column.gaps.any():
            return False
        if self.arm:  # then a column of rounds has each of its values once for each arm
            pairs = pd.DataFrame({"arm": arms, "cell": pd.Series(column.text, dtype="str")})
            is_grid = column.distinct * (arms.max() + 1) == len(arms) and not pairs.duplicated().any()
            is_sorted = _is_sorted(column.numbers[arms == 0])
            return bool(is_grid and (is_sorted or column.has_names or column.may_be_labels))
        is_first, is_sorted = column is self.sheet.columns[0], _is_sorted(column.numbers)
        if column.distinct < len(arms):  # as a year does beside a month
            return is_sorted and column.may_be_labels
        if column.has_names or (is_first and column.may_be_labels):
            return True
        return is_sorted and (len(arms) >= _LONG_RUN or (is_first and column.values.max() > 1))

    def _name_rows(self) -> list[Column]:
        """Each row of means is an arm. It is named by as many columns as tell the rows apart, words first."""
        words = sorted(
            (c for c in self._unassigned() if c.has_names), key=lambda column: column.mixes_text_and_numbers
        )
        found = sorted(
            dict.fromkeys(self._called(ARM_HEADERS)[:1] + words), key=lambda column: column.is_numeric
        )
        for count in range(1, len(found) + 1):
            if len(groups(found[:count], self.options)[1]) == len(self.sheet.rows):
                return found[:count]
        others = [
            c for c in self._unassigned() if c not in found and c.is_numeric and c.distinct < len(c.numbers)
        ]
        if found and others:
            question = (
                f"{headers(found)} does not tell the rows apart. For observations, use the regime `empirical`"
            )
            raise Ambiguous(question, *({"arm": tuple(c.name for c in (*found, other))} for other in others))
        return found

    def _find_arm(self) -> list[Column]:
        """The one column that can name the arms, or none if each column is an arm."""
        count, found = len(self.sheet.rows), self._called(("arm",)) or self._called(ARM_HEADERS)
        if len(found) == 1 or (not found and self.round and self.round.distinct == count):
            return found
        labels = [column for column in self._unassigned() if column.has_names]
        words = [
            column
            for column in labels
            if len(pc.utf8_lower(column.text).unique()) < count or column.gaps.any()
        ]
        found = found or words + self._numbered_arms(beside_words=bool(words))
        if len(found) == 1 and words:
            return found
        answers: list[dict[str, Any]] = [{"arm": (column.name,)} for column in found]
        if found:
            question = f"the arms could be named by {headers(found)}"
            raise Ambiguous(question, *answers[:4], *([] if words else [{"arm": False}]))
        if labels and not self.round and self.options.columns is None:
            question = f"{headers(labels)} differs in every row. For means, use the regime `stochastic`"
            raise Ambiguous(
                question, {"round": labels[0].name} if self.options.layout == "rounds" else {"arm": False}
            )
        return []

    def _numbered_arms(self, beside_words: bool) -> list[Column]:
        """The columns of numbers that repeat as the labels of arms do."""
        count, rewards, found = len(self.sheet.rows), self._rewards(), []
        rewards_are_known = self.options.columns is not None or _are_numbered([c.name for c in rewards])
        for column in self._unassigned():
            if not column.is_numeric or not 1 < column.distinct < count or self._is_row_number(column):
                continue
            if (
                self.options.layout == "rounds"
                and np.ptp(np.unique(column.values, return_counts=True)[1]) > count / 10
            ):
                continue  # every arm has a row in every round
            has_few_values = column.distinct <= min(20, count / 2)
            if column not in rewards:
                found += [column] if column.is_whole or has_few_values else []
            elif not rewards_are_known and (column.may_be_labels or (has_few_values and not beside_words)):
                found.append(column)
        return found

    def _find_objectives(self) -> list[Column]:
        """Every column of numbers that has no other role, unless one of them may be something else."""
        found, free = self._rewards(), self._unassigned()
        names = tuple(column.name for column in found)
        if not found:
            raise InputError(
                f"none of its columns ({headers(self.sheet.columns)}) holds rewards. "
                "Separate columns by commas, semicolons or tabs, and write numbers without units"
            )
        if len(set(map(folded, names))) < len(names):
            raise InputError(f"two of the columns {headers(found)} share a name: rename one")
        if self.options.columns == "all" or self.sheet.shape:
            return found
        if len(found) > 1 and (
            unclear := [c for c in found if c not in self.costs and self._may_be_no_reward(c)]
        ):
            clear = [c for c in found if c not in unclear] or [
                c for c in found if c is not self.sheet.columns[0]
            ]
            every = names if any(c.name for c in free if self._is_row_number(c)) else "all"
            answers = [{"columns": tuple(c.name for c in clear)}] if clear != found else []
            question = f"{headers(unclear)} could be rewards, or labels such as ranks, ids and times"
            raise Ambiguous(question, *answers, {"columns": every})
        if unread := [column for column in free if column.mixes_text_and_numbers]:
            question = (
                f"{headers(unread)} is empty or mixes text and numbers. To use it, write plain numbers there"
            )
            raise Ambiguous(question, {"columns": names})
        if self.options.layout != "means" and not self.arm and _are_arm_objective_pairs(names):
            question = "its headers look like pairs of an arm and an objective, which need a row for each arm"
            raise Ambiguous(f"{question}. As it stands, each column can only be an arm", {"columns": names})
        return found

    def _may_be_no_reward(self, column: Column) -> bool:
        if self.options.layout == "means":
            # `minimize: true` calls every column a cost. Ranks, ids and years are not all multiples of ten.
            is_round_cost = self.options.minimize is True and not (column.values % 10).any()
            return column.may_be_labels and not is_round_cost
        if column.may_be_labels or folded(column.name) in ROUND_HEADERS:
            return True
        is_like_time = column.distinct >= _LONG_RUN and _is_sorted(column.numbers)
        return is_like_time and self.options.layout == "observations"


def _is_sorted(numbers: Floats) -> bool:
    series = pd.Series(numbers)
    return bool(series.is_monotonic_increasing or series.is_monotonic_decreasing)


def _are_numbered(names: list[str]) -> bool:
    """Whether headers differ only by a number, as Ad 1 and Ad 2 do, or end in A, B, C and so on."""
    names = list(map(folded, names))
    are_lettered = names == [names[0][:-1] + letter for letter in ascii_lowercase[: len(names)]]
    return are_lettered or len({re.sub(r"\d+", "", name) for name in names}) == 1


def _are_arm_objective_pairs(names: tuple[str, ...]) -> bool:
    """Whether headers pair each arm with each objective, as A_gain, A_cost, B_gain and B_cost do."""
    pairs = [match.groups() for name in names if (match := re.fullmatch(r"(.+)[ _.:/-](.+)", folded(name)))]
    firsts, seconds = {first for first, _ in pairs}, {second for _, second in pairs}
    return len(pairs) == len(names) == len(firsts) * len(seconds) and min(len(firsts), len(seconds)) > 1
