"""Vectors as values in numba kernels, over LLVM's portable vector types.

A vector supports `+`, `-`, `*`, `/`, `&` and `<`, with another vector or a scalar on its right. Loads and stores
check no bounds and wrap no negative index: callers work on arrays from `buffers.padded`.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from .jit import FASTMATH, VECTOR_BYTES

FLAGS = sorted(FASTMATH)
INDEX = ir.IntType(32)

# x86 multiplies and adds 16-bit integers faster than floats, and bytes faster still. Elsewhere both are slower.
MULTIPLIES_PAIRS = VECTOR_BYTES > 16
PAIR_SCALE = 32_000  # a unit vector in 16-bit integers
LANES = VECTOR_BYTES // 4  # of float32
STRIP = 8  # pixels of a patch row that are moved at once, on any host
WIDE = 4  # registers in a wide vector: enough independent work to hide an instruction's latency


class Vector(types.Type):
    def __init__(self, dtype: types.Type, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype} x {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def host_lanes(dtype: Any) -> int:
    return VECTOR_BYTES * 8 // dtype.bitwidth


def constant(value: int) -> ir.Constant:
    return cgutils.intp_t(value)


class Memory:
    """An array, seen from the code generator. The only place that computes addresses."""

    def __init__(self, context: Any, builder: ir.IRBuilder, array_type: Any, array: ir.Value) -> None:
        fields = context.make_array(array_type)(context, builder, array)
        self.builder, self.data, self.dtype = builder, fields.data, array_type.dtype
        self.element = context.get_data_type(array_type.dtype)
        self.itemsize = array_type.dtype.bitwidth // 8
        self.strides = cgutils.unpack_tuple(builder, fields.strides)
        if array_type.layout != "A":
            self.strides[-1 if array_type.layout == "C" else 0] = constant(self.itemsize)

    def _address(self, index: list[ir.Value], pointee: ir.Type) -> ir.Value:
        address = self.builder.bitcast(self.data, cgutils.voidptr_t)
        for position, stride in zip(index, self.strides, strict=True):
            address = self.builder.gep(address, [self.builder.mul(position, stride)])
        return self.builder.bitcast(address, pointee.as_pointer())

    def load(self, index: list[ir.Value], lanes: int) -> ir.Value:
        return self.builder.load(self._address(index, ir.VectorType(self.element, lanes)), align=self.itemsize)

    def broadcast(self, index: list[ir.Value], lanes: int) -> ir.Value:
        return splat(self.builder, self.builder.load(self._address(index, self.element)), lanes)

    def prefetch(self, index: list[ir.Value]) -> None:
        signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, INDEX, INDEX, INDEX])
        function = cgutils.get_or_insert_function(self.builder.module, signature, "llvm.prefetch.p0")
        to_read, to_keep, as_data = INDEX(0), INDEX(3), INDEX(1)
        self.builder.call(function, [self._address(index, ir.IntType(8)), to_read, to_keep, as_data])

    def store(self, index: list[ir.Value], vector: ir.Value) -> None:
        self.builder.store(vector, self._address(index, vector.type), align=self.itemsize)


def shuffle(builder: ir.IRBuilder, first: ir.Value, second: ir.Value, order: list[int]) -> ir.Value:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(INDEX, len(order)), order))


def splat(builder: ir.IRBuilder, scalar: ir.Value, lanes: int) -> ir.Value:
    single = builder.insert_element(ir.Constant(ir.VectorType(scalar.type, 1), None), scalar, INDEX(0))
    return shuffle(builder, single, single, [0] * lanes)


def indices(context: Any, builder: ir.IRBuilder, index_type: Any, index: ir.Value) -> list[ir.Value]:
    """An integer or a tuple of integers, as machine words."""
    if isinstance(index_type, types.Integer):
        return [context.cast(builder, index, index_type, types.intp)]
    parts = zip(cgutils.unpack_tuple(builder, index), index_type, strict=True)
    return [context.cast(builder, part, part_type, types.intp) for part, part_type in parts]


def _loader(lanes_of: Callable[[Any], int]) -> Any:
    @intrinsic
    def load(_: Any, array: Any, index: Any) -> Any:
        def generate(context: Any, builder: ir.IRBuilder, _: Any, values: Any) -> ir.Value:
            position = indices(context, builder, index, values[1])
            return Memory(context, builder, array, values[0]).load(position, lanes_of(array.dtype))

        return Vector(array.dtype, lanes_of(array.dtype))(array, index), generate

    return load


load = _loader(host_lanes)
load_wide = _loader(lambda dtype: WIDE * host_lanes(dtype))
load_strip = _loader(lambda _: STRIP)


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, _: Any, values: Any) -> None:
        Memory(context, builder, array, values[0]).store(indices(context, builder, index, values[1]), values[2])

    return types.none(array, index, vector), generate


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to bring an element into the cache."""

    def generate(context: Any, builder: ir.IRBuilder, _: Any, values: Any) -> None:
        Memory(context, builder, array, values[0]).prefetch(indices(context, builder, index, values[1]))

    return types.none(array, index), generate


@intrinsic
def lanes(_: Any, array: Any) -> Any:
    """How many of the array's elements `load` takes."""
    return types.intp(array), lambda *_: constant(host_lanes(array.dtype))


