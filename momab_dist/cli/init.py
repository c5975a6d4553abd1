"""`momab init`."""

import shlex
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from momab_dist.errors import InputError
from momab_dist.paths import user_path
from momab_dist.text import printable


def init(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to write them.")] = Path(),
) -> None:
    """Write a commented sweep.yaml and search.yaml to start from.

    A file that is already there is left as it is.
    """
    folder = user_path(folder)
    if folder.is_file():
        raise InputError(f"{folder} is a file. Give the folder in which to write sweep.yaml and search.yaml")
    folder.mkdir(parents=True, exist_ok=True)
    for command in ("sweep", "search"):
        path = folder / f"{command}.yaml"
        starter = files("momab_dist.cli").joinpath("starters", path.name).read_bytes()
        try:
            with path.open("xb") as file:
                file.write(starter)
        except FileExistsError:
            print(printable(f"Kept {path}, which is already there."))
        else:
            print(printable(f"Wrote {path}. Run it with: momab {command} {shlex.quote(str(path))}"))
