"""How compiled code reads a frame's names: `self.alpha`, `run.pulls`."""

import inspect
import operator
from typing import Any

import numba
import numpy as np
from numba import extending, types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.typing.templates import AttributeTemplate, infer_getattr

from momab_dist.lanes.calls import MethodType, hook_type, method
from momab_dist.lanes.frames import FrameType, Kind, owners, word
from momab_dist.lanes.generator import GENERATOR, make_generator
from momab_dist.lanes.random import STREAM, make_stream
from momab_dist.lanes.slots import Slots
from momab_dist.lanes.types import F64, I64, LANES, declare, intrinsic
from momab_dist.lanes.views import ViewType, load, make_view


class _WordType(types.Type):  # type: ignore[misc]
    """A text parameter."""


_WORD = _WordType("text parameter")


@extending.register_model(_WordType)
class _WordModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _WordType) -> None:
        super().__init__(manager, kind, I64)


def field_type(kind: Kind) -> Any:
    match kind:
        case ("lanes", ndim, writable):
            return ViewType(ndim, writable) if ndim else LANES
        case ("array", dtype, ndim, layout, writable):
            element = numba.from_dtype(np.dtype(dtype))
            return types.Array(element, ndim, layout, readonly=not writable) if ndim else element
        case ("frame", frame):
            return frame
    return {
        "bool": types.boolean,
        "int": types.int64,
        "float": types.float64,
        "word": _WORD,
        "none": types.Optional(types.float64),
        "stream": STREAM,
        "generator": GENERATOR,
    }.get(kind[0])


@infer_getattr
class _Attributes(AttributeTemplate):  # type: ignore[misc]
    key = FrameType

    def generic_resolve(self, frame: FrameType, name: str) -> Any:
        if name in frame.fields:
            kind = frame.fields[name][0]
            if kind[0] == "unusable":
                raise TypingError(
                    f"'{name}' is not a number, a word or an array, so compiled code cannot use it"
                )
            return hook_type(frame, name, kind[1]) if kind[0] == "hook" else field_type(kind)
        is_run = hasattr(owners[frame], "is_run")
        if name == "t" and is_run:
            return types.int64
        member = inspect.getattr_static(owners[frame], name, None)
        if inspect.isfunction(member):
            return MethodType(frame, name)
        if isinstance(member, staticmethod):
            return types.Dispatcher(method(owners[frame], name))
        if isinstance(member, int | float):
            return numba.typeof(member)
        if member is not None:
            raise TypingError(f"compiled code cannot use the {type(member).__name__} '{name}'")
        known = ", ".join(known for known in frame.fields if not known.startswith("_"))
        if is_run:
            raise TypingError(
                f"run has no `{name}`" + (f", only t, {known}" if len(frame.fields) < 20 else "")
            )
        others = f", only {known}" if known else ""
        raise TypingError(f"there is no '{name}' here{others}; declare what a run keeps with State(...)")


@extending.lower_getattr_generic(FrameType)  # type: ignore[untyped-decorator]
def read_field(context: Any, builder: Any, frame: FrameType, value: Any, name: str) -> Any:
    if name not in frame.fields:
        if name == "t":
            return builder.extract_value(value, 1)
        member = getattr(owners[frame], name)
        return (
            context.get_dummy_value()
            if callable(member)
            else context.get_constant(numba.typeof(member), member)
        )
    kind, first = frame.fields[name]
    slots, result = Slots(builder, value, first), field_type(kind)
    match kind:
        case ("bool",):
            return cgutils.is_not_null(builder, slots[0])
        case ("float",):
            return builder.bitcast(slots[0], F64)
        case ("none",):
            return context.make_optional_none(builder, types.float64)
        case ("lanes", ndim, _):
            return (
                make_view(builder, slots.floats(), slots.span(1, ndim))
                if ndim
                else load(builder, slots.floats())
            )
        case ("stream",):
            return make_stream(builder, make_view(builder, slots.floats(), [slots[1]]))
        case ("frame", _):
            return builder.insert_value(value, slots[0], 0)
        case ("generator",):
            addresses = builder.inttoptr(slots[0], I64.as_pointer())
            return make_generator(context, builder, builder.load(builder.gep(addresses, [slots.lane])))
        case ("array", _, 0, _, _):
            return context.unpack_value(builder, result, slots.own(context.get_data_type(result)))
        case ("array", _, ndim, _, _):
            array, element = context.make_array(result)(context, builder), context.get_data_type(result.dtype)
            shape, strides = slots.span(2, ndim), slots.span(2 + ndim, ndim)
            size = I64(context.get_abi_sizeof(element))
            context.populate_array(
                array, data=slots.own(element), shape=shape, strides=strides, itemsize=size, meminfo=None
            )
            return array._getvalue()
    return slots[0]


@intrinsic
def method_at(typing: Any, holder: Any, t: Any, lane: Any) -> Any:
    """The `Bound` method that a frame holds under the name `method`, in round `t` and as `lane` sees it."""
    (_, frame, name), first = holder.fields["method"]

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.make_anonymous_struct(builder, [Slots(builder, args[0], first)[0], args[1], args[2]])

    return MethodType(frame, name)(holder, types.int64, types.int64), emit


def _compare_words(function: Any, symbol: str) -> None:
    def typer(context: Any, *given: Any) -> Any:
        return (
            types.boolean(*given) if given[0] is _WORD and isinstance(given[1], types.StringLiteral) else None
        )

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.icmp_signed(symbol, args[0], I64(word(signature.args[1].literal_value)))

    declare(function, typer)
    extending.lower_builtin(function, _WordType, types.StringLiteral)(emit)


_compare_words(operator.eq, "==")
_compare_words(operator.ne, "!=")
