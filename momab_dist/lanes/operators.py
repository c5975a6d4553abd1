"""Python's operators and NumPy's simple functions on lanes: one LLVM instruction each."""

import math
import operator as op
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numba import extending, types

from momab_dist.lanes.types import (
    BITS,
    I1,
    I32,
    I64,
    LANES,
    MASK,
    VectorType,
    as_mask,
    as_truths,
    call_llvm,
    call_on_floats,
    declare,
    full_mask,
    intrinsic,
    reduce_mask,
    splat,
    vector,
    width,
)


def accepts(context: Any, function: Any, given: Sequence[Any], wanted: Sequence[Any]) -> bool:
    """Whether `function` on arguments of the types `given` is the operation on lanes that takes those
    `wanted`.

    A type with its own rule for `function`, as pull counts have, is left to that rule.
    """
    return (
        len(given) == len(wanted)
        and any(isinstance(kind, VectorType) or hasattr(kind, "has_rule") for kind in given)
        and (BITS not in wanted or BITS in given)
        and all(context.can_convert(kind, target) for kind, target in zip(given, wanted, strict=True))
        and not any(kind.has_rule(function, given) for kind in given if hasattr(kind, "has_rule"))
    )


def _define(functions: Sequence[Any], signature: Any, emit: Callable[..., Any]) -> None:
    _define_in_context(functions, signature, lambda _, builder, __, args: emit(builder, *args))


def _define_in_context(functions: Sequence[Any], signature: Any, emit: Callable[..., Any]) -> None:
    for function in functions:

        def typer(context: Any, *given: Any, function: Any = function) -> Any:
            return signature if accepts(context, function, given, signature.args) else None

        declare(function, typer)
        extending.lower_builtin(function, *signature.args)(emit)


def _instruction(name: str, *options: str) -> Callable[..., Any]:
    return lambda builder, *args: getattr(builder, name)(*options, *args)


def _comparison(name: str, symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: as_mask(builder, getattr(builder, name)(symbol, a, b))


def _select(builder: Any, mask: Any, a: Any, b: Any) -> Any:
    return builder.select(as_truths(builder, mask), a, b)


def _llvm(name: str) -> Callable[..., Any]:
    return lambda builder, *args: call_on_floats(builder, name, *args)


def _define_extreme(functions: Sequence[Any], comparison: str) -> None:
    """Where either is NaN the second wins, as the processor has it. In users' code the NaN always does."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.fcmp_ordered(comparison, *args)
        if context.enable_boundscheck:
            first = builder.or_(first, builder.fcmp_unordered("uno", args[0], args[0]))
        return builder.select(first, *args)

    _define_in_context(functions, _BINARY, emit)


def _reduction(name: str) -> Callable[..., Any]:
    return lambda builder, mask: reduce_mask(builder, name, mask)


_BINARY, _UNARY, _COMPARISON = LANES(LANES, LANES), LANES(LANES), MASK(LANES, LANES)
_define([op.add, op.iadd], _BINARY, _instruction("fadd"))
_define([op.sub, op.isub], _BINARY, _instruction("fsub"))
_define([op.mul, op.imul], _BINARY, _instruction("fmul"))
_define([op.truediv, op.itruediv], _BINARY, _instruction("fdiv"))
_define_extreme([max, np.maximum], ">")
_define_extreme([min, np.minimum], "<")
_define([op.neg], _UNARY, _instruction("fneg"))
_define([abs, np.abs], _UNARY, _llvm("fabs"))
_define([np.sqrt, math.sqrt], _UNARY, _llvm("sqrt"))
_define([np.floor, math.floor], _UNARY, _llvm("floor"))
_define([np.ceil, math.ceil], _UNARY, _llvm("ceil"))
_define([np.where], LANES(MASK, LANES, LANES), _select)
for _function, _symbol in {op.lt: "<", op.le: "<=", op.gt: ">", op.ge: ">=", op.eq: "=="}.items():
    _define([_function], _COMPARISON, _comparison("fcmp_ordered", _symbol))
_define([op.ne], _COMPARISON, _comparison("fcmp_unordered", "!="))
_define(
    [np.isnan, math.isnan],
    MASK(LANES),
    lambda builder, x: as_mask(builder, builder.fcmp_unordered("uno", x, x)),
)

for _kind in (MASK, BITS):
    _define([op.and_, op.iand], _kind(_kind, _kind), _instruction("and_"))
    _define([op.or_, op.ior], _kind(_kind, _kind), _instruction("or_"))
    _define([op.xor, op.ixor], _kind(_kind, _kind), _instruction("xor"))
_define([op.invert], MASK(MASK), lambda builder, mask: builder.xor(mask, full_mask(builder, I1(1))))
_define([np.any], types.boolean(MASK), _reduction("or"))
_define([np.all], types.boolean(MASK), _reduction("and"))

_define([op.gt], MASK(BITS, BITS), _comparison("icmp_signed", ">"))
_define([np.where], BITS(MASK, BITS, BITS), _select)
_define([op.add], BITS(BITS, BITS), _instruction("add"))
_define([op.mul], BITS(BITS, BITS), _instruction("mul"))
_define([op.lshift], BITS(BITS, BITS), _instruction("shl"))
_define([op.rshift], BITS(BITS, BITS), _instruction("lshr"))


@intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, rounded once. It is never inferred, so that every processor gives the same bits."""
    return LANES(LANES, LANES, LANES), lambda _, builder, __, args: _llvm("fma")(builder, *args)


@intrinsic
def broadcast(typing: Any, value: Any) -> Any:
    """`value` as lanes. A plain number is copied to every lane."""
    return LANES(LANES), lambda _, __, ___, args: args[0]


@intrinsic
def first_lane(typing: Any, value: Any) -> Any:
    """The value in the first lane, as a plain float."""
    return types.float64(LANES), lambda _, builder, __, args: builder.extract_element(args[0], I32(0))


@intrinsic
def count_lanes(typing: Any, mask: Any) -> Any:
    """In how many lanes the mask holds, as a plain integer."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        ones = builder.zext(as_truths(builder, args[0]), vector(I64))
        return call_llvm(builder, f"llvm.vector.reduce.add.v{width()}i64", I64, ones)

    return types.int64(MASK), emit


@intrinsic
def reinterpret(typing: Any, value: Any) -> Any:
    """Floats as their raw bits, or raw bits as the floats that they spell."""
    other = LANES if value is BITS else BITS
    return other(value), lambda context, builder, _, args: builder.bitcast(
        args[0], context.get_value_type(other)
    )


@intrinsic
def polynomial(typing: Any, x: Any, coefficients: Any) -> Any:
    """Σ coefficients[i]·xⁱ. A long one runs its even and odd terms side by side, to halve the wait."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def horner(x: Any, terms: list[Any]) -> Any:
            return terms[0] if len(terms) == 1 else _llvm("fma")(builder, horner(x, terms[1:]), x, terms[0])

        terms = [splat(builder, builder.extract_value(args[1], i)) for i in range(len(coefficients))]
        if len(terms) < 8:
            return horner(args[0], terms)
        square = builder.fmul(args[0], args[0])
        return horner(args[0], [horner(square, terms[::2]), horner(square, terms[1::2])])

    return LANES(LANES, coefficients), emit
