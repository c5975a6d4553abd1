"""`momab sweep`."""

import shlex
import sys
from typing import Annotated

import typer

from momab_dist.text import printable

_MOST_RUNS_SUMMARISED = 200_000

Out = Annotated[
    str | None,
    typer.Option(metavar="DIR", help="A folder or an s3:// URL. By default, results/ and the file's stem."),
]
Workers = Annotated[
    int | None,
    typer.Option(
        metavar="N",
        help="0 runs in this process, and N on N Ray actors. "
        "By default every core is used, unless the job is shorter than Ray's start-up.",
    ),
]
Address = Annotated[str | None, typer.Option(metavar="RAY", help="A Ray cluster to attach to.")]
Shard = Annotated[
    str | None, typer.Option(metavar="I/N", help="Only part I, counting from 0, of N balanced parts.")
]


def sweep(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A sweep file. `momab init` writes one.")],
    out: Out = None,
    workers: Workers = None,
    address: Address = None,
    shard: Shard = None,
    cell: Annotated[
        str | None, typer.Option(metavar="DIGEST", help="Only this cell, with the traceback if it fails.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the size, what is done, and estimates. Write nothing.")
    ] = False,
) -> None:
    """Run a grid of experiments into a Parquet dataset. Running it again computes only what is missing."""
    from momab_dist.runner.command import CellsFailed
    from momab_dist.store.folder import Folder
    from momab_dist.sweep.driver import SweepCommand, run_sweep

    if dry_run:
        for heading, text in SweepCommand(file, out, shard, cell).dry_run(workers, address):
            print(f"{heading:<8}{printable(text)}")
        return
    try:
        outcome = run_sweep(file, out, workers, address, shard, cell=cell)
    except CellsFailed as error:
        if cell is not None:
            print(printable(error.outcome.failures[0].traceback), file=sys.stderr)
        raise
    if shard is None and outcome.runs <= _MOST_RUNS_SUMMARISED:
        from momab_dist.cli.summary import print_overview

        print_overview(outcome.out, cells=outcome.cells)
    else:
        command = shlex.join(["momab", "summary", Folder(outcome.out).address()])
        print(f"for the results: {printable(command)}", file=sys.stderr)
