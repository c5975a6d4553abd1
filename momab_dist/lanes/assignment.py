"""How compiled code assigns to a frame's values: `self.name = value`."""

from typing import Any

from numba import types
from numba.core.errors import TypingError
from numba.core.imputils import lower_setattr_generic
from numba.core.registry import cpu_target

from momab_dist.lanes.fields import field_type, read_field
from momab_dist.lanes.frames import FrameType
from momab_dist.lanes.slots import Slots
from momab_dist.lanes.views import store

_TYPING = cpu_target.typing_context
_numbas_rule = _TYPING.resolve_setattr


def _type_assignment(frame: Any, name: str, value: Any) -> Any:
    """Numba's rule has no hook, and would take an array of one type for the field's without converting it."""
    signature = _numbas_rule(frame, name, value)
    if not isinstance(frame, FrameType):
        return signature
    match frame.fields.get(name, [None])[0]:
        case ("array", _, ndim, _, True) if ndim:
            if isinstance(value, types.Number | types.Boolean) or getattr(value, "ndim", ndim + 1) <= ndim:
                return types.none(frame, types.unliteral(value))
        case ("array", _, 0, _, True) | ("lanes", 0, True):
            if _TYPING.can_convert(value, signature.args[1]) and not isinstance(value, types.Array):
                return signature
        case ("lanes", _, False) | ("array", _, _, _, False):
            raise TypingError(f"'{name}' is read-only; declare what a run keeps with State(...)")
        case ("lanes", _, True):
            raise TypingError(f"assign to '{name}' one entry at a time")
        case _:
            raise TypingError(f"'{name}' cannot be assigned to; declare what a run keeps with State(...)")
    raise TypingError(f"'{name}' is declared as {signature.args[1]}, and cannot hold {value}")


_TYPING.resolve_setattr = _type_assignment


def _broadcast_into(array: Any, value: Any) -> None:
    array[:] = value


def _copy_into(array: Any, value: Any) -> None:
    """For contiguous arrays of as many dimensions. It compiles much faster than `array[:] = value`."""
    if array.shape != value.shape:
        raise ValueError("an array was assigned to a State of another shape")
    target, source = array.ravel(), value.ravel()
    for index in range(len(target)):
        target[index] = source[index]


@lower_setattr_generic(FrameType)  # type: ignore[untyped-decorator]
def _assign(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    frame, given = signature.args
    kind, first = frame.fields[name]
    slots, target = Slots(builder, args[0], first), field_type(kind)
    if kind[0] == "lanes":
        store(builder, args[1], slots.floats())
    elif not isinstance(target, types.Array):
        context.pack_value(builder, target, args[1], slots.own(context.get_data_type(target)))
    else:
        alike = isinstance(given, types.Array) and (given.ndim, given.layout) == (target.ndim, "C")
        array = read_field(context, builder, frame, args[0], name)
        copy = _copy_into if alike else _broadcast_into
        context.compile_internal(builder, copy, types.none(target, given), [array, args[1]])
