"""Runs a bundle's source text as a package of its own, named after its digest.

Two versions of a plug-in never share a module, so a long-lived process cannot run stale code.
"""

import builtins
import linecache
import os
import sys
import traceback
from dataclasses import dataclass, field
from importlib import import_module
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from momab_dist.components.base import Component
from momab_dist.components.version import SOURCE, code_version
from momab_dist.errors import InputError
from momab_dist.plugins.bundle import Bundle, Module, gather
from momab_dist.user_code import package_name

_PREFIX = "momab_plugin_"
_loaded: dict[str, "Plugin"] = {}


@dataclass(eq=False)
class Plugin:
    """A bundle that has been run. It is also the import system's finder and loader for its modules."""

    bundle: Bundle
    folder: Path | None
    versions: dict[type[Component], str] = field(default_factory=dict)
    """Its components, each with its version as it was when the plug-in was loaded."""
    imported: list[type[Component]] = field(default_factory=list)
    """The named components that it imports from installed packages."""
    _modules: dict[str, ModuleType] = field(default_factory=dict)

    @property
    def package(self) -> str:
        return _PREFIX + self.bundle.digest

    @property
    def file(self) -> str:
        return self.bundle.modules[self.bundle.entry].file

    @property
    def named(self) -> list[type[Component]]:
        return [cls for cls in self.versions if "name" in vars(cls)]

    def home(self, cls: type[Component]) -> str:
        """The file that defines a component, or for an imported one its module."""
        if cls in self.imported:
            return cls.__module__
        return self.bundle.modules[cls.__module__.partition(".")[2]].file

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, _, inner = name.partition(".")
        if package != self.package or (inner and inner not in self.bundle.modules):
            return None
        loader: Any = self
        return ModuleSpec(name, loader, is_package=not inner or self.bundle.modules[inner].is_package)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        self._modules[module.__name__] = module
        if inner := module.__name__.partition(".")[2]:
            own = self.bundle.modules[inner]
            file = self.path(own)
            vars(module).update(__file__=file, __builtins__=vars(builtins) | {"__import__": self._import})
            vars(module)[SOURCE] = own.source
            exec(compile(own.source, file, "exec", dont_inherit=True), vars(module))

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        """`import`, with local names leading into this package."""
        top = name.partition(".")[0]
        if level or top not in self.bundle.modules:
            return builtins.__import__(name, globals, locals, fromlist, level)
        module = builtins.__import__(f"{self.package}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[f"{self.package}.{top}"]

    def path(self, module: Module) -> str:
        return os.path.normpath(self.folder / module.file) if self.folder else module.file

    def show_source(self) -> None:
        """Have tracebacks, debuggers and the compiler quote this version, whatever is on disk."""
        for module in self.bundle.modules.values():
            file = self.path(module)
            lines = [f"{line}\n" for line in module.source.split("\n")]
            linecache.cache[file] = (len(module.source), None, lines, file)

    def load(self) -> None:
        """Run the plug-in's code, and take the version of each of its components."""
        self.register()
        try:
            import_module(f"{self.package}.{self.bundle.entry}")
        except (Exception, SystemExit) as error:
            self._unregister()
            raise InputError(self._describe(error)) from error
        classes = dict.fromkeys(
            value
            for module in self._modules.values()
            for value in vars(module).values()
            if isinstance(value, type) and issubclass(value, Component) and not value.is_builtin()
        )
        self.versions = {cls: code_version(cls) for cls in classes if package_name(cls) == self.package}
        self.imported = [cls for cls in classes if cls not in self.versions and "name" in vars(cls)]

    def register(self) -> None:
        """Have imports find this plug-in's modules, in place of any that ran from the same text before."""
        self._unregister()
        sys.meta_path.insert(0, self)
        sys.modules.update(self._modules)
        _loaded[self.package] = self
        self.show_source()

    def _unregister(self) -> None:
        if earlier := _loaded.pop(self.package, None):
            sys.meta_path.remove(earlier)
        for name in [name for name in sys.modules.copy() if name.startswith(self.package)]:
            del sys.modules[name]

    def _describe(self, error: BaseException) -> str:
        files = {self.path(module) for module in self.bundle.modules.values()}
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in files]
        where = f"{frames[-1].filename}:{frames[-1].lineno}" if frames else self.file
        return f"{where}: {type(error).__name__}: {error}".replace(f"{self.package}.", "")


def plugin_of(cls: type) -> Plugin | None:
    """The plug-in that defined a class, if any did."""
    plugin = _loaded.get(package_name(cls))
    return plugin if plugin and cls in plugin.versions else None


def load_file(path: Path, folder: Path) -> Plugin:
    """Load a plug-in as it is on disk now. `folder` is the sweep's."""
    search_path = sys.path.copy()
    plugin = _run_again(gather(path, folder), folder)
    if sys.path != search_path:  # it has told Python where more of its modules are
        plugin = _run_again(gather(path, folder), folder)
    if not plugin.named and not plugin.imported:
        raise InputError(
            f'{path} defines no component. Give your class a name: class Mine(Policy, name="mine")'
        )
    return plugin


def _run_again(bundle: Bundle, folder: Path) -> Plugin:
    """The same text may give other values each time that it runs, for it may read a file or the environment.

    If it gives the same ones as last time, the classes of last time are kept, with all that is cached for
    them.
    """
    earlier, plugin = _loaded.get(_PREFIX + bundle.digest), Plugin(bundle, folder)
    plugin.load()
    if earlier and (earlier.bundle, earlier.folder) == (bundle, folder):
        versions = list(earlier.versions.values())
        if versions == list(plugin.versions.values()) == list(map(code_version, earlier.versions)):
            earlier.register()
            return earlier
    return plugin


def load_blob(content: bytes, folder: Path | None) -> Plugin:
    """Load a plug-in from its stored text, unless this process has it already."""
    bundle = Bundle.from_blob(content)
    plugin = _loaded.get(_PREFIX + bundle.digest)
    if plugin and plugin.bundle == bundle and folder in (None, plugin.folder):
        plugin.show_source()
    else:
        plugin = Plugin(bundle, folder)
        plugin.load()
    return plugin
