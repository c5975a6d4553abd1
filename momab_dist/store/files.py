"""Immutable Parquet files, each named by a hash of its content, with a note in its footer.

The note says what the file holds, so that resuming decodes no rows. Runs, plans and a search's trials
are all kept this way.
"""

import hashlib
import json
import logging
import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from momab_dist.errors import InputError
from momab_dist.store.folder import Folder, StorageError
from momab_dist.store.schema import FORMAT_VERSION
from momab_dist.text import printable

_log = logging.getLogger(__name__)

_NAME = re.compile(r".*/([0-9a-f]{32})\.parquet")
_FORMAT, _NOTE, _NOTE_HASH = b"momab.format", b"momab.note", b"momab.note_hash"
_ADDED = b"momab.added"
_READ_AHEAD = 3


def content_hash(data: bytes | pa.Buffer) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


@dataclass(frozen=True)
class Encoded:
    """A file that is ready to be written."""

    name: str
    data: pa.Buffer

    def write(self, folder: Folder, directory: str) -> None:
        folder.write(f"{directory}/{self.name}", self.data)


def encode(table: pa.Table, note: Any = None, added: Mapping[str, Any] | None = None) -> Encoded:
    """`note` is anything that JSON can hold.

    `added` holds fields that are newer than the format. They have a footer key of their own, since the first
    release fails on a note with a field that it does not know.
    """
    text = json.dumps(note, separators=(",", ":")).encode()
    footer = {_FORMAT: str(FORMAT_VERSION), _NOTE: text, _NOTE_HASH: content_hash(text)}
    if added:
        footer[_ADDED] = json.dumps(added)
    scalars = [field.name for field in table.schema if not pa.types.is_nested(field.type)]
    texts = [field.name for field in table.schema if field.type == pa.string()]
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(
        sink,
        table.schema,
        compression="zstd",
        use_dictionary=texts,
        write_statistics=[name for name in scalars if name not in ("parameters", "spec")],
        store_schema=False,
    ) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata(footer)
    data = sink.getvalue()
    return Encoded(f"{content_hash(data)}.parquet", data)


@dataclass(frozen=True)
class Stored:
    """A file whose content matches its name."""

    name: str
    note: Any
    added: dict[str, Any]
    data: pa.Buffer

    @cached_property
    def columns(self) -> frozenset[str]:
        return frozenset(pq.read_schema(pa.BufferReader(self.data)).names)

    def table(self, columns: Sequence[str] | None = None, dictionaries: Sequence[str] = ()) -> pa.Table:
        """Decode some columns or all. Text columns in `dictionaries` stay dictionary-encoded."""
        file = pq.ParquetFile(pa.BufferReader(self.data), read_dictionary=list(dictionaries))
        return file.read(columns).replace_schema_metadata()


def scan(
    folder: Folder, directory: str, wanted: Callable[[Any], bool] | None = None, *, repair: bool = True
) -> Iterator[Stored]:
    """The intact files of a directory, in the order of their names, a few in memory at a time.

    A file is not read past its footer if `wanted` turns its note down. A damaged one is left out with a
    warning and, under `repair`, moved to damaged/.
    """
    with ThreadPoolExecutor(_READ_AHEAD) as threads:
        ahead: deque[Future[Stored | None]] = deque()
        for name in folder.names(directory):
            ahead.append(threads.submit(_load, folder, name, wanted, repair))
            if len(ahead) == _READ_AHEAD and (file := ahead.popleft().result()):
                yield file
        while ahead:
            if file := ahead.popleft().result():
                yield file


def _load(folder: Folder, name: str, wanted: Callable[[Any], bool] | None, repair: bool) -> Stored | None:
    match = _NAME.fullmatch(name)
    if match is None:
        _log.warning("warning: ignoring %s, which momab did not write", printable(f"{folder}/{name}"))
        return None
    try:
        if wanted is not None and _is_unwanted(folder, name, wanted):
            return None
        data = folder.read(name)
    except FileNotFoundError:  # another process has just found it damaged
        return None
    if content_hash(data) != match[1]:
        set_aside(folder, name, repair)
        return None
    footer = pq.read_metadata(pa.BufferReader(data)).metadata
    if int(footer[_FORMAT]) > FORMAT_VERSION:
        raise InputError(
            f"{folder}/{name} has format {int(footer[_FORMAT])}, and this version of momab-dist reads up to "
            f"format {FORMAT_VERSION}: upgrade momab-dist"
        )
    return Stored(name, json.loads(footer[_NOTE]), json.loads(footer.get(_ADDED, "{}")), data)


def _is_unwanted(folder: Folder, name: str, wanted: Callable[[Any], bool]) -> bool:
    """Whether a sound footer shows that the file is of no use. In doubt, the whole file has to be checked."""
    with folder.open(name) as file:
        try:
            footer = pq.read_metadata(file).metadata or {}
        except (OSError, ValueError, pa.ArrowException):
            return False
    return (
        footer.get(_FORMAT) == str(FORMAT_VERSION).encode()
        and footer.get(_NOTE_HASH) == content_hash(footer.get(_NOTE, b"")).encode()
        and not wanted(json.loads(footer[_NOTE]))
    )


def set_aside(folder: Folder, name: str, repair: bool = True) -> None:
    """Warn that a file is damaged and, under `repair`, move it to where no reader looks."""
    outcome = "It is left out"
    if repair:
        new_name = f"damaged/{name.replace('/', '-')}"
        try:
            folder.move(name, new_name)
            outcome = f"It was moved to {folder}/{new_name}"
        except FileNotFoundError:
            return
        except StorageError as error:
            outcome = f"It is left out ({error})"
    message = (
        f"{folder}/{name} is damaged: its content does not match the hash in its name. {outcome}. "
        "The command that made it computes what it held again."
    )
    _log.warning("warning: %s", printable(message))
