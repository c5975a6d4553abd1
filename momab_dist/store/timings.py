"""DIR/timings/: the processor time that the rounds took. It is kept apart, so that rows stay reproducible."""

from collections.abc import Collection, Iterable

import pyarrow as pa
import pyarrow.compute as pc

from momab_dist.store.files import Encoded, encode, scan
from momab_dist.store.folder import Folder

DIRECTORY = "timings"

TIMINGS = pa.schema(
    [
        ("cell", pa.string()),
        ("processor", pa.string()),  # as LLVM names it, such as "znver3"
        ("rounds", pa.float64()),  # over all the runs that were played together
        ("cpu_seconds", pa.float64()),
    ]
)


def encode_timings(table: pa.Table) -> Encoded:
    summed = table.group_by(["cell", "processor"]).aggregate([("rounds", "sum"), ("cpu_seconds", "sum")])
    summed = summed.select(["cell", "processor", "rounds_sum", "cpu_seconds_sum"]).rename_columns(
        TIMINGS.names
    )
    return encode(summed, sorted(pc.unique(table["cell"]).to_pylist()))


def read_timings(folders: Iterable[Folder], cells: Collection[str]) -> pa.Table:
    """A row for each time that one of the `cells` was worked on."""
    wanted = set(cells)
    files = {
        file.name: file.table()
        for folder in folders
        for file in scan(folder, DIRECTORY, lambda held: not wanted.isdisjoint(held))
    }
    table = pa.concat_tables([TIMINGS.empty_table(), *files.values()])
    return table.filter(pc.is_in(table["cell"], pa.array(wanted, pa.string())))
