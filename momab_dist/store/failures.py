"""DIR/failures/: for each cell that failed, its error and the command that reproduces it."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass

from momab_dist.store.folder import Folder

DIRECTORY = "failures"


@dataclass(frozen=True)
class Failure:
    cell: str
    family: str
    description: str
    """The cell's six axes, for people."""
    first_replicate: int
    last_replicate: int
    """The runs that were attempted together."""
    error: str
    traceback: str
    command: str


def record_failure(folder: Folder, failure: Failure) -> None:
    folder.write(f"{DIRECTORY}/{failure.cell}.json", json.dumps(asdict(failure), indent=2).encode() + b"\n")


def read_failures(folder: Folder) -> list[Failure]:
    failures = []
    for name in folder.names(DIRECTORY):
        try:
            failures.append(Failure(**json.loads(folder.read(name).to_pybytes())))
        except (FileNotFoundError, ValueError, TypeError):
            continue  # no result rests on a record, and a cell that still fails writes it again
    return failures


def forget_failures(folder: Folder, mended: Callable[[Failure], bool]) -> None:
    """Delete the records of the failures for which `mended` is true."""
    for failure in filter(mended, read_failures(folder)):
        folder.delete(f"{DIRECTORY}/{failure.cell}.json")
