"""A finding as a plain sweep file, with copies of the plug-ins and data that it needs."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import Any

import numpy as np
import yaml

from momab_dist.components.rewards import phase_ends
from momab_dist.search.search import Search
from momab_dist.search.spaces.rules import OF_REGIME
from momab_dist.spec.choice import Choice
from momab_dist.spec.digests import canonical, digest, short
from momab_dist.spec.encoding import FILE, decode, encode, is_file
from momab_dist.spec.plugins.bundle import Bundle
from momab_dist.store.findings import Finding

_SOURCES = "sources"


def file_name(search: Search) -> str:
    """A search keeps its file when a plug-in is edited. It leaves the file of another revision alone."""
    cell, key = search.cell, search.id if search.renews else search.family
    name = re.sub(r"[^A-Za-z0-9_]+", "_", cell.algorithm.kind.name)[:40]
    return f"worst/{name}-K{cell.K}-D{cell.D}-T{cell.T}-{short(key)}.yaml"


def files(search: Search, finding: Finding, blobs: Mapping[str, bytes]) -> dict[str, bytes]:
    """By their names in the folder, with the sweep file last."""
    cell, copies, score = search.cell, {}, finding.score

    def written(choice: Choice) -> dict[str, Any]:
        values = {"name": choice.kind.name} | _label(choice)
        for name, value in choice.settings.items():
            if is_file(value):
                copy = f"{_SOURCES}/{short(value[FILE])}/{PurePath(value['name']).name}"
                copies[copy], values[name] = blobs[value[FILE]], f"../{copy}"
            else:
                value = decode(value, blobs)
                values[name] = value.tolist() if isinstance(value, np.ndarray) else value
        return values

    choices = [cell.regime, cell.adversary, *(each.algorithm for each in search.cells)]
    plugins = []
    for entry, sources in _plugins(choices, blobs):
        plugins.append(f"../{entry}")
        copies |= sources
    # JSON's escapes keep a label from ending the comment.
    about = json.dumps(f"{finding.algorithm} in the space {finding.space}")[1:-1]
    lines = [
        f"# The worst case found for {about}, in {finding.trials:,} trials.",
        f"# {json.dumps(finding.objective)[1:-1]}: {score.value:.6g}, "
        f"95% interval [{score.low:.6g}, {score.high:.6g}].",
        "# `momab sweep` on this file plays the same runs. Another seed gives new ones.",
        *(f"{key}: {getattr(cell, key)}" for key in ("K", "D", "T", "seed")),
        f"replicates: {score.runs}",
        *([f"plugins: {_flow(plugins)}"] if plugins else []),
        f"algorithm: {_flow([_brief(written(each.algorithm)) for each in search.cells])}",
        f"adversary: {_flow(_brief(written(cell.adversary) | finding.attack))}",
        "regime:",
    ]
    if not finding.means:
        lines += [f"  {key}: {_flow(value)}" for key, value in written(cell.regime).items()]
    else:
        kept = {name: value for name, value in cell.regime.settings.items() if name in OF_REGIME}
        lines += _spelled_out(cell.regime.kind.name, {n: decode(v, blobs) for n, v in kept.items()}, finding)
    return copies | {finding.file: "\n".join([*lines, ""]).encode()}


def _spelled_out(name: str, noise: dict[str, Any], finding: Finding) -> Iterator[str]:
    yield f"  name: {name}"
    yield from (f"  {key}: {_flow(np.asarray(value).tolist())}" for key, value in noise.items())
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


def _plugins(choices: list[Choice], blobs: Mapping[str, bytes]) -> Iterator[tuple[str, dict[str, bytes]]]:
    """Each plug-in's file, and its modules laid out so that they import one another as before."""
    bundles = [Bundle.from_blob(blobs[key]) for key in dict.fromkeys(c.kind.plugin for c in choices) if key]
    modules = {name: module.source for bundle in bundles for name, module in bundle.modules.items()}
    # A plug-in that imports another must share its folder, and two modules of one name cannot.
    agree = all(
        modules[name] == module.source for bundle in bundles for name, module in bundle.modules.items()
    )
    for bundle in bundles:
        root = f"{_SOURCES}/{short(digest(canonical(modules)) if agree else bundle.digest)}"
        paths = {
            name: f"{root}/{name.replace('.', '/')}{'/__init__' * module.is_package}.py"
            for name, module in bundle.modules.items()
        }
        yield paths[bundle.entry], {paths[n]: module.source.encode() for n, module in bundle.modules.items()}


def _label(choice: Choice) -> dict[str, str]:
    """The user's own, if there is one."""
    plain = Choice(choice.kind, choice.component, choice.settings)
    plain.name_it(None, frozenset())
    return {} if plain.bare_label == choice.bare_label else {"label": choice.bare_label}


def _brief(component: dict[str, Any]) -> Any:
    return component if len(component) > 1 else component["name"]


def _numbers(values: list[Any]) -> str:
    return json.dumps(_whole(values))


def _whole(value: Any) -> Any:
    return [_whole(item) for item in value] if isinstance(value, list) else encode(value, {})


def _flow(value: Any) -> str:
    """As YAML, on one line."""
    text = yaml.dump([value], Dumper=_OneLine, default_flow_style=True, width=float("inf"), sort_keys=False)
    return text.strip()[1:-1]


class _OneLine(yaml.SafeDumper):
    """Quotes all text but plain words, since the sweep's reader takes more for numbers than PyYAML does."""


_OneLine.add_representer(
    str,
    lambda dumper, text: dumper.represent_scalar(
        "tag:yaml.org,2002:str", text, None if re.fullmatch(r"[a-z_][a-z0-9_]*", text) else '"'
    ),
)
