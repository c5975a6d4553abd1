"""The compiler for users' functions, which makes compiled code agree with plain Python or raise.

Numba gives 0 for `2 ** -1`, wraps large integers around, reads an unassigned variable as 0, and like NumPy
takes a NaN for the greatest number. Two passes, which only users' functions go through, put a check before
each such operation and redirect the calls that Numba lacks. The package's own kernels pay for none of it.
"""

import dis
import math
import operator
import sys
from collections.abc import Callable, Sequence
from functools import cache
from types import ModuleType
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import cgutils, compiler, ir, ir_utils, typed_passes, untyped_passes
from numba.core.analysis import compute_cfg_from_blocks
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.errors import TypingError

from momab_dist.lanes.jit.library import REDUCTIONS, by_axis
from momab_dist.lanes.types import KERNEL_OPTIONS, Function, intrinsic, kernel

RANKING = ("argmax", "argmin", "argsort", "argpartition")
"""NumPy's functions and methods that would rank a NaN first or last."""
RANKED_NAN = "a NaN cannot be ranked, but the array given to argmax, argmin or argsort holds one"

_POWERS = (operator.pow, operator.ipow, pow, np.power)
_LARGEST_INT = 2.0**63
_LARGEST_EXPONENT = math.log(sys.float_info.max)
_OVERFLOW = "a whole number has grown past 2⁶³, where compiled code would wrap around: use floats"
_NEGATIVE_POWER = "a whole number to a negative whole power would give 0: write 2.0 ** n for 2 ** n"

_checks: dict[Any, list[tuple[Callable[..., bool], Any]]] = {}
"""The checks of each function or operator, each with the types that it is for. At most one applies."""


def checks(*functions: Any, when: Callable[..., bool] = lambda *_: True) -> Callable[[Function], Function]:
    """Run the decorated function before each call that a user's code makes to one of `functions`.

    It gets the same arguments, and raises if they are wrong. `when` gets their Numba types, and says whether
    the check applies.
    """

    def register(check: Function) -> Function:
        compiled = numba.njit(forceinline=True, **KERNEL_OPTIONS)(check)
        for function in functions:
            _checks.setdefault(function, []).append((when, compiled))
        return check

    return register


def _ints(*given: Any) -> bool:
    return len(given) == 2 and all(isinstance(kind, types.Integer) and kind.signed for kind in given)


def _one_number(*given: Any) -> bool:
    return len(given) == 1 and isinstance(given[0], types.Float | types.Integer)


def _holds_ints(*given: Any) -> bool:
    return _ints(*(getattr(kind, "dtype", kind) for kind in given))


def _holds_floats(values: Any, *rest: Any) -> bool:
    return isinstance(getattr(values, "dtype", None), types.Float)


@checks(*_POWERS, when=_ints)
def _check_power(base: Any, exponent: Any) -> None:
    if exponent < 0:
        raise ValueError(_NEGATIVE_POWER)
    if abs(float(base)) ** exponent >= _LARGEST_INT:
        raise OverflowError(_OVERFLOW)


@checks(*_POWERS, when=_holds_ints)
def _check_powers(bases: Any, exponents: Any) -> None:
    if np.min(np.asarray(exponents)) < 0:
        raise ValueError(_NEGATIVE_POWER)


@checks(operator.lshift, operator.ilshift, when=_ints)
def _check_shift(number: int, bits: int) -> None:
    if bits < 0:
        raise ValueError("negative shift count")
    if abs(number) * 2.0**bits >= _LARGEST_INT:
        raise OverflowError(_OVERFLOW)


@checks(operator.floordiv, operator.ifloordiv, operator.mod, operator.imod, divmod, when=_ints)
def _check_divisor(dividend: int, divisor: int) -> None:
    if divisor == 0:
        raise ZeroDivisionError("integer division or modulo by zero")


@checks(int, round, math.floor, math.ceil, math.trunc, when=lambda *given: given == (types.float64,))
def _check_whole(number: float) -> None:
    if not abs(number) < _LARGEST_INT:
        raise ValueError("a NaN, an infinity or a number past 2⁶³ cannot be made an integer")


