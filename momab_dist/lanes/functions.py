"""Mathematical functions on lanes.

exp, log and powers are polynomials that are right to the last digit or two. The rest of NumPy's and `math`'s
functions, which users write in formulas, are applied lane by lane.
"""

import math
import operator
from typing import Any

import numpy as np
from numba import extending, types
from numba.core import cgutils

from momab_dist.lanes.operators import accepts, broadcast, fma, polynomial, reinterpret
from momab_dist.lanes.types import I64, KERNEL_OPTIONS, LANES, Lanes, View, declare, floats, kernel, width

_LN2 = math.log(2)
_LN2_REST = 2.3190468138462996e-17  # ln 2 less the nearest float
_EXP = tuple(1 / math.factorial(n) for n in range(14))
_EXP_NEAR_ZERO = _EXP[:6]
NEAR_ZERO = 0.006  # below this, six terms of the series leave less than one rounding error
_ATANH = tuple(2 / (2 * n + 1) for n in range(11))
_SINE = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(11))  # sin(x)/x in x², up to π/2
_ROUNDER = 1.5 * 2.0**52 + 1023  # adding it leaves a biased whole number in the low bits
_TWO_TO_52 = int(np.float64(2.0**52).view(np.int64))
_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
_ONE = int(np.float64(1).view(np.int64))
_FRACTION = 2**52 - 1


@kernel
def exp_in_range(x: Lanes) -> Lanes:
    """eˣ for −708 ≤ x ≤ 709."""
    rounded = fma(x, 1 / _LN2, _ROUNDER)
    twos = rounded - _ROUNDER
    rest = fma(twos, -_LN2_REST, fma(twos, -_LN2, x))
    return polynomial(rest, _EXP) * reinterpret(reinterpret(rounded) << 52)


@kernel
def exp_near_zero(x: Lanes) -> Lanes:
    """eˣ for |x| ≤ NEAR_ZERO, at a quarter of the cost."""
    return polynomial(x, _EXP_NEAR_ZERO)


@kernel
def log_in_range(x: Lanes) -> Lanes:
    """ln x for finite x ≥ 2⁻¹⁰²²: with x = 2ⁿ·m and m near 1, n·ln 2 + 2·atanh((m − 1) / (m + 1))."""
    bits = reinterpret(x) + (_ONE - _ROOT_HALF)
    twos = reinterpret((bits >> 52) | _TWO_TO_52) - (2.0**52 + 1023)
    m = reinterpret((bits & _FRACTION) + _ROOT_HALF)
    s = (m - 1) / (m + 1)
    return fma(twos, _LN2, s * polynomial(s * s, _ATANH))


@kernel
def sine_of_half_turn(x: Lanes) -> Lanes:
    """sin(π·x) for |x| ≤ ½."""
    angle = np.pi * x
    return angle * polynomial(angle * angle, _SINE)


def _exp(x: Lanes) -> Lanes:
    return np.where(x < -708, 0.0, np.where(x > 709, np.inf, exp_in_range(broadcast(x))))


def _log(x: Lanes) -> Lanes:
    value = log_in_range(max(2.0**-1022, x))
    if np.all((x > 0) & (x < np.inf)):
        return value
    return np.where(x > 0, np.where(x < np.inf, value, np.inf), np.where(x == 0, -np.inf, np.nan))


def _log1p(x: Lanes) -> Lanes:
    near = 1 + x
    return np.where((near == 1) | (near == np.inf), x, np.log(near) * (x / (near - 1)))


def _log2(x: Lanes) -> Lanes:
    return np.log(x) / _LN2


def _power(x: Lanes, y: Any) -> Lanes:
    if y == 2:
        return broadcast(x * x)
    if y == 0.5:
        return broadcast(np.sqrt(x))
    if y == 0:
        return broadcast(1.0)
    size = np.exp(y * np.log(abs(x)))
    return np.where(x < 0, size * (-1.0) ** float(y), size)


def _extend(implementation: Any, *functions: Any) -> None:
    def select(x: Any, *rest: Any) -> Any:
        on_lanes = x is LANES or hasattr(x, "has_rule")
        return implementation if on_lanes and all(isinstance(y, types.Number) for y in rest) else None

    for function in functions:
        extending.overload(function, jit_options={"forceinline": True, **KERNEL_OPTIONS}, strict=False)(
            select
        )


_extend(_exp, np.exp, math.exp)
_extend(_log, np.log, math.log)
_extend(_log1p, np.log1p, math.log1p)
_extend(_log2, np.log2, math.log2)
_extend(_power, operator.pow, np.power)


