"""Which labels stand for components that differ in some parameters alone."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from momab_dist.analysis.dataset import Dataset
from momab_dist.analysis.parameters import without


def group_names(
    dataset: Dataset, axis: str, parameters: Iterable[str] = (), over: str | None = None
) -> dict[str, str]:
    """For each label of an axis, a name that it shares with those that differ in `parameters` alone.

    That is the label without them, and without the instance if that is averaged `over`. A user's label can
    hide other settings. Where those differ, the name shows them: "mine [dimension=1]".
    """
    free = {*parameters, *["instance"] * (axis == "regime" and over == "instance")}
    labels = struck = dataset.cells[axis].drop_duplicates()
    for parameter in free:
        struck = without(struck, parameter)
    names = dict(zip(labels.tolist(), struck.tolist(), strict=True))

    namesakes: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)
    for label, settings in dataset.settings[axis].items():
        namesakes[names[label]][label] = {key: value for key, value in settings.items() if key not in free}
    for name, members in namesakes.items():
        first, *others = members.values()
        differing = {key for other in others for key in first | other if first.get(key) != other.get(key)}
        if differing:
            names |= {label: f"{name} [{_shown(own, differing)}]" for label, own in members.items()}
    return names


def _shown(settings: dict[str, Any], keys: set[str]) -> str:
    from momab_dist.config.component import brief

    return ", ".join(f"{key}={brief(settings.get(key, 'default'))}" for key in sorted(keys))
