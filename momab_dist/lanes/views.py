"""Arrays of lanes, laid out [arm]…[lane], and reading or writing a different entry in each lane.

`view[k]` and `view[k, d]` take whole numbers. The first index may instead be lanes, such as the pulled
arm: each lane then meets its own entry. A plain one-dimensional array can be read by lanes too.
"""

import operator
from functools import partial
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.typeconv import Conversion

from momab_dist.lanes.types import (
    F64,
    FLOATS,
    I32,
    I64,
    LANES,
    WIDTH,
    call_llvm,
    declare,
    intrinsic,
    splat,
    vector,
)

ALIGNMENT = 64
_BLEND_UP_TO = 6  # entries; past this, going to each lane's entry beats a masked pass over all of them


class ViewType(types.Type):  # type: ignore[misc]
    def __init__(self, ndim: int, writable: bool = True) -> None:
        self.ndim, self.writable = ndim, writable
        super().__init__(f"{'' if writable else 'readonly '}{ndim}-d array of lanes")

    def can_convert_to(self, context: Any, other: Any) -> Any:
        return Conversion.safe if other == ViewType(self.ndim, writable=False) else None

    def unify(self, context: Any, other: Any) -> Any:
        return ViewType(self.ndim, False) if isinstance(other, ViewType) and other.ndim == self.ndim else None


@extending.register_model(ViewType)
class _ViewModel(extending.models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: ViewType) -> None:
        members = [("data", types.CPointer(types.float64)), ("shape", types.UniTuple(types.int64, kind.ndim))]
        super().__init__(manager, kind, members)


extending.make_attribute_wrapper(ViewType, "shape", "shape")
extending.lower_cast(ViewType, ViewType)(lambda context, builder, source, target, view: view)


def make_view(builder: Any, data: Any, shape: list[Any]) -> Any:
    return cgutils.make_anonymous_struct(builder, [data, cgutils.pack_array(builder, shape)])


def load(builder: Any, data: Any, kind: Any = FLOATS) -> Any:
    return builder.load(builder.bitcast(data, kind.as_pointer()), align=ALIGNMENT)


def store(builder: Any, value: Any, data: Any) -> None:
    builder.store(value, builder.bitcast(data, value.type.as_pointer()), align=ALIGNMENT)


def _index_type(view: Any, index: Any) -> Any:
    """The index with its parts as int64 or lanes, or None if it does not suit the view."""
    parts = list(index) if isinstance(index, types.BaseTuple) else [index]
    if not isinstance(view, ViewType) or not all(isinstance(part, types.Integer) for part in parts[1:]):
        return None
    by_lane = parts[0] is LANES and len(parts) == view.ndim
    if not by_lane and not (isinstance(parts[0], types.Integer) and len(parts) <= view.ndim):
        return None
    parts = [LANES if part is LANES else types.int64 for part in parts]
    return types.BaseTuple.from_types(parts) if isinstance(index, types.BaseTuple) else parts[0]


class _Place:
    """Where an index points. `arm` is set if its first part is lanes, and `data` is then arm 0's entry."""

    def __init__(self, context: Any, builder: Any, signature: Any, args: Any) -> None:
        self.builder = builder
        shape = cgutils.unpack_tuple(builder, builder.extract_value(args[0], 1))
        many = isinstance(signature.args[1], types.BaseTuple)
        parts = cgutils.unpack_tuple(builder, args[1]) if many else [args[1]]
        self.arm = parts[0] if parts[0].type == FLOATS else None
        self.count, self.rest = shape[0], shape[len(parts) :]
        self.data, self.stride = builder.extract_value(args[0], 0), I64(WIDTH)
        for axis in reversed(range(len(shape))):
            if axis < len(parts):
                _check_bounds(context, builder, parts[axis], shape[axis])
                if parts[axis] is not self.arm:
                    self.data = builder.gep(self.data, [builder.mul(parts[axis], self.stride)])
            if axis:
                self.stride = builder.mul(self.stride, shape[axis])

    def read(self) -> Any:
        builder = self.builder
        if self.arm is None:
            return make_view(builder, self.data, self.rest) if self.rest else load(builder, self.data)
        result = cgutils.alloca_once_value(builder, FLOATS(None))

        def blend(entry: Any, chosen: Any) -> None:
            value = load(builder, entry)
            builder.store(builder.select(chosen, value, builder.load(result)) if chosen else value, result)

        self._visit(blend, lambda offsets: builder.store(_gather(builder, self.data, offsets), result))
        return builder.load(result)

    def write(self, value: Any, add: bool = False) -> None:
        builder = self.builder

        def blend(entry: Any, chosen: Any) -> None:
            old = load(builder, entry)
            new = builder.fadd(old, value) if add else value
            store(builder, builder.select(chosen, new, old) if chosen else new, entry)

        def scatter(offsets: Any) -> None:
            new = builder.fadd(_gather(builder, self.data, offsets), value) if add else value
            args = new, _pointers(builder, self.data, offsets), I32(8), _every_lane(builder)
            call_llvm(builder, f"llvm.masked.scatter.v{WIDTH}f64.v{WIDTH}p0", ir.VoidType(), *args)

        if self.arm is None:
            blend(self.data, None)
        else:
            self._visit(blend, scatter)

    def _visit(self, blend: Any, indexed: Any) -> None:
        """Reach each lane's entry in the cheapest of three ways, which all give the same result."""
        builder = self.builder
        with builder.if_else(builder.icmp_signed("<=", self.count, I64(_BLEND_UP_TO))) as (few, many):
            with few, cgutils.for_range(builder, self.count) as loop:
                chosen = builder.fcmp_ordered("==", self.arm, splat(builder, builder.sitofp(loop.index, F64)))
                blend(builder.gep(self.data, [builder.mul(loop.index, self.stride)]), chosen)
            with many:
                first = builder.extract_element(self.arm, I32(0))
                agree = _all(builder, builder.fcmp_ordered("==", self.arm, splat(builder, first)))
                with builder.if_else(agree) as (alike, apart):
                    with alike:
                        blend(
                            builder.gep(self.data, [builder.mul(builder.fptosi(first, I64), self.stride)]),
                            None,
                        )
                    with apart:
                        stride = splat(builder, builder.trunc(self.stride, I32))
                        rows = builder.mul(builder.fptosi(self.arm, vector(I32)), stride)
                        indexed(builder.add(rows, vector(I32)(list(range(WIDTH)))))


