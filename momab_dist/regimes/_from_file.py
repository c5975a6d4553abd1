"""What the regimes that read a user's table share."""

import json
import re
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import BeforeValidator, Field

from momab_dist.components.regime import Regime
from momab_dist.errors import InputError
from momab_dist.tables.source import Ambiguous, Arranged, DataFile, Names, ReadOptions

_parsed: WeakKeyDictionary[DataFile, dict[str, Arranged]] = WeakKeyDictionary()


def _read(file: DataFile, options: ReadOptions) -> Arranged:
    """Parse a file, once for each set of options."""
    known = _parsed.setdefault(file, {})
    if (key := repr(options)) not in known:  # `round` may be 0 or False, which are equal
        from momab_dist.tables.layouts import arrange  # Arrow and pandas are slow to import

        known[key] = arrange(file, options)
    return known[key]


def _as_list(value: Any) -> Any:
    return np.atleast_1d(np.asarray(value, dtype=object)).tolist()


def _names(value: Any) -> Any:
    names = _as_list(value)
    if not names or not all(
        isinstance(name, str | int | np.integer) and type(name) is not bool for name in names
    ):
        raise InputError("give a column or a list of columns, each by its header or by its place from 0")
    return names


def _names_or_bool(value: Any) -> Any:
    if isinstance(value, bool):
        return value
    return _names(value) if value is not None and _as_list(value) else False


def _names_or(word: object) -> BeforeValidator:
    return BeforeValidator(
        lambda value: value if type(value) is type(word) and value == word else _names(value)
    )


class FileRegime(Regime):
    """A regime that can take its numbers from a data file."""

    layout: ClassVar[Literal["means", "observations", "rounds"]]

    file: DataFile | None = Field(
        None, description="A CSV, .xlsx, Parquet, .npy or .npz file, relative to the sweep file."
    )
    arm: Annotated[Names | Literal[False], _names_or(False)] | None = Field(
        None,
        description="The column, or columns, that name the arms; or false if none does. "
        "By default the only one that can.",
    )
    columns: Annotated[Names | Literal["all"], _names_or("all")] | None = Field(
        None,
        description="The objectives, in order, or `all` for every column of numbers. "
        "Needed if a column of numbers might be something else.",
    )
    minimize: Annotated[Names | bool, BeforeValidator(_names_or_bool)] = Field(
        False,
        description="The objectives that are costs, or true for all. A cost x becomes the reward "
        "1 − x if its column lies within [0, 1], and else −x.",
    )
    sheet: str | int | None = Field(
        None, description="A workbook's sheet or an .npz file's array. By default the only one with numbers."
    )
    missing: Annotated[tuple[float | str, ...], BeforeValidator(_as_list)] | None = Field(
        None, description="The codes that mean “no value”, such as -999. `[]` says that there are none."
    )
    drop_incomplete: bool = Field(False, description="Leave out the rows that have a gap.")
    decimal: Literal["point", "comma"] | None = Field(
        None, description="The decimal mark, if the file does not show what 1,234 or 1.234 means."
    )
    merge_spellings: bool | None = Field(
        None, description="Whether aX9 and Ax9, or 1.1 and 1.10, name one arm. Needed if the file has both."
    )
    total_row: bool | None = Field(
        None,
        description="Whether the table has a row of totals to leave out. Needed if a row looks like one.",
    )

    def options(self) -> ReadOptions:
        return ReadOptions(
            self.layout, **{name: value for name, value in self if name in ReadOptions._fields}
        )

    def table(self) -> Arranged:
        assert self.file is not None
        try:
            return _read(self.file, self.options())
        except Ambiguous as error:
            lines = [_as_yaml(self._answered(answer)) for answer in error.answers]
            advice = "the line that is right" if len(lines) > 1 else "this line, if it is right"
            heading = f"{error}.\nReplace the regime by {advice}:" if lines else str(error)
            raise InputError("\n  ".join([heading, *lines])) from None

    def _answered(self, answer: dict[str, Any]) -> dict[str, Any]:
        """This regime as a sweep file would give it, with settings that choose one reading of its file."""
        assert self.file is not None
        given = {name: value for name, value in self if name in self.model_fields_set and value is not None}
        settings = {"name": getattr(self, "name", type(self).__name__), "file": self.file} | given | answer
        if getattr(self, "noise", None) == "bernoulli":
            means = np.asarray(_read(self.file, self.options()._replace(**answer)).values)
            if means.min() < 0 or means.max() > 1:
                settings |= {"noise": "gaussian", "sigma": vars(self)["sigma"]}
        return settings | {"file": self.file.name}

    def names(self) -> dict[str, Any]:
        table = self.table()
        return {"arm_names": table.arm_names, "objective_names": table.objective_names}

    def unused(self) -> dict[str, str]:
        return super().unused() | ({} if self.file else _NEED_A_FILE)

    def resolved(self, K: int, D: int) -> dict[str, Any]:
        costs = {"cost_offsets": list(self.table().cost_offsets)} if self.file and self.minimize else {}
        return super().resolved(K, D) | costs


_NEED_A_FILE = dict.fromkeys(ReadOptions._fields, "without `file`: remove it")


def _as_yaml(value: Any) -> str:
    """On one line, with quotes round any text that could be read as something else."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {_as_yaml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, tuple | list):
        return "[" + ", ".join(map(_as_yaml, value)) + "]"
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    if isinstance(value, str) and re.fullmatch(
        r"(?i)(?!(true|false|null|yes|no|on|off)$)[a-z_/][\w./-]*", value
    ):
        return value
    text = json.dumps(value, ensure_ascii=False, default=str)
    return "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in text)
