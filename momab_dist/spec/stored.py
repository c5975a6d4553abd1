"""Cells again from their specs: on a worker, or long after the sweep."""

import json
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from momab_dist.components.base import Axis, builtins
from momab_dist.engine.setup import REVISION
from momab_dist.errors import InputError
from momab_dist.spec.cell import Cell
from momab_dist.spec.choice import Choice, settings_of
from momab_dist.spec.encoding import decode
from momab_dist.spec.kind import Kind
from momab_dist.spec.place import Place
from momab_dist.spec.plugins.in_process import recall_kind
from momab_dist.spec.plugins.loader import load_blob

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
            kind = next((k for k in plugin.kinds if (k.cls.axis, k.name) == (axis, name)), None)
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
        return kind
