"""Write the parts of the manual that come from the code: python -m docs.generate"""

import re
from pathlib import Path

from docs import components, reference
from momab_dist.metrics import METRICS, Definition
from momab_dist.metrics.definitions import DISTANCE

DATASET = Path(__file__).with_name("dataset.md")
_METRICS = re.compile(r"(?<=docs.generate` -->\n).*(?=<!-- end -->)", re.DOTALL)


def pages() -> dict[Path, str]:
    """Each generated page with its text as it should be."""
    table = components.table(["metric", "type", "curve", "meaning"], list(map(_row, METRICS.values())))
    dataset = _METRICS.sub(lambda _: f"{DISTANCE}\n\n{table}\n", DATASET.read_text(encoding="utf-8"))
    references = {reference.API: reference.api_page(), reference.COMMANDS: reference.commands_page()}
    return {components.PAGE: components.page(), DATASET: dataset} | references


def _row(metric: Definition) -> list[str]:
    kind = (
        "".join(f"[{size}]" for size in metric.shape)
        or {int: "integer", bool: "boolean", float: "float"}[metric.dtype]
    )
    kind = "of a cell, so not a column" if metric.per_cell else kind
    kind += ", derived" if metric.stores == "nothing" else ""
    curve = "stored" if metric.curve_is_stored else "derived" if metric.curve else ""
    return [f"`{metric.name}`", kind, curve, components.escaped(metric.description)]


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
