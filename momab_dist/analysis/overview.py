"""As much of a sweep as fits one screen: policies down, adversaries across, a few settings in turn."""

import pandas as pd

from momab_dist.analysis.formats import GAP, one_line
from momab_dist.analysis.layout import (
    CARRIED,
    CARRIED_NOTE,
    CLIPPED,
    CLIPPED_NOTE,
    MISSING,
    Layout,
    number,
    setting,
)
from momab_dist.analysis.selection import Selection
from momab_dist.analysis.summary import clipping_differs
from momab_dist.labels import grouped_by_name, label_name

LINES = 17
"""For headings and rows. With what surrounds them, that leaves the prompt on a screen of 24."""
WIDTH = 80
_BLOCK = ["K", "D", "T", "regime", "seed", "instances"]
"""Policies that met different numbers of instances do not share a block."""
_REGRETS = {"pareto_regret": "regret", "stochastic_pareto_regret": "stoch."}
_CARRIED = [f"{metric} carried" for metric in _REGRETS]
_SHORTEST_LABEL = 22


def overview(selection: Selection) -> tuple[Layout, pd.DataFrame]:
    """The table, and the groups of cells that it shows. Each number is a mean over a group's `instances`."""
    cells = selection.sample("clipped").over("instance").groups
    for metric in (*_REGRETS, "attack_cost", "clipped"):
        runs = selection.sample(metric)
        sample = runs.over("instance")
        cells[metric] = pd.Series(sample.means(), sample.groups.index)
        if metric in _REGRETS:
            carried = sample.groups.index[runs.pooled("instance").carried()]
            cells[f"{metric} carried"] = cells.index.isin(carried)
    clipped = cells["clipped"].to_numpy() > 0
    cells["marked"] = clipped & clipping_differs(cells, cells["attack_cost"].to_numpy() > 0, clipped)

    for most in (3, 2, 1):
        adversaries = _varied(cells["adversary"], most)
        shown = _settings_that_fit(cells[cells["adversary"].isin(adversaries)])
        adversaries = [label for label in adversaries if (shown["adversary"] == label).any()]
        entries = {label: _entries(shown[shown["adversary"] == label]) for label in adversaries}
        spans = [(_shortened(label, 24), 2) for label in adversaries]
        taken = sum(
            len(GAP) + max(len(span), len(GAP) + sum(map(_widest, _REGRETS.values(), *own.values())))
            for (span, _), own in zip(spans, entries.values(), strict=True)
        )
        room = WIDTH - taken - len(GAP)
        if room >= min(_SHORTEST_LABEL, shown["algorithm"].str.len().max()):
            break

    fixed = ["seed"] if cells["seed"].nunique() == 1 else []
    policies = grouped_by_name(list(shown["algorithm"].unique()))
    blocks = []
    for key, block in shown.groupby(_BLOCK, sort=False):
        rows = [
            [
                _shortened(label, room),
                *(text for own in entries.values() for text in own.get((*key, label), [MISSING] * 2)),
            ]
            for label in policies
            if (block["algorithm"] == label).any()
        ]
        values = {axis: value for axis, value in zip(_BLOCK, key, strict=True) if axis not in fixed}
        instances = values.pop("instances")
        averaged = f", mean of {instances:,} instances" if instances > 1 else ""
        blocks.append((_shortened(setting(values), WIDTH - len(averaged)) + averaged, rows))
    title = "Mean pareto_regret (regret) and stochastic_pareto_regret (stoch.), by adversary"
    columns = ["algorithm", *(list(_REGRETS.values()) * len(adversaries))]
    notes = [CLIPPED_NOTE] if shown["marked"].any() else []
    if shown[_CARRIED].any(axis=None):
        notes.append(CARRIED_NOTE)
    return Layout(title, [("", 1), *spans], columns, blocks, notes), shown


def _varied(labels: pd.Series, most: int) -> list[str]:
    """At most so many of the labels, in their order. Each name gets a turn before any gets a second."""
    labels = labels.drop_duplicates()
    turns = labels.groupby(labels.map(label_name)).cumcount()
    return list(labels[labels.index.isin(turns.nsmallest(most).index)])


def _settings_that_fit(cells: pd.DataFrame) -> pd.DataFrame:
    """The largest setting of each regime comes first, then the next largest, while there is room."""
    cells = cells[cells["algorithm"].isin(_varied(cells["algorithm"], LINES - 1))]
    grouped = cells.groupby(_BLOCK, sort=False)
    blocks = grouped["algorithm"].nunique().rename("rows").reset_index()
    blocks = blocks.sort_values(["T", "K", "D"], ascending=False, kind="stable")
    turns = blocks.groupby(blocks["regime"].map(label_name)).cumcount()
    blocks = blocks.loc[turns.sort_values(kind="stable").index]
    return cells[grouped.ngroup().isin(blocks.index[(blocks["rows"] + 1).cumsum() <= LINES])]


def _entries(cells: pd.DataFrame) -> dict[tuple[object, ...], list[str]]:
    entries = {}
    for cell in cells.to_dict("records"):
        texts = [(CARRIED if cell[f"{name} carried"] else "") + number(cell[name]) for name in _REGRETS]
        if cell["marked"]:
            texts[0] = CLIPPED + texts[0]
        entries[tuple(cell[key] for key in (*_BLOCK, "algorithm"))] = texts
    return entries


def _widest(*texts: str) -> int:
    return max(map(len, texts))


def _shortened(text: str, width: int) -> str:
    """Labels differ at either end more often than in the middle."""
    text = one_line(text)
    return text if len(text) <= width else f"{text[: (width - 2) // 2]}..{text[-((width - 1) // 2) :]}"