def _all(builder: Any, mask: Any) -> Any:
    return call_llvm(builder, f"llvm.vector.reduce.and.v{WIDTH}i1", ir.IntType(1), mask)


def _every_lane(builder: Any) -> Any:
    return splat(builder, ir.IntType(1)(1))


def _pointers(builder: Any, data: Any, offsets: Any) -> Any:
    pointers = builder.gep(data, [I32(0)])
    # LLVM allows it, but llvmlite's check does not.
    pointers.indices, pointers.type = [offsets], vector(data.type)
    return pointers


def _gather(builder: Any, data: Any, offsets: Any) -> Any:
    args = _pointers(builder, data, offsets), I32(8), _every_lane(builder), FLOATS(None)
    return call_llvm(builder, f"llvm.masked.gather.v{WIDTH}f64.v{WIDTH}p0", FLOATS, *args)


def _check_bounds(context: Any, builder: Any, index: Any, size: Any) -> None:
    if not context.enable_boundscheck:
        return
    if index.type == FLOATS:
        above = builder.fcmp_ordered(">=", index, FLOATS(None))
        below = builder.fcmp_ordered("<", index, splat(builder, builder.sitofp(size, F64)))
        whole = builder.fcmp_ordered(
            "==", index, call_llvm(builder, f"llvm.floor.v{WIDTH}f64", FLOATS, index)
        )
        inside = _all(builder, builder.and_(builder.and_(above, below), whole))
    else:
        inside = builder.icmp_unsigned("<", index, size)
    with cgutils.if_unlikely(builder, builder.not_(inside)):
        context.call_conv.return_user_exc(builder, IndexError, ("index is out of bounds, or not whole",))


def _type_read(context: Any, view: Any, index: Any) -> Any:
    if index is LANES and isinstance(view, types.Array):
        return LANES(view, LANES) if (view.dtype, view.ndim, view.layout) == (types.float64, 1, "C") else None
    if (index := _index_type(view, index)) is None:
        return None
    left = view.ndim - (len(index) if isinstance(index, types.BaseTuple) else 1)
    return (ViewType(left, view.writable) if left else LANES)(view, index)


def _type_write(context: Any, view: Any, index: Any, value: Any) -> Any:
    read = _type_read(context, view, index) if isinstance(view, ViewType) and view.writable else None
    if read is None or read.return_type is not LANES or not context.can_convert(value, LANES):
        return None
    return types.none(*read.args, LANES)


def _write(context: Any, builder: Any, signature: Any, args: Any, add: bool = False) -> Any:
    _Place(context, builder, signature, args).write(args[2], add)
    return context.get_dummy_value()


def _look_up(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    table = context.make_array(signature.args[0])(context, builder, args[0])
    _check_bounds(context, builder, args[1], table.nitems)
    return _gather(builder, table.data, builder.fptosi(args[1], vector(I32)))


@intrinsic
def add_at(typing: Any, view: Any, index: Any, value: Any) -> Any:
    """`view[index] += value`, with one visit to memory in place of two."""
    signature = _type_write(typing, view, index, value)
    return (signature, partial(_write, add=True)) if signature else None


declare(operator.getitem, _type_read)
declare(operator.setitem, _type_write)
declare(len, lambda context, view: types.int64(view) if isinstance(view, ViewType) else None)
extending.lower_builtin(operator.getitem, ViewType, types.Any)(lambda *emitted: _Place(*emitted).read())
extending.lower_builtin(operator.getitem, types.Array, LANES)(_look_up)
extending.lower_builtin(operator.setitem, ViewType, types.Any, LANES)(_write)
extending.lower_builtin(len, ViewType)(lambda _, builder, __, args: builder.extract_value(args[0], [1, 0]))
