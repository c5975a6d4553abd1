"""Every policy on every policy's worst case."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from momab_dist.analysis.plots import matrix, words
from momab_dist.analysis.plots.look import Look
from momab_dist.analysis.plots.sheet import Sheet
from momab_dist.analysis.plots.styles import VERMILION
from momab_dist.analysis.searches import SETTING, Searches


def cross(searches: Searches, look: Look, log: bool | None) -> Figure:
    frame = searches.cross()
    policies = frame["algorithm"].unique().tolist()
    cases = [label for label in policies if (frame["worst_case_of"] == label).any()]
    least = matrix.least_column(frame["value"].to_numpy(), cases)
    tight = matrix.Headings.of(policies, cases, least, 2.2)
    across = max(1.8, max(least, tight.column) * len(cases) + 0.15)
    sheet = Sheet(look, frame, SETTING, across, tight.left + 1.05, apart="study")
    headings = matrix.Headings.of(policies, cases, (sheet.panel_width - 0.15) / len(cases), 2.2)
    shading = matrix.Shading.of(frame["value"].to_numpy(dtype=float), log)
    for panel in sheet:
        table = panel.rows.pivot(index="algorithm", columns="worst_case_of", values="value")
        values = table.reindex(index=policies, columns=cases).to_numpy(dtype=float)
        matrix.draw(panel.axes, values, shading, matrix.numbers(values))
        headings.put(panel.axes, panel.column == 0)
        panel.axes.set(xlabel="on the worst case of", ylabel="policy")
        for column, label in enumerate(cases):
            if not np.isnan(values[policies.index(label), column]):
                corner = (column - 0.5, policies.index(label) - 0.5)
                own = Rectangle(corner, 1, 1, fill=False, edgecolor=VERMILION, linewidth=1.2, clip_on=False)
                panel.axes.add_patch(own)
    height = max(1.1, headings.height(0.34 if len(policies) <= 6 else 0.26))
    shading.add_bar(sheet, " or ".join(frame["statistic"].unique()), height)
    note = (
        f"Each from {words.counts(frame['runs'], 'new run')}. A frame marks a policy on its own worst case."
    )
    return sheet.finish(height + headings.below, note=note + shading.note)
