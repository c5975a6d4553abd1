"""`momab list`."""

import inspect
import shutil
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from momab_dist.text import printable

if TYPE_CHECKING:
    from momab_dist.components.base import Component

_HEADINGS = {
    "algorithm": "Algorithms",
    "regime": "Regimes",
    "adversary": "Adversaries",
    "metric": "Metrics to list under `metrics`",
}


def list_components(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME]...", help="Describe these in full. A FILE.py is read as a plug-in."),
    ] = None,
) -> None:
    """List the algorithms, regimes, adversaries and metrics, with their parameters."""
    from momab_dist.config.catalogue import COMPONENT_AXES, Catalogue
    from momab_dist.config.locations import SourceLocation, find, unknown

    files = [name for name in names or () if name.endswith(".py")]
    catalogue = Catalogue(Path.cwd(), [(file, SourceLocation()) for file in files])
    everything = [
        (axis, name, cls) for axis in COMPONENT_AXES for name, cls in catalogue.classes(axis).items()
    ]
    wanted = [name for name in names or () if name not in files]
    blocks = []
    for given in wanted:
        found = [_in_full(name, cls) for _, name, cls in everything if find(given, [name])]
        if not found:
            raise SourceLocation().error(unknown("component", given, [name for _, name, _ in everything]))
        blocks += found
    if not wanted:
        for axis in COMPONENT_AXES:
            blocks.append(
                "\n".join([_HEADINGS[axis], *(_briefly(*item) for item in catalogue.classes(axis).items())])
            )
        blocks.append("`momab list NAME` explains a component and its parameters.")
    print(printable("\n\n".join(blocks)))


def _briefly(name: str, cls: type["Component"]) -> str:
    summary = " ".join(inspect.cleandoc(cls.__doc__ or "").partition("\n\n")[0].split())
    lines = [_hanging(name, summary)]
    if defaults := defaults_of(cls):
        lines.append(_hanging("", " ".join(defaults.values())))
    return "\n".join(lines)


def _in_full(name: str, cls: type["Component"]) -> str:
    from momab_dist.config.component_type import parameters_of

    lines = []
    for parameter, default in defaults_of(cls).items():
        info = parameters_of(cls)[parameter]
        about = (cls.model_fields[parameter].description or "").rstrip(".")
        choices = f"One of: {', '.join(map(str, info.words))}" if info.takes_only_words else ""
        lines.append(_hanging(default, ". ".join(filter(None, (about, choices)))))
    return "\n\n".join(
        filter(None, (f"{name} ({cls.axis})", inspect.cleandoc(cls.__doc__ or ""), "\n".join(lines)))
    )


def defaults_of(cls: type["Component"]) -> dict[str, str]:
    """Each parameter as `name=default`, or as its name alone if it has no fixed default.

    The class's own come before those that it inherits.
    """
    from momab_dist.config.component import brief
    from momab_dist.config.component_type import REQUIRED, parameters_of

    parameters = parameters_of(cls)
    names = [name for base in cls.__mro__ for name in inspect.get_annotations(base) if name in parameters]
    return {
        name: name if p.default is None or p.default is REQUIRED else f"{name}={brief(p.encoded_default)}"
        for name, p in sorted(parameters.items(), key=lambda item: names.index(item[0]))
    }


def _hanging(head: str, text: str) -> str:
    width = min(120, max(60, shutil.get_terminal_size((100, 0)).columns))
    first = f"  {head:<19} "
    return textwrap.fill(text, width, initial_indent=first, subsequent_indent=" " * 22) or first.rstrip()
