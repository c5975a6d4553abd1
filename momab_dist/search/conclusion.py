"""From a search's stored trials to its finding, and to a plain sweep file of its worst case."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np

from momab_dist.components.instance import phase_ends
from momab_dist.config.cell import Cell
from momab_dist.config.component import ConfiguredComponent, installed_revisions
from momab_dist.config.encoding import decode, encode
from momab_dist.config.sweep import Sweep
from momab_dist.config.writing import Copies, brief_component, flow
from momab_dist.digests import canonical, digest, short
from momab_dist.errors import RunError
from momab_dist.search.bounds import bound_on_space
from momab_dist.search.job import CrossScore, SelectAndScore, Selected
from momab_dist.search.records import TrialRecords
from momab_dist.search.search import Search
from momab_dist.search.space_file import OF_REGIME
from momab_dist.store.editable import Files, beside_edits, sealed, write_files
from momab_dist.store.findings import Estimate, Finding, record_finding
from momab_dist.store.folder import Folder
from momab_dist.store.plans import installed_versions
from momab_dist.store.trials import BASELINE

_TRIALS_PER_SIMPLIFICATION = 30
_SIMPLIFICATIONS = (40, 400)


def finding_digest(search: Search, compared: Sequence[Search]) -> str:
    """A digest of all that a finding depends on. `compared` are all the searches of its cross table."""
    return digest(canonical([search.id, search.goal, search.trials, [(p.id, str(p)) for p in compared]]))


class Conclusion:
    """Collects what a search's finding needs: its selected worst case, and then the other algorithms' scores
    on that.

    `compared` are the searches of its cross table, itself among them.
    """

    def __init__(self, search: Search, compared: Sequence[Search]) -> None:
        self.search, self._compared = search, compared
        self._cross: dict[str, Estimate | None] = {}

    def selection_task(self, records: TrialRecords) -> SelectAndScore:
        search = self.search
        own, random = (
            records[search.id, s].finalists(search.restarts[s]) for s in (search.sampler, BASELINE)
        )
        if search.space.start is not None:
            own = [*own, search.space.start]
        if not (own or random):
            raise RunError("no trial kept to `min_gap` beside the fixed arms. Lower it, or raise `trials`")
        attempts = int(np.clip(search.trials // _TRIALS_PER_SIMPLIFICATION, *_SIMPLIFICATIONS))
        return SelectAndScore(search.id, search.problem, own, random, attempts)

    def cross_tasks(self, selected: Selected) -> list[CrossScore]:
        self._selected, self._cross[self.search.id] = selected, selected.own
        return [
            CrossScore(
                self.search.id, replace(other.problem, cells=(other.cell.spec,)), other.id, selected.winner
            )
            for other in self._compared
            if other is not self.search
        ]

    def add_cross_score(self, other_search: str, estimate: Estimate | None) -> None:
        """Note the score of another search's algorithm, or None if playing it failed."""
        self._cross[other_search] = estimate

    @property
    def is_ready(self) -> bool:
        return len(self._cross) == len(self._compared)

    def finding(self, text: str) -> Finding:
        search, cell, winner = self.search, self.search.cell, self._selected.winner
        scored = {other: estimate for other in self._compared if (estimate := self._cross[other.id])}
        regime = cell.setup().regime.replace(**winner.regime)
        means, breaks = _spelled_out(regime, cell)
        return Finding(
            search=search.id,
            family=search.family,
            study=search.study,
            position=search.position,
            K=cell.K,
            D=cell.D,
            T=cell.T,
            algorithm=cell.algorithm.label,
            adversary=cell.adversary.label,
            space=search.space.label,
            objective=search.goal,
            sampler=search.sampler,
            seed=cell.seed,
            trials=search.trials,
            score=self._selected.score,
            random=self._selected.random,
            bound=bound_on_space(search),
            means=means,
            breaks=breaks,
            attack=winner.adversary,
            parameters=[dimension.name for dimension in search.space.dimensions],
            statistic=str(search.objective),
            cross={other.cell.algorithm.label: estimate for other, estimate in scored.items()},
            file=file_name(search),
            text=text,
            versions=installed_versions() | {"optuna": version("optuna")},
            guests={other.cell.algorithm.label: other.id for other in scored if other is not search},
            digest=finding_digest(search, list(scored)),
            revisions=installed_revisions(),
            builtins={role: c.type.name for role, c in search.components.items() if c.version is None},
        )


def _spelled_out(regime: Any, cell: Cell) -> tuple[list[Any], list[float]]:
    """The means and breaks with which the regime can be written, or none if it must stay as it was given."""
    if not regime.is_builtin() or regime.name not in ("stochastic", "adversarial") or regime.normalize:
        return [], []
    instance = regime.build(cell.K, cell.D, cell.T, cell.seed)
    if regime.means is None:
        if regime.instance != 0 or getattr(regime, "file", None):  # an instance's number also picks its noise
            return [], []
        ends = instance.ends[:-1]
        breaks = ends / cell.T
        is_exact = phase_ends(breaks.tolist(), cell.T)[:-1] == ends
        return instance.means.tolist(), np.where(is_exact, breaks, (ends + 0.5) / cell.T).tolist()
    means = np.reshape(regime.means, (-1, cell.K, cell.D))
    breaks = getattr(regime, "breaks", None) or np.arange(1, len(means)) / len(means)
    return means.tolist(), list(map(float, breaks))


