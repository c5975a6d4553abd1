"""Compiling one method of a frame on its own, and calling it from Python."""

from functools import cache
from typing import Any

import numba
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target

from momab_dist.errors import InputError
from momab_dist.lanes import assignment  # noqa: F401  (it teaches Numba)
from momab_dist.lanes.cache import cached, version
from momab_dist.lanes.calls import call_hook
from momab_dist.lanes.checks import CheckingCompiler
from momab_dist.lanes.diagnosis import explain
from momab_dist.lanes.frames import Frame, FrameType, Hook, owners
from momab_dist.lanes.types import I64, KERNEL_OPTIONS, LANES, intrinsic
from momab_dist.lanes.user_functions import copies

_loaded: list[Any] = []  # machine code lives as long as these do


def hook(owner: Frame, name: str, run: Frame, *arguments: Any, gives: bool = False) -> Hook:
    """The owner's method `name(self, run, *arguments)`, which `gives` lanes or nothing."""
    return Hook(arguments, address(owner.type, name, run.type, arguments, gives), owner, run)


@cache
def address(owner: FrameType, name: str, run: FrameType, arguments: tuple[Any, ...], gives: bool) -> int:
    """Where the method's machine code starts, or 0 if the class has no such method."""
    function = getattr(owners[owner], name, None)
    if function is None:
        return 0
    signature = (LANES if gives else types.none)(owner, run, *arguments)
    classes = _classes(owner)
    users = [cls for cls in classes if cls in copies]

    def build() -> Any:
        if owners[owner] in copies and (own := copies[owners[owner]].method(name)):
            options = own.targetoptions | {"pipeline_class": CheckingCompiler}
            return _compile(own.py_func, signature, **options)
        return _compile(function, signature, **KERNEL_OPTIONS)

    if users:
        cpu_target.target_context.refresh()  # their code may need any of Numba's run-time support
    try:
        result = cached(f"{name} {signature}", build) if all(map(version, classes)) else build()
    except Exception as error:  # Numba lets errors of many kinds through
        if not users:
            raise
        raise InputError(explain(users[0], _users_method(owner, name), error)) from None
    _loaded.append(result)
    return int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name))


def _classes(frame: FrameType) -> list[type]:
    inner = [kind[1] for kind, _ in frame.fields.values() if kind[0] in ("frame", "method")]
    return [owners[frame], *(cls for nested in inner for cls in _classes(nested))]


def _users_method(owner: FrameType, name: str) -> str:
    """The name of the method that is being compiled, or of the one that this adapter calls."""
    return next((kind[2] for kind, _ in owner.fields.values() if kind[0] == "method"), name)


def _compile(function: Any, signature: Any, **options: Any) -> Any:
    dispatcher = numba.jit(**options)(function)
    dispatcher.compile(signature)
    _loaded.append(dispatcher)
    return dispatcher.overloads[signature.args]


def call(hook: Hook, t: int, holder: Frame | None = None) -> None:
    """Run a hook that takes no arguments, in round `t`. `holder` is the frame that it was taken from."""
    if hook.address and hook.owner and (run := hook.run or holder):
        _entry()(hook.address, hook.owner.address, run.address, t)


class _Entry:
    """The one function that Python calls. It frees the interpreter, and raises what the kernel raised."""

    @staticmethod
    def enter(address: int, owner: int, run: int, t: int) -> None:
        _jump(address, owner, run, t)


@intrinsic
def _jump(typing: Any, address: Any, owner: Any, run: Any, t: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        frames = [cgutils.make_anonymous_struct(builder, [frame, args[3], I64(0)]) for frame in args[1:3]]
        call_hook(context, builder, args[0], (), frames)
        return context.get_dummy_value()

    return types.none(address, owner, run, t), emit


@cache
def _entry() -> Any:
    signature = types.none(*[types.int64] * 4)
    result = cached(f"enter {version(_Entry)}", lambda: _compile(_Entry.enter, signature, nogil=True))
    _loaded.append(result)
    return result.entry_point
