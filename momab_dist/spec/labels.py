"""Labels, such as `ucb(alpha=0.5)` or `mine(c=2)@ab12cd34`."""

import json
import re
from collections.abc import Mapping
from typing import Any

from momab_dist.spec.digests import canonical, digest, short
from momab_dist.spec.encoding import is_file

_PLAIN = re.compile(r"[\w./+-]+")
_LONGEST_LIST = 24


def make_label(base: str, parameters: Mapping[str, Any], version: str | None) -> str:
    """`parameters` are encoded, and `version` is a digest."""
    if parameters:
        base += f"({', '.join([f'{name}={brief(value)}' for name, value in parameters.items()])})"
    return f"{base}@{short(version)}" if version else base


def brief(value: Any) -> str:
    """An encoded value as a label shows it. An array is a short hash, unless it is tiny."""
    if type(value) in (int, float):
        return repr(value)
    if is_file(value):
        return brief(value["name"])
    if isinstance(value, str) and _PLAIN.fullmatch(value):
        return value
    if not isinstance(value, list | dict):
        # A file's name may hold bytes that are not UTF-8.
        return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()
    if isinstance(value, list) and not any(isinstance(item, list | dict) for item in value):
        text = " ".join(map(brief, value))
        if len(text) <= _LONGEST_LIST:
            return f"[{text}]"
    return f"#{short(digest(canonical(value)))}"