@checks(math.log, math.log2, math.log10, when=_one_number)
def _check_logarithm(number: float) -> None:
    if number <= 0:
        raise ValueError("math domain error")


@checks(math.log1p, when=_one_number)
def _check_logarithm_of_one_plus(number: float) -> None:
    if number <= -1:
        raise ValueError("math domain error")


@checks(math.exp, when=_one_number)
def _check_exponential(number: float) -> None:
    if _LARGEST_EXPONENT < number < math.inf:
        raise OverflowError("math range error")


@checks(math.sqrt, when=_one_number)
def _check_root(number: float) -> None:
    if number < 0:
        raise ValueError("math domain error")


@checks(*(getattr(np, name) for name in RANKING), when=_holds_floats)
def _check_ranked(values: Any) -> None:
    has_nan = False
    for value in values.flat:
        has_nan |= value != value
    if has_nan:
        raise ValueError(RANKED_NAN)


def _overflow_check(instruction: str) -> Any:
    @intrinsic
    def check(typing: Any, a: Any, b: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            with cgutils.if_unlikely(builder, builder.extract_value(getattr(builder, instruction)(*args), 1)):
                context.call_conv.return_user_exc(builder, OverflowError, (_OVERFLOW,))
            return context.get_dummy_value()

        return types.none(types.int64, types.int64), emit

    return check


for _name in ("add", "sub", "mul"):
    for _operator in (getattr(operator, _name), getattr(operator, f"i{_name}")):
        _checks[_operator] = [(_ints, _overflow_check(f"s{_name}_with_overflow"))]


@kernel
def _bytes_spanned(array: Any) -> tuple[Any, Any]:
    first = last = np.int64(array.ctypes.data)
    for axis in range(array.ndim):
        reach = (array.shape[axis] - 1) * array.strides[axis]
        first, last = first + min(reach, 0), last + max(reach, 0)
    return first, last


@numba.njit(forceinline=True, **KERNEL_OPTIONS)  # type: ignore[untyped-decorator]
def _apart_from(target: Any, operand: Any) -> Any:
    """The operand of `target += operand`, copied if the two may overlap, as in `rewards -= rewards[0]`."""
    (first, last), (operand_first, operand_last) = _bytes_spanned(target), _bytes_spanned(operand)
    return operand.copy() if first <= operand_last and operand_first <= last else operand


_UNCHECKED_WRITES = {np.fill_diagonal: 0, np.nditer: 0, np.dot: 2}
"""Functions that Numba lets write to a read-only array, each with that argument's position."""


@register_pass(mutates_CFG=False, analysis_only=False)
class _InsertChecks(FunctionPass):  # type: ignore[misc]
    """Once types are known, calls each check of `_checks` before the operation that it is for."""

    _name = "momab_insert_checks"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            statements, block.body = block.body, []
            for statement in statements:
                if isinstance(statement, ir.Assign) and isinstance(statement.value, ir.Expr):
                    self._check(state, block, statement.value)
                block.append(statement)
        state.func_ir._definitions = ir_utils.build_definitions(state.func_ir.blocks)
        return True

    def _check(self, state: Any, block: Any, expression: Any) -> None:
        function, arguments, keywords = _operation(state, expression)
        given = [types.unliteral(state.typemap[variable.name]) for variable in arguments]
        written = given[_UNCHECKED_WRITES.get(function, len(given)) :][:1]
        if written and not getattr(written[0], "mutable", True):
            raise TypingError(
                f"compiled code cannot give a read-only array to {function.__name__}", expression.loc
            )
        if expression.op == "inplace_binop" and all(getattr(kind, "layout", "F") != "F" for kind in given):
            expression.rhs = _append_typed_call(state, block, _apart_from, arguments, expression.loc)
        if check := next((check for applies, check in _checks.get(function, ()) if applies(*given)), None):
            if function in _POWERS:
                arguments = [_keep_array(state, block, expression, variable) for variable in arguments]
            _append_typed_call(state, block, check, arguments, expression.loc, keywords)


def _operation(state: Any, expression: Any) -> tuple[Any, list[Any], list[Any]]:
    """The function or operator of an expression, with the arguments and keywords that its check takes."""
    if expression.op in ("binop", "inplace_binop"):
        return expression.fn, [expression.lhs, expression.rhs], []
    if expression.op != "call" or expression.vararg:
        return None, [], []
    callee = state.typemap[expression.func.name]
    if isinstance(callee, types.BoundFunction) and isinstance(callee.this, types.Array):
        method = ir_utils.guard(ir_utils.get_definition, state.func_ir, expression.func)
        if getattr(method, "op", None) == "getattr" and method.attr in RANKING:
            return getattr(np, method.attr), [method.value], []
    function = getattr(callee, "typing_key", None)
    if getattr(function, "__name__", None) in RANKING:
        return function, [*expression.args, *dict(expression.kws).values()][:1], []
    return function, list(expression.args), list(expression.kws)


def _append_typed_call(
    state: Any, block: Any, function: Any, arguments: Sequence[Any], place: Any, keywords: Sequence[Any] = ()
) -> Any:
    """Like `_append_call`, once types are known. Returns the variable that holds the result."""
    given = tuple(types.unliteral(state.typemap[variable.name]) for variable in arguments)
    named = {name: types.unliteral(state.typemap[variable.name]) for name, variable in keywords}
    kind = state.typingctx.resolve_value_type(function)
    signature = kind.get_call_type(state.typingctx, given, named)
    load, call = _append_call(block, function, arguments, place, keywords)
    state.typemap[load.target.name], state.typemap[call.target.name] = kind, signature.return_type
    state.calltypes[call.value] = signature
    return call.target


def _keep_array(state: Any, block: Any, expression: Any, variable: Any) -> Any:
    """Give an operand a second name. Numba would fuse it into the expression, and the check would miss it."""
    kept = ir.Var(block.scope, ir_utils.mk_unique_var("$kept"), variable.loc)
    state.typemap[kept.name] = state.typemap[variable.name]
    block.append(ir.Assign(variable, kept, variable.loc))
    ir_utils.replace_vars_inner(expression, {variable.name: kept})
    return kept


def _append_call(
    block: Any, function: Any, arguments: Sequence[Any], place: Any, keywords: Sequence[Any] = ()
) -> tuple[Any, Any]:
    """Add two statements to the block: one that loads `function`, and one that calls it."""
    callee, result = (ir.Var(block.scope, ir_utils.mk_unique_var("$check"), place) for _ in range(2))
    block.append(ir.Assign(ir.Global("check", function, place), callee, place))
    block.append(ir.Assign(ir.Expr.call(callee, list(arguments), list(keywords), place), result, place))
    return block.body[-2], block.body[-1]


@register_pass(mutates_CFG=False, analysis_only=False)
class _FollowPython(FunctionPass):  # type: ignore[misc]
    """Before typing, redirects the calls that Numba lacks, and checks that variables are assigned."""

    _name = "momab_follow_python"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        _redirect_reductions(state.func_ir)
        _check_assignments(state.func_ir)
        state.typingctx.refresh()  # it has to learn of the checks that were just defined
        state.func_ir._definitions = ir_utils.build_definitions(state.func_ir.blocks)
        return True


def _redirect_reductions(function: Any) -> None:
    """Send `a.max(axis=1)`, `np.max(a, axis=1)` and their like to `reductions.by_axis`."""
    for block in function.blocks.values():
        statements, block.body = block.body, []
        for statement in statements:
            call = getattr(statement, "value", None)
            if isinstance(call, ir.Expr) and call.op == "call" and (found := _reduction(function, call)):
                reduce, arguments = found
                keywords = [item for item in call.kws if item[0] != "keepdims"]
                keeps = [_constant(function, value) for name, value in call.kws if name == "keepdims"]
                if len(arguments) + len(keywords) == 2 and None not in keeps:
                    _append_call(block, by_axis(reduce, any(keeps)), arguments, call.loc, keywords)
                    statement.value = block.body.pop().value
            block.append(statement)


def _reduction(function: Any, call: Any) -> tuple[Any, list[Any]] | None:
    """If this call reduces an array: NumPy's function for it, and the arguments with the array first."""
    callee = ir_utils.guard(ir_utils.get_definition, function, call.func)
    value = _constant(function, call.func)
    if any(value is reduce for reduce in REDUCTIONS):
        return value, list(call.args)
    if value is None and getattr(callee, "op", None) == "getattr":
        reduce = getattr(np, callee.attr, None)
        is_own_method = callee.value.name in function.arg_names[:1] and function.arg_names[0] == "self"
        if not is_own_method and any(reduce is known for known in REDUCTIONS):
            return reduce, [callee.value, *call.args]
    return None


def _constant(function: Any, variable: Any) -> Any:
    """The value of a constant, a global or a module's attribute, or None."""
    found = ir_utils.guard(ir_utils.get_definition, function, variable)
    if isinstance(found, ir.Const | ir.Global | ir.FreeVar):
        return found.value
    if getattr(found, "op", None) == "getattr" and isinstance(
        module := _constant(function, found.value), ModuleType
    ):
        return getattr(module, found.attr, None)
    return None


def _check_assignments(function: Any) -> None:
    """Give each variable that may be read before it is assigned a flag, and test the flag at those reads."""
    doubtful = _doubtful_reads(function)
    start = function.blocks[min(function.blocks)]
    names = {name for read in doubtful.values() for name in read}
    flags = {name: ir.Var(start.scope, f"$assigned.{name}", start.loc) for name in sorted(names)}
    for block in function.blocks.values():
        statements = block.body
        block.body = [ir.Assign(ir.Const(False, f.loc), f, f.loc) for f in flags.values() if block is start]
        for statement in statements:
            for name in doubtful.get(id(statement), ()):
                _append_call(block, _assignment_check(name.partition(".")[0]), [flags[name]], statement.loc)
            block.append(statement)
            if isinstance(statement, ir.Assign) and (flag := flags.get(statement.target.name)):
                block.append(ir.Assign(ir.Const(True, flag.loc), flag, flag.loc))


def _doubtful_reads(function: Any) -> dict[int, list[str]]:
    """For each statement, by its id: the user's variables that it reads and some path leaves unassigned."""
    steps = dis.get_instructions(function.func_id.code)
    saved = {step.argval for step in steps if step.opname == "LOAD_FAST_AND_CLEAR"}  # around a comprehension
    variables = set(function.func_id.code.co_varnames) - saved
    blocks, graph = function.blocks, compute_cfg_from_blocks(function.blocks)
    assigns = {label: {s.target.name for s in block.find_insts(ir.Assign)} for label, block in blocks.items()}
    unassigned: dict[int, set[str]] = {label: set() for label in blocks}  # on entry to each block
    every = set().union(*assigns.values())
    unassigned[min(blocks)] = {name for name in every if name.partition(".")[0] in variables}
    pending = list(blocks)
    while pending:
        label = pending.pop()
        for successor, _ in graph.successors(label):
            if added := unassigned[label] - assigns[label] - unassigned[successor]:
                unassigned[successor] |= added
                pending.append(successor)

    doubtful = {}
    for label, block in blocks.items():
        for statement in block.body:
            target = statement.target if isinstance(statement, ir.Assign) else None
            read = {variable.name for variable in statement.list_vars() if variable is not target}
            if found := read & unassigned[label]:
                doubtful[id(statement)] = sorted(found)
            unassigned[label].discard(target.name if target else "")
    return doubtful


@cache
def _assignment_check(name: str) -> Any:
    @intrinsic
    def check(typing: Any, is_assigned: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            with cgutils.if_unlikely(builder, builder.not_(args[0])):
                message = f"`{name}` is read before it has been given a value"
                context.call_conv.return_user_exc(builder, UnboundLocalError, (message,))
            return context.get_dummy_value()

        return types.none(types.boolean), emit

    return check


class CheckingCompiler(compiler.CompilerBase):  # type: ignore[misc]
    """Numba's usual pipeline, with the two passes above."""

    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.add_pass_after(_FollowPython, untyped_passes.IRProcessing)
        pipeline.add_pass_after(_InsertChecks, typed_passes.NopythonTypeInference)
        pipeline.finalize()
        return [pipeline]