def write_worst_case(folder: Folder, search: Search, finding: Finding, sweep: Sweep) -> Finding:
    """Write whichever of its files are missing or out of date, and return the finding that names them.

    If the user has edited one, they all get other names.
    """
    files = beside_edits(folder, partial(worst_case_files, search, finding, sweep.blobs))
    write_files(folder, files)
    return replace(finding, file=list(files)[-1])


def renew_worst_case(folder: Folder, search: Search, stored: Finding, sweep: Sweep) -> Finding:
    """`write_worst_case` for a stored finding, which is stored again if its file has a new name."""
    finding = write_worst_case(folder, search, stored, sweep)
    if finding.file != stored.file:
        finding = replace(finding, time=stored.time + timedelta(microseconds=1))
        record_finding(folder, finding)
    return finding


def file_name(search: Search, suffix: str = "") -> str:
    """A search keeps its file when a plug-in is edited. It leaves the file of another revision alone."""
    cell, key = search.cell, search.id if search.versioned_roles else search.family
    name = re.sub(r"[^A-Za-z0-9_]+", "_", cell.algorithm.type.name)[:40]
    return f"worst/{name}-K{cell.K}-D{cell.D}-T{cell.T}-{short(key)}{suffix}.yaml"


def worst_case_files(search: Search, finding: Finding, blobs: Mapping[str, bytes], suffix: str) -> Files:
    """Copies of the worst case's plug-ins and data, and last its sweep file, by name in the folder."""
    cell, copies, score = search.cell, Copies(blobs, "../", suffix), finding.score

    def written(component: ConfiguredComponent) -> dict[str, Any]:
        return {"name": component.type.name} | _label(component) | copies.settings(component.settings)

    components = [cell.regime, cell.adversary, *(each.algorithm for each in search.cells), *cell.metrics]
    plugins = copies.plugins(one.plugin for component in components for one in component.type.members)
    # JSON's escapes keep a label from ending the comment.
    about = json.dumps(f"{finding.algorithm} in the space {finding.space}")[1:-1]
    lines = [
        f"# The worst case found for {about}, in {finding.trials:,} trials.",
        f"# {json.dumps(finding.objective)[1:-1]}: {score.value:.6g}, "
        f"95% interval [{score.low:.6g}, {score.high:.6g}].",
        "# `momab sweep` on this file plays the same runs. Another seed gives new ones.",
        *(f"{key}: {getattr(cell, key)}" for key in ("K", "D", "T", "seed")),
        f"replicates: {score.runs}",
        *([f"plugins: {flow(plugins)}"] if plugins else []),
        *(f"metrics: {flow([brief_component(written(metric))])}" for metric in cell.metrics),
        f"algorithm: {flow([brief_component(written(each.algorithm)) for each in search.cells])}",
        f"adversary: {flow(brief_component(written(cell.adversary) | finding.attack))}",
        "regime:",
    ]
    if not finding.means:
        lines += [f"  {key}: {flow(value)}" for key, value in written(cell.regime).items()]
    else:
        kept = {name: value for name, value in cell.regime.settings.items() if name in OF_REGIME}
        lines += _regime_lines(cell.regime.type.name, {n: decode(v, blobs) for n, v in kept.items()}, finding)
    return copies.files | {file_name(search, suffix): sealed("\n".join(lines))}


def _regime_lines(name: str, noise: dict[str, Any], finding: Finding) -> Iterator[str]:
    yield f"  name: {name}"
    yield from (f"  {key}: {flow(np.asarray(value).tolist())}" for key, value in noise.items())
    if name == "stochastic":
        yield "  means:"
        yield from (f"    - {_numbers(means)}  # arm {arm}" for arm, means in enumerate(finding.means[0]))
        return
    if finding.breaks:
        yield f"  breaks: {_numbers(finding.breaks)}"
    yield "  means:  # a row for each phase, with each arm's means"
    ends = phase_ends(finding.breaks, finding.T).tolist()
    for means, before, last in zip(finding.means, [0, *ends], ends, strict=False):
        rounds = f"rounds {before + 1} to {last}" if last > before else "no round"
        yield f"    - {_numbers(means)}  # {rounds}"


def _label(component: ConfiguredComponent) -> dict[str, str]:
    """The user's own, if there is one."""
    plain = ConfiguredComponent(component.type, component.component, component.settings)
    plain.set_label(None, frozenset())
    return {} if plain.bare_label == component.bare_label else {"label": component.bare_label}


def _numbers(values: list[Any]) -> str:
    return json.dumps(_whole(values))


def _whole(value: Any) -> Any:
    return [_whole(item) for item in value] if isinstance(value, list) else encode(value, {})
