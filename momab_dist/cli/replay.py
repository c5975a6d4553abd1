"""`momab replay`."""

import sys
from typing import Annotated

import typer


def replay(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="The results of a sweep.")],
    cell: Annotated[str, typer.Argument(metavar="CELL", help="The cell's digest, or the start of it.")],
    replicate: Annotated[int, typer.Argument(metavar="REPLICATE", help="Which run of the cell, from 0.")],
) -> None:
    """Print one stored run as CSV, round by round.

    It uses the plug-ins and data stored with the results, and checks that it ends on the stored totals.
    """
    from pyarrow import csv

    from momab_dist.analysis.formats import spreadsheet_text
    from momab_dist.replays import StoredRun
    from momab_dist.runner.signals import interruptible

    with interruptible():
        for index, rounds in enumerate(StoredRun(folder, cell, replicate).rounds(spreadsheet_text)):
            csv.write_csv(rounds, sys.stdout.buffer, csv.WriteOptions(include_header=index == 0))