_FARTHEST = 37.0  # the loss is below 10⁻³⁰⁰ from here on
# loss(z)·exp(z²/2)·(z + 5)² in powers of (z − 5) / (z + 5), interpolated at Chebyshev nodes for 0 ≤ z ≤ 37.
_SMOOTH_PART = (
    1.4345755526401187,
    -2.3213762377199862,
    2.4265163179240954,
    -1.91421409137437,
    1.1706950243699557,
    -0.539482232824768,
    0.16651910529262734,
    -0.017564061660671853,
    -0.012084919677946681,
    0.006042766195902885,
    -0.00010571805987341999,
    -0.0007974004469989798,
    0.00016500368001897347,
    9.466951860067125e-05,
    -3.6230072567100946e-05,
    -1.2529684379032271e-05,
    6.239450033719907e-06,
    2.059889885101459e-06,
    -7.251902260487426e-07,
    -3.0961399377010807e-07,
    -8.041196478449095e-09,
)


@kernel
def normal_loss(z: Lanes) -> Lanes:
    """E max(0, Z − z) = φ(z) − z·Φ(−z) for z ≥ 0, to 12 digits. It is 0 at infinity, and for NaN."""
    near = min(z, _FARTHEST)
    inverse = 1 / (near + 5)
    smooth = polynomial((near - 5) * inverse, _SMOOTH_PART) * (inverse * inverse)
    return np.where(z < _FARTHEST, smooth * exp_in_range(-0.5 * near * near), 0.0)


_STIRLING = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188)
_STIRLING_START: View = np.array(
    [math.lgamma(k + 1) - (k + 0.5) * math.log(k + 1) + k + 1 - math.log(2 * math.pi) / 2 for k in range(16)]
)


@kernel
def stirling_remainders(successes: Lanes, failures: Lanes) -> Lanes:
    """What Stirling's formula leaves out of ln(successes!·failures!)."""
    both = 1 / ((successes + 1) * (failures + 1))
    return _remainder(successes, both * (failures + 1)) + _remainder(failures, both * (successes + 1))


@kernel
def _remainder(k: Lanes, inverse: Lanes) -> Lanes:
    series = inverse * polynomial(inverse * inverse, _STIRLING)
    if np.any(k < 16):
        return np.where(k < 16, _STIRLING_START[min(k, 15.0)], series)
    return series


_ALIKE = "sin cos tan sinh cosh tanh expm1 log10"
_ONE_ARGUMENT = [
    *(getattr(math, name) for name in f"{_ALIKE} asin acos atan atanh erf erfc gamma lgamma fabs".split()),
    *(
        getattr(np, name)
        for name in f"{_ALIKE} arcsin arccos arctan arctanh cbrt exp2 sign rint fabs".split()
    ),
]


def _lane_by_lane(function: Any, arguments: int) -> None:
    """Apply a function of plain floats to each lane in turn, which is slower than SIMD code."""
    on_lanes, on_floats = LANES(*[LANES] * arguments), [types.float64] * arguments

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = context.typing_context.resolve_value_type(function)
        plain = kind.get_call_type(context.typing_context, tuple(on_floats), {})
        result = cgutils.alloca_once_value(builder, floats()(None))
        with cgutils.for_range(builder, I64(width())) as loop:
            numbers = [builder.extract_element(arg, loop.index) for arg in args]
            value = context.get_function(kind, plain)(builder, numbers)
            builder.store(builder.insert_element(builder.load(result), value, loop.index), result)
        return builder.load(result)

    def typer(context: Any, *given: Any) -> Any:
        fixed_exponent = function in (operator.pow, np.power) and isinstance(given[-1], types.Number)
        return on_lanes if accepts(context, function, given, on_lanes.args) and not fixed_exponent else None

    declare(function, typer)
    extending.lower_builtin(function, *on_lanes.args)(emit)


def _in_terms_of_others(function: Any, implementation: Any) -> None:
    def select(*given: Any) -> Any:
        on_lanes = any(kind is LANES or hasattr(kind, "has_rule") for kind in given)
        return implementation if on_lanes and len(given) == implementation.__code__.co_argcount else None

    options = {"forceinline": True, "boundscheck": True, **KERNEL_OPTIONS}
    extending.overload(function, jit_options=options, strict=False)(select)


for _function in _ONE_ARGUMENT:
    _lane_by_lane(_function, 1)
for _function in (operator.pow, np.power, operator.mod, operator.floordiv):
    _lane_by_lane(_function, 2)
for _function, _implementation in {
    pow: lambda x, y: x**y,
    math.pow: lambda x, y: x**y,
    operator.ipow: lambda x, y: x**y,
    operator.pos: lambda x: x,
    float: lambda x: x,
    np.square: lambda x: x * x,
    np.clip: lambda x, low, high: min(max(x, low), high),
    max: lambda a, b, c: max(max(a, b), c),
    min: lambda a, b, c: min(min(a, b), c),
}.items():
    _in_terms_of_others(_function, _implementation)
