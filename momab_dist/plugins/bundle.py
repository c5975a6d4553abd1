"""A plug-in's source text, with that of every local module that it imports."""

import ast
import json
import os
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from importlib.util import decode_source
from pathlib import Path

from momab_dist.digests import canonical, digest
from momab_dist.errors import InputError
from momab_dist.paths import read_small_file
from momab_dist.user_code import PACKAGE, is_installed


@dataclass(frozen=True)
class Module:
    file: str
    """Relative to the sweep's folder."""
    source: str
    is_package: bool = False


@dataclass(frozen=True)
class Bundle:
    entry: str
    """The name of the plug-in's own module."""
    modules: dict[str, Module]

    @cached_property
    def digest(self) -> str:
        return digest(canonical([self.entry, {name: module.source for name, module in self.modules.items()}]))

    @cached_property
    def blob(self) -> bytes:
        return canonical(asdict(self)).encode()

    @classmethod
    def from_blob(cls, content: bytes) -> "Bundle":
        stored = json.loads(content)
        return cls(stored["entry"], {name: Module(**module) for name, module in stored["modules"].items()})


def gather(path: Path, folder: Path) -> Bundle:
    """Read a plug-in and follow its imports, wherever in the code they stand.

    A module is local if it is beside the plug-in, in the sweep's `folder`, or on the part of `sys.path` that
    does not hold installed packages.
    """
    if path.suffix.lower() != ".py":
        raise InputError(f"{path} is not a Python file: its name must end in .py")
    roots = [path.parent, folder, *_own_folders()]
    entry = path.stem.replace(".", "_")
    modules = {entry: _read(path, folder)}
    paths = {entry: path}
    pending = [entry]
    while pending:
        importer = pending.pop()
        for wanted, is_relative in _imports(importer, modules[importer], paths[importer]):
            parts = wanted.split(".")
            for name, found in _locate(parts, roots[:1] if is_relative and "." not in importer else roots):
                if name not in modules:
                    modules[name], paths[name] = _read(found, folder), found
                    pending.append(name)
    return Bundle(entry, modules)


def _own_folders() -> list[Path]:
    """The user's part of `sys.path`. `pip install --target` makes folders that are not."""
    folders = [Path(entry) for entry in sys.path if not is_installed(entry)]
    return [folder for folder in folders if not any(folder.glob("*.dist-info"))]


def _read(path: Path, folder: Path) -> Module:
    file = Path(os.path.relpath(path, folder)).as_posix()
    if path.is_dir():
        return Module(f"{file}/__init__.py", "", is_package=True)
    try:
        source = decode_source(read_small_file(path))
    except (SyntaxError, UnicodeDecodeError):
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8") from None
    return Module(file, source, is_package=path.name == "__init__.py")


def _imports(name: str, module: Module, path: Path) -> Iterator[tuple[str, bool]]:
    """The full name of all that the module imports and that could be a module."""
    try:
        tree = ast.parse(module.source, str(path))
    except (SyntaxError, ValueError) as error:
        line = getattr(error, "lineno", None) or 1
        raise InputError(f"{path}:{line}: {type(error).__name__}: {error.args[0]}") from None
    package = name.split(".") if module.is_package else name.split(".")[:-1]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.name, False) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            if node.level > len(package) + 1:
                raise InputError(
                    f"{path}:{node.lineno}: this import reaches above the plug-in's folder. "
                    "Import the module by its path from the sweep file's folder"
                )
            base = package[: len(package) + 1 - node.level] if node.level else []
            base += [node.module] if node.module else []
            yield from ((".".join([*base, alias.name]), node.level > 0) for alias in node.names)


def _locate(parts: list[str], roots: list[Path]) -> list[tuple[str, Path]]:
    """The local packages and the module along a dotted name."""
    if parts[0] == PACKAGE or parts[0] in sys.builtin_module_names:
        return []
    for root in roots:
        chain: list[tuple[str, Path]] = []
        for depth in range(1, len(parts) + 1):
            name, path = ".".join(parts[:depth]), root.joinpath(*parts[:depth])
            if (path / "__init__.py").is_file():
                chain.append((name, path / "__init__.py"))
            elif path.with_suffix(".py").is_file():
                chain.append((name, path.with_suffix(".py")))
                break
            elif path.is_dir():
                chain.append((name, path))
            else:
                break
        # A folder without code, which happens to have a library's name, is not a package.
        if any(path.is_file() for _, path in chain):
            # A package with compiled parts cannot travel as text, so it is imported as a library is.
            return [] if any((root / parts[0]).rglob("*.so")) else chain
    return []
