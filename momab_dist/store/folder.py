"""A results folder on a disk or on S3, in which a file appears whole or not at all, and its lock."""

import errno
import os
import re
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pyarrow as pa
from filelock import FileLock, Timeout
from pyarrow import fs

from momab_dist.errors import InputError
from momab_dist.paths import user_path

Location = str | os.PathLike[str]

DISK_FULL = (errno.ENOSPC, errno.EDQUOT)
SCRATCH = ".tmp"

_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)
_ABANDONED_AFTER = 3600.0


class StorageError(OSError):
    """A results folder could not be read or written. The message names the file and the cause."""


class Folder:
    """Files are named by relative paths such as "runs/x.parquet". Nothing is created before a write."""

    def __init__(self, location: Location) -> None:
        self.location = os.fspath(location)
        self.path: Path | None = None
        """Where the folder is, if it is on a disk."""
        self.sets_aside = False
        """Whether a file that is found damaged is moved. `repair.repairing` turns that on."""
        self.reported: set[tuple[str, str]] = set()
        """The damaged files that have been warned of, each with the hash of its content."""
        if self.location.startswith("s3://"):
            self._system, self._root = _open_s3(self.location)
            self._shown = f"s3://{self._root}"  # the URL may hold keys
        elif "://" in self.location or self.location.startswith("s3:/"):  # a Path drops one slash
            raise InputError(f"{self.location}: results go to a folder or to an s3:// URL")
        elif not self.location:
            raise InputError("the name of the results folder is empty")
        else:
            self.path = user_path(self.location).absolute()
            self._shown = str(Path(self.location))
            if self.path.is_file():
                raise InputError(f"{self} is a file, but results need a folder")

    def __str__(self) -> str:
        return self._shown

    def address(self) -> str:
        """The location as a command needs it, from any working directory. Keys in a URL are left out."""
        if self.path is not None:
            return str(self.path)
        _, mark, options = self.location.partition("?")
        return f"{self}{mark}{options}"

    def names(self, directory: str) -> list[str]:
        """The files in a directory, sorted, with the directory in front. Hidden ones are left out."""
        files = []
        with suppress(FileNotFoundError), self._explained("list", directory):
            if self.path is None:
                selector = fs.FileSelector(self._full(directory), allow_not_found=True)
                files = [found.base_name for found in self._system.get_file_info(selector) if found.is_file]
            elif (self.path / directory).exists():
                with os.scandir(self.path / directory) as entries:
                    files = [found.name for found in entries if found.is_file()]
        return sorted(f"{directory}/{name}" for name in files if name[0] != ".")

    def tree(self, directory: str) -> list[str]:
        """Like `names`, with the files of all the directories below."""
        with self._explained("list", directory):
            if self.path is None:
                selector = fs.FileSelector(self._full(directory), allow_not_found=True, recursive=True)
                found = self._system.get_file_info(selector)
                files = [each.path.removeprefix(self._full("")) for each in found if each.is_file]
            else:
                paths = filter(Path.is_file, (self.path / directory).rglob("*"))
                files = [path.relative_to(self.path).as_posix() for path in paths]
        return sorted(name for name in files if "/." not in name and "/__pycache__/" not in name)

    def exists(self, name: str) -> bool:
        with self._explained("find", name):
            if self.path is not None:
                return (self.path / name).is_file()
            return bool(self._system.get_file_info(self._full(name)).is_file)

    @contextmanager
    def open(self, name: str) -> Iterator[Any]:
        """The file, for reading at any offset."""
        with self._explained("read", name):
            if self.path is None:
                file = self._system.open_input_file(self._full(name))
            else:
                file = pa.OSFile(os.fsencode(self.path / name))  # as text, pyarrow takes only UTF-8 paths
            with file:
                yield file

    def read(self, name: str) -> pa.Buffer:
        with self.open(name) as file:
            return file.read_buffer()

    def write(self, name: str, data: bytes | pa.Buffer) -> None:
        with self._explained("write", name):
            if self.path is None:
                with self._system.open_output_stream(self._full(name), compression=None) as stream:
                    stream.write(data)
            else:
                _write_atomically(self.path / name, data, self.path / SCRATCH)

    def move(self, name: str, new_name: str) -> None:
        with self._explained("move", name):
            if self.path is None:
                self._system.move(self._full(name), self._full(new_name))
            else:
                (self.path / new_name).parent.mkdir(exist_ok=True)
                (self.path / name).replace(self.path / new_name)

    def delete(self, name: str) -> None:
        with suppress(FileNotFoundError), self._explained("delete", name):
            if self.path is None:
                self._system.delete_file(self._full(name))
            else:
                (self.path / name).unlink()

    def remove_drafts(self) -> None:
        """Delete the half-written files that killed processes left behind."""
        if self.path is not None:
            for path in (self.path / SCRATCH).glob("*.tmp"):
                with suppress(FileNotFoundError):
                    if time.time() - path.stat().st_mtime > _ABANDONED_AFTER:
                        path.unlink()

    def _full(self, name: str) -> str:
        return f"{self._root}/{name}"

    @contextmanager
    def _explained(self, verb: str, name: str) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise FileNotFoundError(f"cannot {verb} {self}/{name}: there is no such file") from None
        except OSError as error:
            raise StorageError(f"cannot {verb} {self}/{name}: {cause(error)}") from None


