"""How compiled code calls a frame's methods, which are inlined, and its hooks, which are compiled apart."""

from functools import cache
from typing import Any

import numba
from numba import extending, types
from numba.core import cgutils, typing
from numba.core.typing.templates import AbstractTemplate

from momab_dist.lanes.frames import FrameType, owners
from momab_dist.lanes.slots import Slots
from momab_dist.lanes.types import FLOATS, KERNEL_OPTIONS, LANES
from momab_dist.lanes.user_functions import copies

_HOOK_FRAME = FrameType("frame", {})  # a hook's caller needs no names


def method(owner: type, name: str) -> Any:
    """The Numba function for a method. A user's comes from the copies made for their class's version."""
    users = copies[owner].method(name) if owner in copies else None
    return users or _our_method(getattr(owner, name))


@cache
def _our_method(function: Any) -> Any:
    return numba.njit(forceinline=True, **KERNEL_OPTIONS)(function)


class MethodType(types.BoundFunction):  # type: ignore[misc]
    def __init__(self, frame: FrameType, name: str) -> None:
        super().__init__(type("Template", (AbstractTemplate,), {"key": name}), frame)

    def _dispatcher(self) -> Any:
        return types.Dispatcher(method(owners[self.this], self.typing_key))

    def get_call_type(self, context: Any, args: Any, kwargs: Any) -> Any:
        args = [types.unliteral(arg) for arg in args]
        return self._dispatcher().get_call_type(context, (self.this, *args), kwargs).as_method()

    def get_impl_key(self, signature: Any) -> Any:
        return self._dispatcher().get_impl_key(signature)


extending.register_model(MethodType)(lambda manager, kind: manager[kind.this])


def hook_type(frame: FrameType, name: str, arguments: tuple[Any, ...]) -> Any:
    def generic(self: Any, args: Any, kwargs: Any) -> Any:
        return typing.signature(LANES, *arguments, recvr=frame)

    return types.BoundFunction(
        type("Template", (AbstractTemplate,), {"key": _caller(name), "generic": generic}), frame
    )


@cache
def _caller(name: str) -> str:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        slots = Slots(builder, args[0], signature.args[0].fields[name][1])
        run = builder.select(cgutils.is_null(builder, slots[2]), builder.extract_value(args[0], 0), slots[2])
        frames = [builder.insert_value(args[0], address, 0) for address in (slots[1], run)]
        result = cgutils.alloca_once_value(builder, FLOATS(None))
        with builder.if_then(cgutils.is_not_null(builder, slots[0])):
            builder.store(
                call_hook(context, builder, slots[0], signature.args[1:], [*frames, *args[1:]]), result
            )
        return builder.load(result)

    key = f"hook {name}"
    extending.lower_builtin(key, FrameType, types.VarArg(types.Any))(emit)
    return key


def call_hook(context: Any, builder: Any, address: Any, arguments: Any, values: Any) -> Any:
    """Call the method at `address`, and pass on its exception. One that returns nothing gives garbage."""
    kinds = [_HOOK_FRAME, _HOOK_FRAME, *arguments]
    function = builder.inttoptr(address, context.call_conv.get_function_type(LANES, kinds).as_pointer())
    status, result = context.call_conv.call_function(builder, function, LANES, kinds, values)
    with cgutils.if_unlikely(builder, status.is_error):
        context.call_conv.return_status_propagate(builder, status)
    return result
