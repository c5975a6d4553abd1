"""Which columns name the arms, give the rounds and hold the objectives. Where unclear, the user is asked."""

import re
from typing import Any

import numpy as np
import pyarrow.compute as pc

from momab_dist.errors import InputError
from momab_dist.tables import checks
from momab_dist.tables.columns import (
    ARM_HEADERS,
    ID_HEADERS,
    ROUND_HEADERS,
    Column,
    Sheet,
    folded,
    groups,
    headers,
)
from momab_dist.tables.source import Ambiguous, Request

_NO_HEADER = r"|unnamed: \d+|__index_level_\d+__"  # as pandas writes an index


class Roles:
    """The columns `arm`, `clock`, `objectives` and `costs`: from settings, known headers or cells."""

    def __init__(self, sheet: Sheet, request: Request) -> None:
        def named(parameter: str) -> list[Column]:
            names = getattr(request, parameter)
            return [sheet.column(name, parameter) for name in names] if isinstance(names, tuple) else []

        self.sheet, self.request = sheet, request
        self.arm, self.objectives, self.costs = named("arm"), named("columns"), named("minimize")
        self.clock = (
            None if request.round is None or request.round is False else sheet.column(request.round, "round")
        )
        needs_clock = request.layout == "rounds" and request.round is None and not sheet.shape
        if needs_clock:
            self.clock = self._find_clock()
        if request.arm is None and not sheet.shape:
            self.arm = self._name_rows() if request.layout == "means" else self._find_arm()
        if needs_clock and not self.clock:
            self._ask_about_clocks()
        self.objectives = self.objectives or self._find_objectives()
        if len({*self.objectives, *self.arm, self.clock}) <= len(self.objectives) + len(self.arm):
            raise InputError("`columns` repeats a column, or has one that names the arms or the rounds")
        if others := [column for column in self.costs if column not in self.objectives]:
            raise InputError(f"`minimize` has {headers(others)}, which is not an objective")
        self.costs = self.objectives if request.minimize is True else self.costs

    def _free(self) -> list[Column]:
        """The columns that have no role yet."""
        taken = {*self.arm, self.clock, *self.objectives, *self.costs}
        return [column for column in self.sheet.columns if column not in taken]

    def _called(self, names: tuple[str, ...]) -> list[Column]:
        return [column for name in names for column in self._free() if folded(column.name) == name]

    def _rewards(self) -> list[Column]:
        """The objectives that the user gave, or else the columns of numbers that have no other role."""
        numeric = {c for c in self._free() if c.is_numeric and not self._is_row_number(c)} | {*self.costs}
        return self.objectives or [column for column in self.sheet.columns if column in numeric]

    def _is_row_number(self, column: Column) -> bool:
        known = ID_HEADERS if self.request.layout == "means" else ID_HEADERS + ROUND_HEADERS
        if folded(column.name) in known or re.fullmatch(_NO_HEADER, folded(column.name)):
            return column.is_whole
        numbers = column.numbers
        is_count = self.sheet.has_header and numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())
        is_no_accident = len(numbers) >= 10 or (column is self.sheet.columns[0] and numbers[-1] > 1)
        return is_count and bool(is_no_accident) and self.request.columns != "all"

    def _find_clock(self) -> Column | None:
        found = self._called(ROUND_HEADERS)[:1] or [
            c for c in self._free() if not c.is_numeric and c.has_dates
        ]
        answers = [{"round": column.name} for column in found]
        if len(found) > 1:
            raise Ambiguous(f"any of {headers(found)} could give the rounds", *answers)
        if found and not found[0].is_numeric and not found[0].has_dates:
            question = f"{headers(found)} holds neither numbers nor dates, so its rounds cannot be sorted"
            raise Ambiguous(f"{question}. With `round` they are played in the order of the file", *answers)
        return found[0] if found else None

    def _ask_about_clocks(self) -> None:
        """Under an unknown header, a clock would pass for a reward, or leave the rounds in reverse order."""
        arms = (
            groups(self.arm, self.request)[0] if self.arm else np.zeros(len(self.sheet.rows), dtype=np.int64)
        )
        rewards, order = set(self._rewards()), np.argsort(arms, kind="stable")
        for column in self._free() if np.ptp(np.bincount(arms)) == 0 else ():
            series = column.numbers[order].reshape(arms.max() + 1, -1)
            matters = self.request.columns is None if column in rewards else (np.diff(series[0]) < 0).any()
            if matters and checks.is_clock(column, series, is_first=column is self.sheet.columns[0]):
                question = f"the column {column.name!r} may give the order of the rounds"
                raise Ambiguous(question, {"round": column.name}, {"round": False})

    def _name_rows(self) -> list[Column]:
        """Each row of means is an arm. It is named by as many columns as tell the rows apart, words first."""
        words = sorted(
            (c for c in self._free() if c.has_names), key=lambda column: column.mixes_text_and_numbers
        )
        found = sorted(
            dict.fromkeys(self._called(ARM_HEADERS)[:1] + words), key=lambda column: column.is_numeric
        )
        for count in range(1, len(found) + 1):
            if len(groups(found[:count], self.request)[1]) == len(self.sheet.rows):
                return found[:count]
        others = [c for c in self._free() if c not in found and c.is_numeric and c.distinct < len(c.numbers)]
        if found and others:
            question = (
                f"{headers(found)} does not tell the rows apart. For observations, use the regime `empirical`"
            )
            raise Ambiguous(question, *({"arm": tuple(c.name for c in (*found, other))} for other in others))
        return found

    def _find_arm(self) -> list[Column]:
        """The one column that can name the arms, or none if each column is an arm."""
        count, found = len(self.sheet.rows), self._called(("arm",)) or self._called(ARM_HEADERS)
        if len(found) == 1 or (not found and self.clock and self.clock.distinct == count):
            return found
        labels = [column for column in self._free() if column.has_names]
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
        if labels and not self.clock and self.request.columns is None:
            question = f"{headers(labels)} differs in every row. For means, use the regime `stochastic`"
            raise Ambiguous(
                question, {"round": labels[0].name} if self.request.layout == "rounds" else {"arm": False}
            )
        return []

    def _numbered_arms(self, beside_words: bool) -> list[Column]:
        """The columns of numbers that repeat as the labels of arms do."""
        count, rewards, found = len(self.sheet.rows), self._rewards(), []
        are_sure = self.request.columns is not None or len({checks.stem(c.name) for c in rewards}) == 1
        for column in self._free():
            if not column.is_numeric or not 1 < column.distinct < count or self._is_row_number(column):
                continue
            if (
                self.request.layout == "rounds"
                and np.ptp(np.unique(column.values, return_counts=True)[1]) > count / 10
            ):
                continue  # every arm has a row in every round
            has_few_values = column.distinct <= min(20, count / 2)
            if column not in rewards:
                found += [column] if column.is_whole or has_few_values else []
            elif not are_sure and (column.may_be_labels or (has_few_values and not beside_words)):
                found.append(column)
        return found

    def _find_objectives(self) -> list[Column]:
        found, free = self._rewards(), self._free()
        names = tuple(column.name for column in found)
        if not found:
            raise InputError(
                f"none of its columns ({headers(self.sheet.columns)}) holds rewards. "
                "Separate columns by commas, semicolons or tabs, and write numbers without units"
            )
        if len(set(map(folded, names))) < len(names):
            raise InputError(f"two of the columns {headers(found)} share a name: rename one")
        if self.request.columns == "all" or self.sheet.shape:
            return found
        if len(found) > 1 and (unclear := [c for c in found if c not in self.costs and self._is_unclear(c)]):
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
        if self.request.layout != "means" and not self.arm and checks.look_paired(names):
            question = "its headers look like pairs of an arm and an objective, which need a row for each arm"
            raise Ambiguous(f"{question}. As it stands, each column can only be an arm", {"columns": names})
        return found

    def _is_unclear(self, column: Column) -> bool:
        is_first = column is self.sheet.columns[0]
        if (
            self.request.layout == "means" and self.request.minimize is True
        ):  # which says what the columns are
            return column.may_be_labels and (is_first or column.values.max() <= len(column.numbers))
        is_time = folded(column.name) in ROUND_HEADERS or checks.is_clock(
            column, column.numbers[None], is_first
        )
        return column.may_be_labels or (self.request.layout == "observations" and is_time)
