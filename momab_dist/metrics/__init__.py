"""What is measured of a run. Each metric has one definition, in `definitions.py` or `identification.py`.

The dataset's schema, the curves, the docs' table, axis titles, the report's glossary and a search's
objectives all come from `METRICS`.
"""

from momab_dist.metrics import definitions, identification  # noqa: F401  (they fill METRICS)
from momab_dist.metrics.base import METRICS, Definition, Quantities, split_entry
from momab_dist.metrics.pseudo_regret import PSEUDO_REGRET

__all__ = ["METRICS", "PSEUDO_REGRET", "Definition", "Quantities", "split_entry"]
