"""The components that one sweep may name."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, get_args

from momab_dist.components.base import Axis, Component, registry
from momab_dist.components.conventions import check_conventions
from momab_dist.errors import InputError
from momab_dist.paths import user_path
from momab_dist.spec.kind import Kind
from momab_dist.spec.place import Place, find, shown, unknown
from momab_dist.spec.plugins.loader import Plugin, load_file, plugin_of
from momab_dist.spec.plugins.without_file import kind_without_file
from momab_dist.spec.values import Located

AXES: tuple[Axis, ...] = get_args(Axis)


class Catalogue:
    """The built-ins, the given plug-in files, and the classes of the running script or notebook.

    What other sweeps loaded from their plug-ins stays out.
    """

    def __init__(self, folder: Path, plugins: Iterable[Located] = ()) -> None:
        self.folder = folder
        self._plugins: dict[Axis, dict[str, tuple[type[Component], Plugin]]] = {axis: {} for axis in AXES}
        for file, place in plugins:
            if not isinstance(file, str | os.PathLike):
                raise place.error(f"expected the path of a Python file, got {shown(file)}")
            try:
                plugin = load_file(self.folder / user_path(file), self.folder)
            except InputError as error:
                raise place.error(str(error)) from error.__cause__
            for cls in (*plugin.named, *plugin.imported):
                self._add(cls, plugin, place)

    def _add(self, cls: type[Component], plugin: Plugin, place: Place) -> None:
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

    def kind(self, axis: Axis, given: Any, place: Place) -> Kind:
        """Look up a name or a class."""
        if isinstance(given, type) and issubclass(given, Component):
            if given.axis != axis:
                raise place.error(f"{given.__name__} is not {_a(axis)}, but {_a(given.axis)}")
            return kind_of(given)
        if not isinstance(given, str):
            raise place.error(f"expected a name, or a mapping with `name` and parameters, got {shown(given)}")
        classes = self.classes(axis)
        if name := find(given, classes):
            return kind_of(classes[name])
        for other in AXES:
            if find(given, self.classes(other)):
                raise place.error(f"{shown(given)} is not {_a(axis)}. Put it under `{other}`")
        hint = ". Several go in brackets: [a, b]" if "," in given else ". Your own goes under `plugins`"
        raise place.error(unknown(axis, given, classes) + hint)


def kind_of(cls: type[Component]) -> Kind:
    if cls.is_builtin():
        return Kind(cls)
    plugin = plugin_of(cls)
    kind = plugin.kind(cls) if plugin else kind_without_file(cls)
    check_conventions(kind.cls)
    return kind


def _a(axis: Axis) -> str:
    return "a regime" if axis == "regime" else f"an {axis}"
