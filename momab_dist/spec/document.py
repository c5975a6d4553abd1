"""A sweep or search, as read from a YAML file or given as a dict."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from reprlib import repr as brief
from typing import Any

from momab_dist.errors import InputError
from momab_dist.limits import MAX_FILE_BYTES
from momab_dist.paths import user_path
from momab_dist.spec.place import Place
from momab_dist.spec.yaml_tree import parse

Source = str | os.PathLike[str] | Mapping[str, Any]


@dataclass(frozen=True)
class Document:
    content: Any
    place: Place
    folder: Path
    """What its paths are relative to."""
    stem: str | None = None
    source: str | None = None

    @property
    def text(self) -> str:
        """The file's text. For a dict, a record to read, in which arrays and classes are cut short."""
        return self.source or json.dumps(dict(self.content), default=brief)


def read_document(source: Source) -> Document:
    if isinstance(source, Mapping):
        return Document(source, Place(), Path.cwd())
    path = user_path(source)
    try:
        text = read_small_file(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: this is not UTF-8 text. Save the file as UTF-8") from None
    content, place = parse(text, str(path))
    return Document(content, place, path.absolute().parent, path.stem, text)


def read_small_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    if len(content) > MAX_FILE_BYTES:
        raise InputError(
            f"{path}: larger than the limit of {MAX_FILE_BYTES >> 20} MB. Put large tables in a data file"
        )
    return content
