"""The values of the metrics that sweep files list, or that `simulate` was given, beside a dataset's runs."""

from collections.abc import Container, Iterator, Sequence

import pandas as pd
import pyarrow as pa

from momab_dist.errors import InputError
from momab_dist.metrics import METRICS
from momab_dist.store import metric_values
from momab_dist.store.folder import Folder
from momab_dist.store.metric_values import Described
from momab_dist.store.plans import Plan, newest_metrics
from momab_dist.store.schema import METRIC_VALUES, RUNS


class SimulatedRows:
    """Rows from `simulate`: those that a sweep would store, and the values of further metrics by name."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self.runs = pa.Table.from_pandas(frame, RUNS, preserve_index=False)
        self.described: dict[str, Described] = {}
        self.values: dict[str, pa.Table] = {}
        for name in frame.columns:
            if f"curve_{name}" in frame and name not in METRICS:
                if name not in frame.attrs.get("metrics", {}):
                    raise InputError(
                        f"these rows no longer say which version of the metric {name} they hold, as after "
                        "pd.concat of frames whose metrics differ. Pass the frames separately: load(a, b)"
                    )
                self.described[name] = frame.attrs["metrics"][name]
                columns = {"cell": "cell", "replicate": "replicate", name: "value", f"curve_{name}": "curve"}
                own = frame[list(columns)].rename(columns=columns).dropna(subset="curve").assign(metric=name)
                self.values[name] = pa.Table.from_pandas(own, METRIC_VALUES, preserve_index=False)


class MetricValues:
    """A name stands for the version that the newest plan lists. Values of other versions are not read."""

    def __init__(self, sources: Sequence[Folder | SimulatedRows], plans: list[Plan]) -> None:
        self._sources, self.described = sources, _metrics_in_use(sources, plans)
        for rows in (source for source in sources if isinstance(source, SimulatedRows)):
            for name, described in rows.described.items():
                if self.described.setdefault(name, described)["digest"] != described["digest"]:
                    raise InputError(f"these results have two versions of the metric {name}. Load them apart")

    def tables(self, name: str, cells: Container[str] | None, columns: list[str]) -> Iterator[pa.Table]:
        """`cell`, `replicate` and these columns of `METRIC_VALUES`, for these cells at least."""
        columns = ["cell", "replicate", *columns]
        for source in self._sources:
            if isinstance(source, Folder):
                for digest, file in metric_values.files_of(source, cells):
                    if digest == self.described[name]["digest"]:
                        yield file.table(columns)
            elif len(source.values.get(name, ())):
                yield source.values[name].select(columns)


def _metrics_in_use(sources: Sequence[Folder | SimulatedRows], plans: list[Plan]) -> dict[str, Described]:
    """The metrics that the newest plan lists, and those of earlier plans that have any values."""
    listed = newest_metrics(plans[-1:])
    if (every := newest_metrics(plans)) == listed:
        return every
    folders = [source for source in sources if isinstance(source, Folder)]
    stored = {digest for folder in folders for digest, _ in metric_values.files_of(folder)}
    return {name: metric for name, metric in every.items() if name in listed or metric["digest"] in stored}