def _as_vector(context: Any, builder: ir.IRBuilder, value: ir.Value, given: Any, wanted: Vector) -> ir.Value:
    if isinstance(given, Vector):
        return value
    return splat(builder, context.cast(builder, value, given, wanted.dtype), wanted.lanes)


@intrinsic
def filled(_: Any, like: Any, scalar: Any) -> Any:
    """A vector of the type of `like`, with `scalar` in every lane."""
    return like(like, scalar), lambda context, builder, _, values: _as_vector(context, builder, values[1], scalar, like)


@intrinsic
def lane_numbers(_: Any, like: Any) -> Any:
    """0, 1, 2, ... in a vector of the type of `like`."""
    return like(like), lambda context, *_: ir.Constant(context.get_value_type(like), list(range(like.lanes)))


@intrinsic
def magnitude_bits(_: Any, vector: Any) -> Any:
    """The bits of each float without its sign, as integers, which have the order of the magnitudes."""
    width = vector.dtype.bitwidth
    result = Vector(types.Integer.from_bitwidth(width), vector.lanes)

    def generate(context: Any, builder: ir.IRBuilder, _: Any, values: Any) -> ir.Value:
        bits = builder.bitcast(values[0], context.get_value_type(result))
        return builder.and_(bits, ir.Constant(bits.type, [2 ** (width - 1) - 1] * vector.lanes))

    return result(vector), generate


def _is_float(value: ir.Value) -> bool:
    return not isinstance(value.type.element, ir.IntType)


def _less(builder: ir.IRBuilder, left: ir.Value, right: ir.Value) -> ir.Value:
    return (builder.fcmp_ordered if _is_float(left) else builder.icmp_signed)("<", left, right)


def _arithmetic(name: str) -> Callable[..., ir.Value]:
    def emit(builder: ir.IRBuilder, left: ir.Value, right: ir.Value) -> ir.Value:
        if _is_float(left):
            return getattr(builder, "f" + name)(left, right, flags=FLAGS)
        return getattr(builder, name)(left, right)

    return emit


def _smaller(builder: ir.IRBuilder, left: ir.Value, right: ir.Value) -> ir.Value:
    return builder.select(_less(builder, left, right), left, right)


def _larger(builder: ir.IRBuilder, left: ir.Value, right: ir.Value) -> ir.Value:
    return builder.select(_less(builder, right, left), left, right)


def _define_binary(function: Any, emit: Callable[..., ir.Value]) -> None:
    @type_callable(function)
    def typing(_: Any) -> Any:
        def result(left: Any, right: Any) -> Any:
            if isinstance(left, Vector) and (left == right or isinstance(right, types.Number)):
                return Vector(types.boolean, left.lanes) if emit is _less else left
            return None

        return result

    @lower_builtin(function, Vector, Vector)
    @lower_builtin(function, Vector, types.Number)
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        left, right = signature.args
        return emit(builder, values[0], _as_vector(context, builder, values[1], right, left))


for _functions, _emit in [
    ((operator.add, operator.iadd), _arithmetic("add")),
    ((operator.sub, operator.isub), _arithmetic("sub")),
    ((operator.mul, operator.imul), _arithmetic("mul")),
    ((operator.truediv,), _arithmetic("div")),
    ((operator.and_,), ir.IRBuilder.and_),
    ((operator.lt,), _less),
]:
    for _function in _functions:
        _define_binary(_function, _emit)


def _lanewise(emit: Callable[..., ir.Value]) -> Any:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        return left(left, right), lambda context, builder, _, values: emit(
            builder, values[0], _as_vector(context, builder, values[1], right, left)
        )

    return apply


minimum = _lanewise(_smaller)
maximum = _lanewise(_larger)


def _reduction(emit: Callable[..., ir.Value]) -> Any:
    @intrinsic
    def reduce(_: Any, vector: Any) -> Any:
        def generate(_: Any, builder: ir.IRBuilder, __: Any, values: Any) -> ir.Value:
            rest = values[0]
            while (half := rest.type.count // 2) > 0:
                halves = [shuffle(builder, rest, rest, list(range(at, at + half))) for at in (0, half)]
                rest = emit(builder, *halves)
            return builder.extract_element(rest, INDEX(0))

        return vector.dtype(vector), generate

    return reduce


total = _reduction(_arithmetic("add"))
smallest = _reduction(_smaller)
largest = _reduction(_larger)


@intrinsic
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen` (a vector or a scalar) in the lanes where `mask` holds, and the vector `otherwise` elsewhere."""
    return otherwise(mask, chosen, otherwise), lambda context, builder, _, values: builder.select(
        values[0], _as_vector(context, builder, values[1], chosen, otherwise), values[2]
    )


@intrinsic
def mask_bits(_: Any, mask: Any) -> Any:
    """An integer with one bit for each lane of a comparison, the first lane lowest."""
    return types.int64(mask), lambda _, builder, __, values: builder.zext(
        builder.bitcast(values[0], ir.IntType(mask.lanes)), ir.IntType(64)
    )


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of an integer's lowest set bit."""
    return bits(bits), lambda _, builder, __, values: builder.cttz(values[0], cgutils.true_bit)
