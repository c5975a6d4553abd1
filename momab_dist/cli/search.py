"""`momab search`."""

import shlex
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from momab_dist.cli.sweep import Address, Out, Shard, Workers
from momab_dist.text import printable

if TYPE_CHECKING:
    from momab_dist.search.outcome import SearchOutcome


def search(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A search file. `momab init` writes one.")],
    out: Out = None,
    workers: Workers = None,
    address: Address = None,
    shard: Shard = None,
    cell: Annotated[
        str | None, typer.Option(metavar="DIGEST", help="Only this search, with the traceback if it fails.")
    ] = None,
) -> None:
    """Find the instance on which each algorithm has the most regret, and write it as a sweep file."""
    from momab_dist.runner.command import CellsFailed
    from momab_dist.search.driver import run_search

    try:
        outcome = run_search(file, out, workers, address, shard, cell=cell)
    except CellsFailed as error:
        _print(error.outcome)
        if cell is not None:
            print(printable(error.outcome.failures[0].traceback), file=sys.stderr)
        raise
    _print(outcome)
    if len(outcome.findings) < len(outcome.searches):
        print("other shards have trials to run: the last to end writes the worst cases", file=sys.stderr)


def _print(outcome: "SearchOutcome") -> None:
    from momab_dist.analysis.formats import as_text, one_line
    from momab_dist.cli.search_tables import by_study, tables
    from momab_dist.store.folder import Folder

    folder, blocks = Folder(outcome.out), []
    for findings in by_study(outcome.findings):
        blocks += [as_text(table) for table in tables(findings)]
        files = (f"  {one_line(shlex.quote(f'{folder}/{finding.file}'))}" for finding in findings)
        blocks.append("\n".join(["The worst cases, as files for `momab sweep`:", *files]))
    if blocks:
        print("\n\n".join(blocks))
