"""Numba's view of lanes: an LLVM vector of floats, of truth values or of raw bits."""

import time
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AbstractTemplate, infer_global

HAS_AVX512 = "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2].split(",")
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
I1, I32, I64, F64 = ir.IntType(1), ir.IntType(32), ir.IntType(64), ir.DoubleType()


_width = 0


def width() -> int:
    """The number of lanes in the code that is being compiled. `jit/widths.py` sets it."""
    return _width


def set_width(lanes: int) -> None:
    global _width
    _width = lanes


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

    @property
    def mangling_args(self) -> tuple[str, tuple[int]]:
        """Functions that are compiled for different widths get different symbols."""
        return self.name, (width(),)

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
    return ir.VectorType(element, width())


def floats() -> Any:
    return vector(F64)


@extending.register_model(VectorType)
class _VectorModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: VectorType) -> None:
        element = F64 if kind is LANES else I1 if kind is MASK and HAS_AVX512 else I64
        super().__init__(manager, kind, vector(element))


def splat(builder: Any, value: Any) -> Any:
    """The vector with `value` in every lane."""
    first = builder.insert_element(vector(value.type)(ir.Undefined), value, I32(0))
    return builder.shuffle_vector(first, first, vector(I32)(None))


def call_llvm(builder: Any, name: str, returns: Any, *args: Any) -> Any:
    signature = ir.FunctionType(returns, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def call_on_floats(builder: Any, name: str, *args: Any) -> Any:
    """Call the LLVM function of this name that takes lanes and returns lanes, such as `sqrt`."""
    return call_llvm(builder, f"llvm.{name}.v{width()}f64", floats(), *args)


def as_mask(builder: Any, truths: Any) -> Any:
    """The value of a mask, from LLVM's vector of single bits.

    Without mask registers, LLVM packs such a vector into bytes and unpacks it again at every turn. So there a
    mask stays as the comparison left it, with 64 equal bits in a lane, behind a fence that hides its origin.
    """
    if HAS_AVX512:
        return truths
    spread = builder.bitcast(builder.sext(truths, vector(I64)), floats())
    return builder.bitcast(call_on_floats(builder, "arithmetic.fence", spread), vector(I64))


def as_truths(builder: Any, mask: Any) -> Any:
    """A mask, or a part of one, as LLVM's vector of single bits."""
    return mask if HAS_AVX512 else builder.icmp_signed("<", mask, mask.type(None))


def full_mask(builder: Any, truth: Any) -> Any:
    """The mask with the single bit `truth` in every lane."""
    return splat(builder, truth if HAS_AVX512 else builder.sext(truth, I64))


def reduce_mask(builder: Any, operation: str, mask: Any) -> Any:
    """The "and" or the "or" of a mask's lanes."""
    while (count := mask.type.count) > 4 and not HAS_AVX512:
        halves = (ir.VectorType(I32, count // 2)(list(range(s, s + count // 2))) for s in (0, count // 2))
        mask = getattr(builder, f"{operation}_")(
            *(builder.shuffle_vector(mask, mask, half) for half in halves)
        )
    return call_llvm(builder, f"llvm.vector.reduce.{operation}.v{count}i1", I1, as_truths(builder, mask))


def declare(function: Any, typer: Callable[..., Any]) -> None:
    """Extend `function`: `typer(context, *argument_types)` gives its signature, or None to decline."""

    class Template(AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, args: Any, kwargs: Any) -> Any:
            return None if kwargs else typer(self.context, *args)

    infer_global(function, types.Function(Template))


def _fill(context: Any, builder: Any, source: Any, target: VectorType, value: Any) -> Any:
    value = context.cast(builder, value, source, target.element)
    return full_mask(builder, value) if target is MASK else splat(builder, value)


for _plain in (types.Number, types.Boolean, types.IntegerLiteral, types.BooleanLiteral):
    extending.lower_cast(_plain, VectorType)(_fill)


@extending.lower_cast(MASK, LANES)  # type: ignore[untyped-decorator]
def _count(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    return (
        builder.select(as_truths(builder, value), floats()(1.0), floats()(0.0))
        if HAS_AVX512
        else builder.bitcast(builder.and_(value, builder.bitcast(floats()(1.0), value.type)), floats())
    )
