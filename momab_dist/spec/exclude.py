"""`exclude`: partial cells, to leave out of a grid."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from momab_dist.components.base import Axis, name_of
from momab_dist.labels import spellings
from momab_dist.spec.catalogue import AXES
from momab_dist.spec.choice import Choice
from momab_dist.spec.encoding import encode, is_file
from momab_dist.spec.entry import Entry
from momab_dist.spec.place import Place, find, fold, shown
from momab_dist.spec.values import Located, fields, is_list, listed, located, optional_list, sizes


@dataclass(eq=False)
class Exclusion:
    """Matches the cells that agree with it on every axis that it names."""

    place: Place
    sizes: dict[str, set[int]] = field(default_factory=dict)
    components: dict[Axis, list[dict[str, Any]]] = field(default_factory=dict)
    has_matched: bool = False

    def covers(self, entry: Entry, choice: Choice) -> bool:
        patterns = self.components.get(choice.kind.cls.axis)
        return patterns is None or any(
            all(_agrees(entry, choice, key, wanted) for key, wanted in pattern.items())
            for pattern in patterns
        )

    def covers_size(self, K: int, D: int, T: int) -> bool:
        size = {"K": K, "D": D, "T": T}
        return all(size[name] in values for name, values in self.sizes.items())


def read_exclusions(given: Mapping[str, Located]) -> list[Exclusion]:
    return [_exclusion(*item) for item in optional_list(given, "exclude")]


def _exclusion(value: Any, place: Place) -> Exclusion:
    given = fields(value, place, ("K", "D", "T", *AXES), "axis")
    if not given:
        raise place.error("this would exclude every cell. Name an axis, such as {algorithm: ucb}")
    exclusion = Exclusion(place, {name: set(sizes(name, *given[name])) for name in "KDT" if name in given})
    for axis in AXES:
        if axis in given:
            exclusion.components[axis] = [_pattern(*item) for item in located(*given[axis])]
    return exclusion


def _pattern(value: Any, place: Place) -> dict[str, Any]:
    if isinstance(value, str | type):
        return {"name": value}
    if not isinstance(value, Mapping):
        raise place.error(f"expected a name, a label or a mapping of parameters, got {shown(value)}")
    return {str(key): listed(item, place / key) if is_list(item) else item for key, item in value.items()}


def _agrees(entry: Entry, choice: Choice, key: str, wanted: Any) -> bool:
    kind = choice.kind
    if fold(key) in ("name", "label"):
        wanted = name_of(wanted) if isinstance(wanted, type) else wanted
        names = [entry.label or "", *spellings(choice.label, kind.cls.axis)]
        return any(find(wanted, [name]) for name in (kind.name, *names))
    name = find(key, kind.parameters)
    if name is None:
        return False
    parameter, actual = kind.parameters[name], choice.encoded(name)
    options = wanted if is_list(wanted) and parameter.is_single else [wanted]
    actual = actual["name"] if is_file(actual) else actual
    return any(encode(parameter.tidy(option, entry.place), {}) == actual for option in options)
