"""Cells again from their specs: on a worker, or long after the sweep."""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from momab_dist.components.base import Axis, builtins
from momab_dist.engine.setup import REVISION
from momab_dist.errors import InputError
from momab_dist.spec.cell import Cell
from momab_dist.spec.choice import Choice, settings_of
from momab_dist.spec.encoding import decode
from momab_dist.spec.kind import Kind
from momab_dist.spec.place import Place
from momab_dist.spec.plugins.loader import load_blob
from momab_dist.spec.plugins.without_file import kind_without_file, recall_kind

_RERUN = "Install the release that made it (`momab report` names it), or run the sweep again"
_CACHED_CHOICES = 256


class Restorer:
    """Reads only specs and blobs, never the user's files.

    `folder` is the sweep file's. It only serves to name plug-ins' files, in tracebacks and in `__file__`.
    """

    def __init__(self, blobs: Mapping[str, bytes], folder: Path | None = None) -> None:
        self._blobs = blobs
        self._folder = folder
        self._choice = lru_cache(_CACHED_CHOICES)(self._restore)
        self._decoded = lru_cache(_CACHED_CHOICES)(lambda text: decode(json.loads(text), blobs))

    def cell(self, spec: str) -> Cell:
        stored = json.loads(spec)
        if stored["engine"] != REVISION:
            raise InputError(
                f"this cell was run by revision {stored['engine']} of the engine, "
                f"and this is revision {REVISION}, which gives other results. {_RERUN}"
            )
        rounds = stored["checkpoints"]
        return Cell(
            stored["K"],
            stored["D"],
            stored["T"],
            self._choice("regime", json.dumps(stored["regime"])),
            self._choice("adversary", json.dumps(stored["adversary"])),
            self._choice("algorithm", json.dumps(stored["algorithm"])),
            stored["seed"],
            rounds if isinstance(rounds, int) else tuple(rounds),
        )

    def _restore(self, axis: Axis, spec: str) -> Choice:
        stored = json.loads(spec)
        kind, place = self._kind(axis, stored), Place() / stored["label"]
        settings = stored["settings"]
        large = {name: value for name, value in settings.items() if isinstance(value, list | dict)}
        given = settings | {name: self._decoded(json.dumps(value)) for name, value in large.items()}
        given = {name: kind.parameters[name].tidy(value, place) for name, value in given.items()}
        component = kind.validate(given, Path(), place, {})
        choice = Choice(kind, component, settings_of(kind, component, {}, large))
        if choice.digest != stored["digest"]:
            raise place.error(
                "validating its parameters a second time changed them. "
                "A validator must leave a valid value as it is"
            )
        choice.label = stored["label"]
        return choice

    def _kind(self, axis: Axis, stored: dict[str, Any]) -> Kind:
        name = stored["name"]
        kind: Kind | None
        if "plugin" in stored:
            plugin = load_blob(self._blobs[stored["plugin"]], self._folder)
            kind = next(
                (plugin.kind(cls) for cls in plugin.named if (cls.axis, cls.name) == (axis, name)), None
            )
            if kind and stored["source"] == plugin.bundle.digest:  # release 0.1 took the text for the version
                kind = replace(kind, source=stored["source"])
        elif "home" in stored:
            kind = recall_kind(stored["source"]) or kind_without_file(_imported(stored["home"]))
        elif "source" in stored:
            kind = recall_kind(stored["source"])
            if kind is None:
                raise InputError(
                    f"{stored['label']} was defined in a notebook or script, so its code was not stored. "
                    "Only the process that ran it can run it again: put the class in a plug-in file"
                )
        else:
            kind = Kind(builtins(axis)[name]) if name in builtins(axis) else None
        if kind is None:
            raise InputError(f"this release has no {axis} named {name!r}. {_RERUN}")
        if kind.revision != stored["revision"]:
            raise InputError(
                f"this cell was run by revision {stored['revision']} of {name}, "
                f"and this is revision {kind.revision}, which gives other results. {_RERUN}"
            )
        if kind.source != stored.get("source"):
            raise InputError(
                f"{stored['label']} is not the same code here as where the sweep began. "
                "A value that it reads from a file, the environment or a random draw, "
                "or a package that it uses, differs. Make them the same, or run the sweep again"
            )
        return kind


def _imported(home: str) -> Any:
    try:
        return resolve_name(home)
    except (ImportError, AttributeError) as error:
        raise InputError(f"{home} cannot be imported here ({error}): install its package") from None
