"""From a list of cells to the text of a sweep file that has just those, in a few grids."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from momab_dist.config.component import make_label
from momab_dist.config.component_type import ComponentType
from momab_dist.config.encoding import is_file
from momab_dist.config.writing import brief_component, flow
from momab_dist.store.schema import AXES, LABELS

KEYS = (*AXES, "seed", "replicates")
_MERGED = ("seed", "T", "D", "K", "algorithm", "adversary", "regime")

Grid = dict[str, tuple[Any, ...]]
"""The values of each of `KEYS`."""


@dataclass(eq=False)
class Entry:
    """A component as a sweep file names it. Each of the `swept` parameters has a list of values."""

    type: ComponentType
    label: str | None
    values: dict[str, Any]
    swept: set[str] = field(default_factory=set)


def entry_for(
    component_type: ComponentType, label: str, settings: Mapping[str, Any], written: dict[str, Any]
) -> Entry:
    """The entry that gives a component its `label`, which has no version, in any sweep file.

    `settings` are the encoded ones, and `written` are the same as the new file gives them.
    """
    defaults = {name: parameter.encoded_default for name, parameter in component_type.parameters.items()}
    values = defaults | {name: written[name] if is_file(value) else value for name, value in settings.items()}
    always = {name: defaults[name] for name in component_type.cls.always_labelled}
    if label == make_label(
        component_type.name, {n: v for n, v in values.items() if n in settings or n in always}, None
    ):
        return Entry(component_type, None, written)
    # The user's own label is followed by the parameters that were lists in the user's file.
    base, _, inside = label.rpartition("(")
    shown = {
        name: values[name]
        for name, parameter in component_type.parameters.items()
        if parameter.is_swept_by([values[name]])
        and re.search(rf"(^|, ){name}=", inside)
        and (name in settings or name not in component_type.cls.adaptive_defaults)
    }
    if base and label == make_label(base, shown, None):
        return Entry(
            component_type,
            base,
            always | written | {name: [value] for name, value in shown.items()},
            set(shown),
        )
    return Entry(component_type, label, always | written)


def factored(cells: Iterable[Mapping[str, Any]]) -> list[Grid]:
    """Grids that have each cell once, the largest first. Cells that make a full product give one grid."""
    grids = [{key: (cell[key],) for key in KEYS} for cell in cells]
    for axis in _MERGED:
        alike: dict[tuple[frozenset[Any], ...], list[Grid]] = defaultdict(list)
        for grid in grids:
            alike[tuple(frozenset(grid[key]) for key in KEYS if key != axis)].append(grid)
        grids = [group[0] | {axis: tuple(grid[axis][0] for grid in group)} for group in alike.values()]
    return sorted(grids, key=lambda grid: -sum(map(len, grid.values())))


def grid_lines(grids: Sequence[Grid]) -> list[str]:
    """The first grid as the top level, and under `include` how each of the others differs from that."""
    first, *others = ({key: _written(key, values) for key, values in grid.items()} for grid in grids)
    lines = [line for key, items in first.items() for line in _lines(key, items)]
    if others:
        lines.append("include:")
    for grid in others:
        own = [line for key, items in grid.items() if items != first[key] for line in _lines(key, items)]
        lines += [f"  - {own[0]}", *(f"    {line}" for line in own[1:])]
    return lines


def _lines(key: str, items: list[str]) -> list[str]:
    if len(items) == 1:
        return [f"{key}: {items[0]}"]
    if any(item.startswith("{") for item in items):
        return [f"{key}:", *(f"  - {item}" for item in items)]
    return [f"{key}: [{', '.join(items)}]"]


def _written(key: str, values: Sequence[Any]) -> list[str]:
    if key not in LABELS:
        return list(map(str, sorted(values)))
    entries = list(values)
    for name in dict.fromkeys(name for entry in entries for name in entry.values):
        entries = _joined(entries, name)
    return [flow(mapping_of(entry)) for entry in entries]


def _joined(entries: list[Entry], name: str) -> list[Entry]:
    """The entries, with those that differ in one parameter alone made one that lists its values."""
    groups: dict[object, list[Entry]] = defaultdict(list)
    for entry in entries:
        rest = {other: value for other, value in entry.values.items() if other != name}
        key = entry.type.name, entry.label, frozenset(entry.swept - {name}), flow(rest)
        groups[key if _listed(entry, name) else entry].append(entry)
    joined = []
    for first, *others in groups.values():
        if others:
            listed = [value for entry in (first, *others) for value in _listed(entry, name)]
            first = Entry(first.type, first.label, first.values | {name: listed}, first.swept | {name})
        joined.append(first)
    return joined


def _listed(entry: Entry, name: str) -> list[Any]:
    """The entry's values of a parameter, or none if a list of them would change its label."""
    if name in entry.swept:
        return list(entry.values[name])
    parameter = entry.type.parameters.get(name)
    if entry.label or parameter is None or not parameter.is_single:
        return []
    if name in entry.values:
        return [entry.values[name]]
    return [parameter.encoded_default] if name == "instance" else []


def mapping_of(entry: Entry) -> Any:
    values = dict(entry.values)
    if "instance" in entry.swept and set(values["instance"]) == set(range(len(values["instance"]))):
        values["instances"] = len(values.pop("instance"))
    return brief_component(
        {"name": entry.type.name} | values | ({"label": entry.label} if entry.label else {})
    )
