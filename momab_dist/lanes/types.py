"""Numba's view of lanes: an LLVM vector of floats, of truth values or of raw bits."""

import time
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AbstractTemplate, infer_global

WIDTH = 32
LOADED_AT = time.time()
"""This module is imported before any kernel, so a source file that is newer may not be what runs."""

# What kernels say in their annotations. These values exist only in compiled code.
Lanes: TypeAlias = Any
Mask: TypeAlias = Any
Bits: TypeAlias = Any
View: TypeAlias = Any
Stream: TypeAlias = Any

Function = TypeVar("Function", bound=Callable[..., Any])

KERNEL_OPTIONS = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
I32, I64, F64 = ir.IntType(32), ir.IntType(64), ir.DoubleType()


def kernel(function: Function) -> Function:
    """Let compiled code call this function, inlined."""
    return cast(Function, extending.register_jitable(forceinline=True, **KERNEL_OPTIONS)(function))


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's `intrinsic`, with a type that mypy can follow."""
    return cast(Callable[..., Any], extending.intrinsic(definition))


class VectorType(types.Type):  # type: ignore[misc]
    """One `element` in each lane. A plain value converts to it by filling every lane."""

    def __init__(self, name: str, element: Any) -> None:
        self.element = element
        super().__init__(name)

    def can_convert_from(self, context: Any, other: Any) -> Any:
        plain = {
            types.float64: (types.Integer, types.Float, types.Boolean),
            types.boolean: (types.Boolean,),
            types.uint64: (types.Integer,),
        }[self.element]
        counts = self is LANES and other is MASK
        return Conversion.safe if counts or isinstance(other, plain) else None

    def unify(self, context: Any, other: Any) -> Any:
        return self if context.can_convert(other, self) else None


LANES = VectorType("lanes", types.float64)
MASK = VectorType("mask", types.boolean)
BITS = VectorType("bits", types.uint64)


def vector(element: Any) -> Any:
    return ir.VectorType(element, WIDTH)


FLOATS = vector(F64)


@extending.register_model(VectorType)
class _VectorModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(manager, kind, vector(manager.lookup(kind.element).get_value_type()))


def splat(builder: Any, value: Any) -> Any:
    """The vector with `value` in every lane."""
    first = builder.insert_element(vector(value.type)(ir.Undefined), value, I32(0))
    return builder.shuffle_vector(first, first, vector(I32)(None))


def call_llvm(builder: Any, name: str, returns: Any, *args: Any) -> Any:
    signature = ir.FunctionType(returns, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def declare(function: Any, typer: Callable[..., Any]) -> None:
    """Extend `function`: `typer(context, *argument_types)` gives its signature, or None to decline."""

    class Template(AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, args: Any, kwargs: Any) -> Any:
            return None if kwargs else typer(self.context, *args)

    infer_global(function, types.Function(Template))


def _fill(context: Any, builder: Any, source: Any, target: VectorType, value: Any) -> Any:
    return splat(builder, context.cast(builder, value, source, target.element))


for _plain in (types.Number, types.Boolean, types.IntegerLiteral, types.BooleanLiteral):
    extending.lower_cast(_plain, VectorType)(_fill)


@extending.lower_cast(MASK, LANES)  # type: ignore[untyped-decorator]
def _count(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    return builder.uitofp(value, FLOATS)