def _open_s3(url: str) -> tuple[Any, str]:
    """The file system and BUCKET/FOLDER. The folder is taken as it is written, up to a `?` and options."""
    place, mark, options = url.removeprefix("s3://").partition("?")
    authority, _, folder = place.rstrip("/").partition("/")
    keys, at, bucket = authority.rpartition("@")
    root = f"{bucket}/{folder}" if folder else bucket
    if not re.fullmatch(r"[\w.-]+", bucket, re.ASCII) or {"", ".", ".."}.intersection(root.split("/")):
        shown = root.rpartition("@")[2]  # a key with a slash in it reaches into the folder
        raise InputError(f"s3://{shown}: write s3://BUCKET/FOLDER, with no port and no empty, . or .. part")
    if mark and not all(re.fullmatch(r"\w+=[^#]*", option) for option in options.split("&")):
        raise InputError(
            f"s3://{root}: a ? ends the folder's name. Only options such as region=us-east-1 may follow it"
        )
    try:
        system, _ = fs.FileSystem.from_uri(f"s3://{quote(keys, safe='%:+')}{at}{quote(root)}{mark}{options}")
    except (ValueError, OSError) as error:
        raise InputError(f"cannot open the S3 folder: {error}") from None
    return system, root


def cause(error: OSError) -> str:
    if error.errno in DISK_FULL:
        return (
            f"the disk is full ({os.strerror(error.errno)}). What is stored is intact: "
            "free some space and run the same command again"
        )
    return error.strerror or str(error)


def _write_atomically(path: Path, data: bytes | pa.Buffer, scratch: Path) -> None:
    # The draft lies in another directory, since some readers of Parquet datasets open hidden files too.
    scratch.mkdir(parents=True, exist_ok=True)
    draft = scratch / f"{uuid.uuid4().hex}.tmp"
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


_PATIENCE = 0.5  # outlasts another driver's look at the lock


@contextmanager
def locked(folder: Folder, index: int = 0, count: int = 1) -> Iterator[bool]:
    """Hold shard `index` of `count` of a folder, and give whether this process is then alone in it.

    The operating system lets go of the lock however its holder ends, so it is never stale. S3 and file
    systems without `flock` have no lock, and nobody is alone there.
    """
    with ExitStack() as stack:
        has_lock = False
        if folder.path is not None:
            try:
                stack.enter_context(_shard_lock(folder.path / ".locks", index, count))
                has_lock = True
            except Timeout as held:
                shard = Path(held.lock_file).name.replace("-of-", "/")
                part = "" if shard == "0/1" else f"shard {shard} of "
                raise InputError(
                    f"another momab is writing {part}{folder}: wait for it, or give another folder with --out"
                ) from None
            except OSError as error:
                if error.errno not in _NO_FLOCK:
                    kind = StorageError if error.errno in DISK_FULL else InputError
                    raise kind(f"cannot write to {folder}: {cause(error)}") from None
            folder.remove_drafts()
        yield has_lock and count == 1


@contextmanager
def _shard_lock(locks: Path, index: int, count: int) -> Iterator[None]:
    locks.mkdir(parents=True, exist_ok=True)
    with _lock(locks / f"{index}-of-{count}"):
        for other in locks.glob("*-of-*"):
            if not other.name.endswith(f"-of-{count}"):  # shards of another split overlap this one
                with _lock(other):
                    pass
        yield


def _lock(path: Path) -> FileLock:
    return FileLock(path, timeout=_PATIENCE, fallback_to_soft=False)  # a marker file outlives a kill
