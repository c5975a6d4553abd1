"""Finding the component that a name or a class stands for.

It may be a built-in, or come from a plug-in file, a notebook, a script or an installed package.
"""

import os
import sys
from collections.abc import Iterable
from functools import cache
from importlib.metadata import packages_distributions
from pathlib import Path
from typing import Any, get_args

from momab_dist.components.adversary import BaseAttack
from momab_dist.components.base import Axis, Component, registry
from momab_dist.components.conventions import check_conventions
from momab_dist.components.version import code_version
from momab_dist.config.component_type import ComponentType
from momab_dist.config.locations import SourceLocation, find, shown, unknown
from momab_dist.config.values import RawValue
from momab_dist.digests import blob_key
from momab_dist.errors import InputError
from momab_dist.labels import JOIN
from momab_dist.metrics import METRICS
from momab_dist.paths import user_path
from momab_dist.plugins.loader import Plugin, load_file, plugin_of
from momab_dist.user_code import origin, package_name

COMPONENT_AXES: tuple[Axis, ...] = get_args(Axis)
GRID_AXES: tuple[Axis, ...] = ("algorithm", "regime", "adversary")


class Catalogue:
    """The built-ins, the given plug-in files, and the classes of the running script or notebook.

    What other sweeps loaded from their plug-ins stays out.
    """

    def __init__(self, folder: Path, plugins: Iterable[RawValue] = ()) -> None:
        self.folder = folder
        self._plugins: dict[Axis, dict[str, tuple[type[Component], Plugin]]] = {
            axis: {} for axis in COMPONENT_AXES
        }
        for file, place in plugins:
            if not isinstance(file, str | os.PathLike):
                raise place.error(f"expected the path of a Python file, got {shown(file)}")
            try:
                plugin = load_file(self.folder / user_path(file), self.folder)
            except InputError as error:
                raise place.error(str(error)) from error.__cause__
            for cls in (*plugin.named, *plugin.imported):
                self._add(cls, plugin, place)

    def _add(self, cls: type[Component], plugin: Plugin, place: SourceLocation) -> None:
        known = self._plugins[cls.axis]
        other, its_plugin = known.get(cls.name, (cls, plugin))
        home, other_home = plugin.home(cls), its_plugin.home(other)
        if (home, cls.__qualname__) != (other_home, other.__qualname__):
            raise place.error(
                f"{cls.__name__} in {home} and {other.__name__} in {other_home} "
                f"are both named {cls.name!r}. Rename one"
            )
        # One plug-in may import another. The class is then stored and shipped with its own file.
        if cls.name not in known or home == plugin.file:
            known[cls.name] = (cls, plugin)

    def classes(self, axis: Axis) -> dict[str, type[Component]]:
        return registry(axis) | {name: cls for name, (cls, _) in self._plugins[axis].items()}

    def is_users(self, axis: Axis, name: str) -> bool:
        return name in (classes := self.classes(axis)) and not classes[name].is_builtin()

    def component_type(self, axis: Axis, given: Any, place: SourceLocation) -> ComponentType:
        """Look up a name or a class."""
        if isinstance(given, type) and issubclass(given, Component):
            if given.axis != axis:
                raise place.error(f"{given.__name__} is not {_a(axis)}, but {_a(given.axis)}")
            return type_of(given)
        if not isinstance(given, str):
            raise place.error(f"expected a name, or a mapping with `name` and parameters, got {shown(given)}")
        classes = self.classes(axis)
        if name := find(given, classes):
            return type_of(classes[name])
        if axis == "adversary" and given.count(JOIN) == 1:
            parts = [self.component_type(axis, name.strip(), place) for name in given.split(JOIN)]
            try:
                return ComponentType.combining(
                    *sorted(parts, key=lambda part: issubclass(part.cls, BaseAttack))
                )
            except InputError as error:
                raise place.error(str(error)) from None
        for other in COMPONENT_AXES:
            if find(given, self.classes(other)):
                key = "metrics" if other == "metric" else other
                raise place.error(f"{shown(given)} is not {_a(axis)}. Put it under `{key}`")
        measured = METRICS if axis == "metric" else {}
        if name := find(given, measured):
            raise place.error(f"{name} takes no parameters and no label. Give its name alone")
        hint = ". Several go in brackets: [a, b]" if "," in given else ". Your own goes under `plugins`"
        raise place.error(unknown(axis, given, [*classes, *measured]) + hint)


def type_of(cls: type[Component]) -> ComponentType:
    if cls.is_builtin():
        return ComponentType(cls)
    plugin = plugin_of(cls)
    found = type_in_plugin(plugin, cls) if plugin else type_without_file(cls)
    check_conventions(found.cls)
    return found


@cache
def type_in_plugin(plugin: Plugin, cls: type[Component]) -> ComponentType:
    """The type for one of a plug-in's classes, with the plug-in's text as its blob."""
    key = blob_key(plugin.bundle.blob)
    return ComponentType.of_users(cls, plugin.versions[cls], plugin=key, blobs={key: plugin.bundle.blob})


def _a(axis: Axis) -> str:
    return f"{'an' if axis.startswith('a') else 'a'} {axis}"


_kinds: dict[str, ComponentType] = {}


def type_without_file(cls: type[Component]) -> ComponentType:
    """The `ComponentType` for a class as it is now, with the present values of all that it reads."""
    version = code_version(cls)
    known = _kinds.get(version)
    if known is None or not issubclass(known.cls, cls):
        _kinds[version] = ComponentType.of_users(cls, version, home=_home(cls))
    return _kinds[version]


def recall_type(version: str) -> ComponentType | None:
    """The `ComponentType` that this process made for that version, if any."""
    return _kinds.get(version)


def _home(cls: type[Component]) -> str | None:
    """Where workers can import a class from, if it is part of an installed package, editable or not."""
    if (
        cls.__module__ == "__main__"
        or getattr(sys.modules.get(cls.__module__), cls.__name__, None) is not cls
    ):
        return None
    is_installed = origin(cls) == "installed" or package_name(cls) in _installed_packages()
    return f"{cls.__module__}:{cls.__name__}" if is_installed else None


_installed_packages = cache(packages_distributions)
