"""Users' components that come from no plug-in file: from a notebook, a script or an installed package."""

import sys
from functools import cache
from importlib.metadata import packages_distributions

from momab_dist.components.base import Component
from momab_dist.components.version import code_version
from momab_dist.spec.kind import Kind
from momab_dist.user_code import origin, package_name

_kinds: dict[str, Kind] = {}


def kind_without_file(cls: type[Component]) -> Kind:
    """The kind for a class as it is now, with the present values of all that it reads."""
    version = code_version(cls)
    known = _kinds.get(version)
    if known is None or not issubclass(known.cls, cls):
        _kinds[version] = Kind.of_users(cls, version, home=_home(cls))
    return _kinds[version]


def recall_kind(version: str) -> Kind | None:
    """The kind that this process made for that version, if any."""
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
