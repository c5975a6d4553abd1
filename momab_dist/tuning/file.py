"""A tuning file: a sweep file with an `objective`, in which an algorithm's parameter may be a range."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from momab_dist import limits
from momab_dist.config.axis import AxisEntry, read_entry, read_exclusions
from momab_dist.config.catalogue import Catalogue
from momab_dist.config.cell import Cell
from momab_dist.config.component_type import REQUIRED as NO_DEFAULT
from momab_dist.config.document import Document, Source, read_document
from momab_dist.config.grid import REQUIRED, Grid, read_grid, with_defaults
from momab_dist.config.locations import SourceLocation, find
from momab_dist.config.metrics import ListedMetrics
from momab_dist.config.sweep import GRID_KEYS, Sweep, sweep_of
from momab_dist.config.values import RawValue, fields, is_range, located, optional_list, whole
from momab_dist.search.objective import Objective, read_objective
from momab_dist.search.parameters import read_range, read_searched
from momab_dist.search.space import ParameterSpace
from momab_dist.text import listing
from momab_dist.tuning.tuning import SAMPLER, Tuning, restart_length

_KEYS = (*GRID_KEYS, "checkpoints", "metrics", "plugins", "objective", "trials")
_RESTARTS = 2


@dataclass(frozen=True)
class TuningFile:
    tunings: list[Tuning]
    grid: Grid
    """Its algorithms have their defaults where the file has ranges."""
    without_default: list[AxisEntry]
    """Those of them that have none, and so hold the first value of each range."""
    listed: ListedMetrics
    checkpoints: RawValue | None
    document: Document

    @property
    def sweep(self) -> Sweep:
        """The cells that the trials vary."""
        cells = [cell for tuning in self.tunings for cell in tuning.cells]
        return Sweep.of(cells, 1, self.grid.entries + self.listed.entries, self.document)

    def on_unseen_seeds(self, winners: Sequence[AxisEntry]) -> tuple[Sweep, list[str]]:
        """The file's grid with each tuning's winner too, and the labels that the winners have in it.

        Each seed is moved past the greatest of the file. A winner plays where it was tuned.
        """
        shift = max(self.grid.seeds) + 1
        exclusions = [one.with_seeds_moved(shift) for one in self.grid.exclusions]
        grid = replace(self.grid, seeds=[seed + shift for seed in self.grid.seeds], exclusions=exclusions)
        sweep = sweep_of([grid], self.listed, self.checkpoints, self.document)
        cells: dict[str, Cell] = {}
        labels = []
        for entry in grid.algorithms:
            if entry not in self.without_default:
                for cell in replace(grid, algorithms=[entry]).cells(sweep.checkpoints, {}):
                    cells.setdefault(cell.id, cell)
            for tuning, winner in zip(self.tunings, winners, strict=True):
                if winner.place is entry.place:
                    tuned_on = {(cell.setting, cell.seed + shift) for cell in tuning.cells}
                    every = replace(grid, algorithms=[winner], exclusions=()).cells(sweep.checkpoints, {})
                    own = [cells.setdefault(c.id, c) for c in every if (c.setting, c.seed) in tuned_on]
                    labels.append(listing(list(dict.fromkeys(cell.algorithm.label for cell in own))))
        for cell in cells.values():
            cell.metrics = sweep.metrics
        return replace(sweep, cells=list(cells.values())), labels


def read_tuning(source: Source) -> TuningFile:
    """The tunings of a file or dict. Any mistake raises `InputError`."""
    document = read_document(source)
    place = document.place
    given = fields(document.content, place, _KEYS)
    given = with_defaults(given, {"objective": Objective.metric}, REQUIRED, place)
    catalogue = Catalogue(document.folder, optional_list(given, "plugins"))
    objective, listed, minus = read_objective(*given["objective"], optional_list(given, "metrics"), catalogue)
    if minus:
        raise minus[1].error("another algorithm's regret is the same in every trial. Leave `minus` out")
    if objective.per_cost:
        raise given["objective"][1].error("`per` measures an attack, so only `momab search` takes it")

    items = [_without_ranges(*item, catalogue) for item in located(*given["algorithm"])]
    grid = read_grid(
        given | {"algorithm": ([item for item, _ in items], given["algorithm"][1])}, place, catalogue
    )
    grid.exclusions = read_exclusions(given)
    tunings = [
        _tuning(replace(grid, algorithms=[one]), ranges, objective, listed, given["objective"][1])
        for entry, (_, ranges) in zip(grid.algorithms, items, strict=True)
        if ranges
        for one in _each_combination(entry)
    ]
    if not tunings:
        raise given["algorithm"][1].error(
            "nothing is to be tuned. Give a range, as in {name: ucb, alpha: {low: 0.01, high: 4, log: true}}"
        )
    trials = _RESTARTS * max(restart_length(tuning.space) for tuning in tunings)
    if "trials" in given:
        trials = whole(*given["trials"], 1, limits.MAX_TRIALS // len(tunings))
    without_default = [
        entry
        for entry, (_, ranges) in zip(grid.algorithms, items, strict=True)
        if any(entry.type.parameters[name].default is NO_DEFAULT for name in ranges)
    ]
    distinct = {tuning.id: replace(tuning, trials=trials) for tuning in tunings}
    file = TuningFile(
        list(distinct.values()), grid, without_default, listed, given.get("checkpoints"), document
    )
    sweep_of([grid], listed, file.checkpoints, document)  # for the errors that the last step would raise
    return file


def _without_ranges(
    item: Any, place: SourceLocation, catalogue: Catalogue
) -> tuple[Any, dict[str, RawValue]]:
    """An item of `algorithm` as a sweep file could give it, and the ranges that were taken out of it."""
    if not isinstance(item, Mapping) or not any(map(is_range, item.values())):
        return item, {}
    rest = {key: value for key, value in item.items() if not is_range(value)}
    kind = read_entry("algorithm", rest, place, catalogue).type
    ranged = {key: value for key, value in item.items() if key not in rest}
    ranges = fields(ranged, place, kind.parameters, f"parameter of {kind.name}:")
    for name, (value, where) in ranges.items():
        if any(find(key, [name]) for key in rest):
            raise where.error(f"{name} is given twice")
        if not kind.parameters[name].is_single:
            raise where.error(f"{name} takes several numbers, and only single values can be tuned")
        if kind.parameters[name].default is NO_DEFAULT:
            rest[name] = read_range(value, where)[0][0]
    return rest, ranges


def _each_combination(entry: AxisEntry) -> Iterator[AxisEntry]:
    """A list of values is an axis, as in a sweep. Each of its algorithms is tuned on its own."""
    for values in product(*entry.swept.values()):
        yield replace(entry, swept={name: [value] for name, value in zip(entry.swept, values, strict=True)})


def _tuning(
    grid: Grid,
    ranges: dict[str, RawValue],
    objective: Objective,
    listed: ListedMetrics,
    place: SourceLocation,
) -> Tuning:
    """`grid` has one algorithm, and `place` is that of the objective. The caller sets the trials."""
    (entry,), cells = grid.algorithms, list({cell.id: cell for cell in grid.cells(1, {})}.values())
    if not cells:
        raise entry.place.error("`exclude` leaves it no cell to be tuned on")
    for cell in cells:
        cell.metrics = tuple(metric for metric in listed.configured if metric.bare_label == objective.metric)
        objective.check(cell, place)
    searched = [read_searched("algorithm", name, *item, cells) for name, item in ranges.items()]
    space = ParameterSpace(searched, next(entry.configurations()).label)
    space.start = space.point(space.present)
    return Tuning(
        cells[0], None, space, objective, SAMPLER, 0, grid.replicates, 0, entry=entry, grid_cells=cells
    )
