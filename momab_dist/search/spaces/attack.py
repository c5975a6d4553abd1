"""The `attack` space: an attack's parameters and target, on one instance and within a budget."""

from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any

from momab_dist.components.adversary import BaseAttack
from momab_dist.limits import MAX_SEARCHED
from momab_dist.pareto import Floats
from momab_dist.search.moves import Shape
from momab_dist.search.spaces.base import Changes, Dimension, Space
from momab_dist.spec.cell import Cell
from momab_dist.spec.encoding import encode
from momab_dist.spec.entry import Entry
from momab_dist.spec.labels import make_label
from momab_dist.spec.place import Place, shown
from momab_dist.spec.values import Located, fields, is_list, listed

KEYS = ("name", "regime", "budget", "parameters")
_DELTAS = (0.001, 0.999)


class AttackSpace(Space):
    def __init__(self, dimensions: list[Dimension], label: str) -> None:
        super().__init__(dimensions, Shape((1, len(dimensions), 1), is_means=False), label)

    def changes(self, point: Floats) -> Changes:
        numbers = zip(self.dimensions, point.tolist(), strict=True)
        return Changes(adversary={d.name: d.meaning(number) for d, number in numbers})


def hold_to_budget(entry: Entry, given: Mapping[str, Located], place: Place) -> None:
    """Check that the file's adversary is an attack, and give it the space's budget."""
    if not issubclass(entry.kind.cls, BaseAttack):
        raise place.error(
            f"this space varies an attack, and {entry.kind.name} is not one. Add `adversary: ucb_attack`"
        )
    has_own = entry.fixed.get("budget") is not None or "budget" in entry.swept
    if "budget" in given:
        value, where = given["budget"]
        if has_own:
            raise where.error("the adversary has a budget too. Keep one")
        entry.places["budget"] = where
        if is_list(value):
            entry.swept["budget"] = listed(value, where)
        else:
            entry.fixed["budget"] = entry.kind.parameters["budget"].tidy(value, where)
    elif not has_own:
        raise place.error("`budget` is missing: the most that the attack may cost in a run, such as 100")


def read_attack_space(given: Mapping[str, Located], place: Place, entry: Entry, cell: Cell) -> AttackSpace:
    """`entry` is the adversary's. What it sets is not searched."""
    settled = {*entry.fixed, *entry.swept}
    if "parameters" in given:
        names = [name for name in entry.kind.parameters if name != "budget"]
        ranges = fields(*given["parameters"], names, f"parameter of {entry.kind.name} to search:")
        if twice := sorted(settled & set(ranges)):
            raise ranges[twice[0]][1].error("it is set under `adversary` too. Keep one")
    else:
        ranges = {name: (ends, place) for name, ends in _usual_ranges(cell).items() if name not in settled}
    dimensions = [_dimension(name, *ranges[name], cell) for name in sorted(ranges)]
    if "target" not in settled and "target" not in ranges:
        dimensions.append(Dimension.among("target", range(cell.K)))
    if not dimensions:
        raise place.error("the adversary sets every parameter, so there is nothing to search")
    chosen = {d.name: encode(d.choices or (d.low, d.high), {}) for d in dimensions if d.name in ranges}
    label = make_label("attack", chosen if "parameters" in given else {}, None)
    return AttackSpace(dimensions, f"{label} on {cell.regime.label}")


def _usual_ranges(cell: Cell) -> dict[str, Any]:
    instance = cell.setup().regime.build(cell.K, cell.D, cell.T, cell.seed)
    width = float(max((instance.high - instance.low).max(), 2 * instance.sigmas.max()))
    known = {"delta0": (0, width), "sigma": (0, width), "delta": _DELTAS}
    kind = cell.adversary.kind
    ranges = {name: p.words for name, p in kind.parameters.items() if p.takes_only_words}
    return ranges | {n: ends for n, ends in known.items() if n in kind.parameters and kind.cls.is_builtin()}


def _dimension(name: str, value: Any, place: Place, cell: Cell) -> Dimension:
    """A real number takes [low, high]. Anything else takes a list of the values to try."""
    kind = cell.adversary.kind
    parameter = kind.parameters[name]
    values = []
    for item in listed(value, place):
        tried = kind.validate(
            dict(cell.adversary.component) | {name: parameter.tidy(item, place)}, Path(), place, {name: place}
        )
        try:
            tried.check(cell.K, cell.D, cell.T)
        except ValueError as error:
            raise place.error(str(error)) from None
        values.append(getattr(tried, name))
    if not all(isinstance(item, Real | str) for item in values) or len(values) > MAX_SEARCHED:
        raise place.error(f"give up to {MAX_SEARCHED:,} numbers or words, got {shown(value)}")
    if float not in parameter.types or any(isinstance(item, str) for item in values):
        return Dimension.among(name, list(dict.fromkeys(values)))
    if len(values) != 2 or values[0] >= values[1]:
        raise place.error(f"expected [low, high], got {shown(value)}. One value goes under `adversary`")
    return Dimension(name, *values)
