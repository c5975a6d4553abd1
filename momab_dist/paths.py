"""Paths as users write them."""

import os
from pathlib import Path

from momab_dist.errors import InputError
from momab_dist.limits import MAX_FILE_BYTES


def user_path(written: str | os.PathLike[str]) -> Path:
    """The path with `~` and `~user` expanded. As in a shell, `~name` is a plain name if no user has it."""
    text = os.fspath(written)
    try:
        encoded = os.fsencode(text)
    except UnicodeEncodeError as error:
        raise InputError(
            f"the path {text!r} cannot be written in this system's encoding, {error.encoding}. "
            "Rename it, or use a UTF-8 locale"
        ) from None
    if b"\0" in encoded:
        raise InputError(f"the path {text!r} holds a null character, which no file name can")
    return Path(os.path.expanduser(text))  # noqa: PTH111 (Path.expanduser raises for an unknown user)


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
