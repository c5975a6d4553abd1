"""Arrays of lanes, laid out [arm]…[lane], and reading or writing a different entry in each lane.

`view[k]` and `view[k, d]` take whole numbers. The first index may instead be lanes, such as the pulled
arm: each lane then meets its own entry. A plain one-dimensional array can be read by lanes too.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.typeconv import Conversion

from momab_dist.lanes.types import (
    F64,
    HAS_AVX512,
    I1,
    I32,
    I64,
    LANES,
    as_mask,
    call_llvm,
    call_on_floats,
    declare,
    floats,
    full_mask,
    intrinsic,
    reduce_mask,
    splat,
    vector,
    width,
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


def load(builder: Any, data: Any) -> Any:
    return builder.load(builder.bitcast(data, floats().as_pointer()), align=min(ALIGNMENT, 8 * width()))


def store(builder: Any, value: Any, data: Any) -> None:
    """LLVM would make a masked store of `x = np.where(mask, y, x)`, which is very slow with AMD's AVX2."""
    pointer = builder.bitcast(data, value.type.as_pointer())
    builder.store(value, pointer, align=min(ALIGNMENT, 8 * width())).__class__ = _VolatileStore


class _VolatileStore(ir.StoreInstr):  # type: ignore[misc]
    """A store that LLVM leaves as it is. llvmlite has no option for that."""

    def descr(self, text: list[str]) -> None:
        super().descr(text)
        text[-1] = text[-1].replace("store", "store volatile", 1)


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
        self.arm = parts[0] if parts[0].type == floats() else None
        self.count, self.rest = shape[0], shape[len(parts) :]
        self.data, self.stride = builder.extract_value(args[0], 0), I64(width())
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
        result = cgutils.alloca_once_value(builder, floats()(None))

        def blend(entry: Any, chosen: Any) -> None:
            value = load(builder, entry)
            builder.store(builder.select(chosen, value, builder.load(result)) if chosen else value, result)

        self._visit(blend, lambda offsets: builder.store(_gather(builder, self.data, offsets), result))
        return builder.load(result)

    def write(self, value: Any, add: bool = False) -> Any:
        """Returns what the entry holds afterwards."""
        builder = self.builder
        result = cgutils.alloca_once_value(builder, floats()(None))

        def blend(entry: Any, chosen: Any) -> None:
            old = load(builder, entry)
            new = builder.fadd(old, value) if add else value
            store(builder, builder.select(chosen, new, old) if chosen else new, entry)
            builder.store(builder.select(chosen, new, builder.load(result)) if chosen else new, result)

        def scatter(offsets: Any) -> None:
            new = builder.fadd(_gather(builder, self.data, offsets), value) if add else value
            builder.store(new, result)
            _scatter(builder, new, self.data, offsets)

        if self.arm is None:
            blend(self.data, None)
        else:
            self._visit(blend, scatter)
        return builder.load(result)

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
                        indexed(builder.add(rows, vector(I32)(list(range(width())))))


def _all(builder: Any, truths: Any) -> Any:
    return reduce_mask(builder, "and", as_mask(builder, truths))


def _gather(builder: Any, data: Any, offsets: Any) -> Any:
    if HAS_AVX512:
        return call_llvm(
            builder,
            f"llvm.masked.gather.v{width()}f64.v{width()}p0",
            floats(),
            *_vector_of_pointers(builder, data, offsets),
            floats()(None),
        )
    values = floats()(None)
    for lane, pointer in enumerate(_pointers(builder, data, offsets)):
        values = builder.insert_element(values, builder.load(pointer), I32(lane))
    return values


def _scatter(builder: Any, values: Any, data: Any, offsets: Any) -> None:
    if HAS_AVX512:
        name = f"llvm.masked.scatter.v{width()}f64.v{width()}p0"
        call_llvm(builder, name, ir.VoidType(), values, *_vector_of_pointers(builder, data, offsets))
    else:
        for lane, pointer in enumerate(_pointers(builder, data, offsets)):
            builder.store(builder.extract_element(values, I32(lane)), pointer)


def _vector_of_pointers(builder: Any, data: Any, offsets: Any) -> tuple[Any, Any, Any]:
    """The pointers, their alignment and a mask of every lane, as LLVM's gather and scatter take them."""
    pointers = builder.gep(data, [I32(0)])
    # LLVM allows it, but llvmlite's check does not.
    pointers.indices, pointers.type = [offsets], vector(data.type)
    return pointers, I32(8), full_mask(builder, I1(1))


def _pointers(builder: Any, data: Any, offsets: Any) -> list[Any]:
    """A pointer for each lane. LLVM's own gather would widen the offsets first, which is slower with AVX2."""
    each = (builder.extract_element(offsets, I32(lane)) for lane in range(width()))
    return [builder.gep(data, [builder.zext(offset, I64)]) for offset in each]


def _check_bounds(context: Any, builder: Any, index: Any, size: Any) -> None:
    if not context.enable_boundscheck:
        return
    if index.type == floats():
        above = builder.fcmp_ordered(">=", index, floats()(None))
        below = builder.fcmp_ordered("<", index, splat(builder, builder.sitofp(size, F64)))
        whole = builder.fcmp_ordered("==", index, call_on_floats(builder, "floor", index))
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


def _write(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    _Place(context, builder, signature, args).write(args[2])
    return context.get_dummy_value()


def _look_up(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    table = context.make_array(signature.args[0])(context, builder, args[0])
    _check_bounds(context, builder, args[1], table.nitems)
    return _gather(builder, table.data, builder.fptosi(args[1], vector(I32)))


@intrinsic
def add_at(typing: Any, view: Any, index: Any, value: Any) -> Any:
    """`view[index] += value`, with one visit to memory in place of two. Returns the sum."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _Place(context, builder, signature, args).write(args[2], add=True)

    signature = _type_write(typing, view, index, value)
    return (LANES(*signature.args), emit) if signature else None


@intrinsic
def first_rows(typing: Any, view: Any, count: Any) -> Any:
    """`view[:count]`. The count is not checked."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.insert_value(args[0], args[1], [1, 0])

    return view(view, types.int64), emit


declare(operator.getitem, _type_read)
declare(operator.setitem, _type_write)
declare(len, lambda context, view: types.int64(view) if isinstance(view, ViewType) else None)
extending.lower_builtin(operator.getitem, ViewType, types.Any)(lambda *emitted: _Place(*emitted).read())
extending.lower_builtin(operator.getitem, types.Array, LANES)(_look_up)
extending.lower_builtin(operator.setitem, ViewType, types.Any, LANES)(_write)
extending.lower_builtin(len, ViewType)(lambda _, builder, __, args: builder.extract_value(args[0], [1, 0]))
