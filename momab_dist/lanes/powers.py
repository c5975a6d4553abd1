"""Pull counts that remember 1/√N, so that a formula's `sqrt(x / N)` costs one multiply-add.

Roots and divisions are the slowest vector instructions. A value of this type stands for c·N^(halves/2)
with a plain number c. Scaling it, dividing by it and taking its root only change c and the exponent,
and any other use turns it into lanes.
"""

import math
import operator
from typing import Any

import numpy as np
from numba import extending, types
from numba.core import cgutils
from numba.core.typeconv import Conversion

from momab_dist.lanes.types import F64, LANES, call_llvm, call_on_floats, declare, intrinsic, splat


class PowerType(types.Type):  # type: ignore[misc]
    def __init__(self, halves: int) -> None:
        self.halves = halves
        super().__init__(f"lanes of pulls^{halves / 2}")

    def can_convert_to(self, context: Any, other: Any) -> Any:
        return Conversion.safe if other is LANES else None

    def unify(self, context: Any, other: Any) -> Any:
        return LANES if context.can_convert(other, LANES) else None

    def has_rule(self, function: Any, given: Any) -> bool:
        return _signature(function, given) is not None


@extending.register_model(PowerType)
class _PowerModel(extending.models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: PowerType) -> None:
        super().__init__(
            manager, kind, [("factor", types.float64), ("count", LANES), ("inverse_root", LANES)]
        )


@intrinsic
def with_inverse_root(typing: Any, count: Any, inverse_root: Any) -> Any:
    """A count of pulls that carries `inverse_root`, which must be 1/√count, along with it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.make_anonymous_struct(builder, [F64(1), *args])

    return PowerType(2)(LANES, LANES), emit


def _signature(function: Any, given: Any) -> Any:
    scales, divides = function is operator.mul, function is operator.truediv
    match given:
        case (PowerType(halves=2 | -2) as power,) if function in (np.sqrt, math.sqrt):
            return PowerType(power.halves // 2)(power)
        case (PowerType() as power, types.Number()) if scales or divides:
            return power(power, types.float64)
        case (types.Number(), PowerType() as power) if scales or divides:
            return PowerType(power.halves if scales else -power.halves)(types.float64, power)
        case (PowerType(halves=-1), other) | (other, PowerType(halves=-1)) if function is operator.add:
            return LANES(*given) if other is LANES else None
    return None


def _extend(function: Any, combine: Any, *argument_lists: tuple[Any, ...]) -> None:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        power = next(arg for arg in args if arg.type != F64)
        factors = [builder.extract_value(arg, 0) if arg is power else arg for arg in args]
        return builder.insert_value(power, combine(builder, *factors), 0)

    declare(function, lambda context, *given: _signature(function, given))
    for arguments in argument_lists:
        extending.lower_builtin(function, *arguments)(emit)


_EITHER_SIDE = (PowerType, types.float64), (types.float64, PowerType)
_extend(operator.mul, lambda builder, a, b: builder.fmul(a, b), *_EITHER_SIDE)
_extend(operator.truediv, lambda builder, a, b: builder.fdiv(a, b), *_EITHER_SIDE)
for _root in (np.sqrt, math.sqrt):
    _extend(_root, lambda builder, a: call_llvm(builder, "llvm.sqrt.f64", F64, a), (PowerType,))


def _add(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    power, other = args if signature.args[1] is LANES else args[::-1]
    factor, _, inverse_root = cgutils.unpack_tuple(builder, power, 3)
    return call_on_floats(builder, "fma", splat(builder, factor), inverse_root, other)


declare(operator.add, lambda context, *given: _signature(operator.add, given))
for _sides in ((PowerType, LANES), (LANES, PowerType)):
    extending.lower_builtin(operator.add, *_sides)(_add)


@extending.lower_cast(PowerType, LANES)  # type: ignore[untyped-decorator]
def _evaluate(context: Any, builder: Any, source: PowerType, target: Any, value: Any) -> Any:
    factor, count, inverse_root = cgutils.unpack_tuple(builder, value, 3)
    factor = splat(builder, factor)
    if source.halves == -2:
        return builder.fdiv(factor, count)
    if source.halves == 1:
        return builder.fdiv(factor, inverse_root)
    return builder.fmul(factor, count if source.halves == 2 else inverse_root)
