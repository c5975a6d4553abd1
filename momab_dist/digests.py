"""Hashes that name cells, versions and blobs by their content."""

import json
from collections.abc import Mapping
from hashlib import blake2b, sha256

# One text for one value. Changing how it is written would rename every stored cell.
canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False).encode


def json_object(members: Mapping[str, object]) -> str:
    """Join values that are already JSON text into one object, so that large ones need not be
    encoded again.
    """
    return "{" + ",".join([f'"{name}":{text}' for name, text in members.items()]) + "}"


def digest(text: str) -> str:
    """16 hex digits, the first from a to d, so that no CSV reader takes them for a number."""
    raw = blake2b(text.encode(), digest_size=8).digest()
    return "abcd"[raw[0] >> 6] + raw.hex()[1:]


def short(name: str) -> str:
    """The part of a digest that labels show."""
    return name[:8]


def blob_key(content: bytes) -> str:
    return sha256(content).hexdigest()
