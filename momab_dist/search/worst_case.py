"""A search's worst case as a plain sweep file."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any

import numpy as np

from momab_dist.config.component import ConfiguredComponent
from momab_dist.config.encoding import decode, encode
from momab_dist.config.sweep import Sweep
from momab_dist.config.writing import Copies, brief_component, flow
from momab_dist.digests import short
from momab_dist.search.search import Search
from momab_dist.search.space_file import OF_REGIME
from momab_dist.store.editable import Files, beside_edits, sealed, write_files
from momab_dist.store.findings import Finding, record_finding
from momab_dist.store.folder import Folder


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
    attack = written(cell.adversary) | finding.attack
    spared = {key: value for key, value in attack.items() if key != "label"} | {"budget": 0}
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
        f"adversary: {flow([attack, spared] if search.objective.per_cost else brief_component(attack))}",
        "regime:",
    ]
    if not finding.means:
        lines += [f"  {key}: {flow(value)}" for key, value in (written(cell.regime) | finding.regime).items()]
    else:
        kept = {
            name: value
            for name, value in (cell.regime.settings | finding.regime).items()
            if name in OF_REGIME
        }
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
    for means, rounds in zip(finding.means, finding.phases(), strict=True):
        yield f"    - {_numbers(means)}  # {rounds}"


def _label(component: ConfiguredComponent) -> dict[str, str]:
    """The user's own, if there is one."""
    return {} if component.plain_label == component.bare_label else {"label": component.bare_label}


def _numbers(values: list[Any]) -> str:
    return json.dumps(_whole(values))


def _whole(value: Any) -> Any:
    return [_whole(item) for item in value] if isinstance(value, list) else encode(value, {})
