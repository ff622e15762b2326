"""Inner loops that keep a block of vectors in registers, unrolled by the code generator."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .simd import FLAGS, INDEX, LANES, STRIP, Memory, Vector, constant, host_lanes, indices, shuffle

BLOCK_ROWS = 8 if LANES == 16 else 4  # of a product: AVX-512 has 32 registers, and AVX2 16
_BLOCK_VECTORS = 3  # the sums, 3 operands and a broadcast nearly fill the registers
CANDIDATE_ROWS = 8  # of patch positions compared at once
_SLIDE = 3  # patch rows that share their loads


def _add_floats(builder: ir.IRBuilder, sums: ir.Value, left: ir.Value, right: ir.Value) -> ir.Value:
    return builder.fadd(sums, builder.fmul(left, right, flags=["contract"]), flags=["contract"])


def _as_integers(builder: ir.IRBuilder, vector: ir.Value, bits: int) -> ir.Value:
    return builder.bitcast(
        vector, ir.VectorType(ir.IntType(bits), vector.type.count * vector.type.element.width // bits)
    )


def _neighbour_sums(builder: ir.IRBuilder, vector: ir.Value) -> ir.Value:
    count = vector.type.count
    return builder.add(*(shuffle(builder, vector, vector, list(range(at, count, 2))) for at in (0, 1)))


def _add_pairs(builder: ir.IRBuilder, sums: ir.Value, left: ir.Value, right: ir.Value) -> ir.Value:
    """Each lane holds two 16-bit integers, and gets the sum of their products."""
    wide = ir.VectorType(INDEX, 2 * left.type.count)
    products = builder.mul(*(builder.sext(_as_integers(builder, pairs, 16), wide) for pairs in (left, right)))
    return builder.add(sums, _neighbour_sums(builder, products))


def _add_quads(builder: ir.IRBuilder, sums: ir.Value, left: ir.Value, right: ir.Value) -> ir.Value:
    """Each lane holds four bytes, unsigned on the left, and gets their products in two 16-bit sums that wrap around."""
    count, halves = 4 * left.type.count, _as_integers(builder, sums, 16)
    wide = ir.VectorType(INDEX, count // 2)
    unsigned, signed = (_as_integers(builder, quads, 8) for quads in (left, right))
    terms = []
    for order in (list(range(at, count, 2)) for at in (0, 1)):
        one, other = (shuffle(builder, each, each, order) for each in (unsigned, signed))
        terms.append(builder.mul(builder.zext(one, wide), builder.sext(other, wide)))
    products = builder.add(*terms)
    for test, bound in (("<", 2**15 - 1), (">", -(2**15))):  # as x86 does it, so that all this is one instruction
        limit = ir.Constant(wide, [bound] * wide.count)
        products = builder.select(builder.icmp_signed(test, products, limit), products, limit)
    return builder.bitcast(builder.add(halves, builder.trunc(products, halves.type)), sums.type)


@intrinsic
def store_packed(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Store floats as the nearest integers: as pairs in an int32 array, or as quads in a uint32 one."""

    def generate(context: Any, builder: ir.IRBuilder, _: Any, values: Any) -> None:
        signature = ir.FunctionType(values[2].type, [values[2].type])
        nearest = cgutils.get_or_insert_function(
            builder.module, signature, f"llvm.rint.v{vector.lanes}f{vector.dtype.bitwidth}"
        )
        convert, bits = (builder.fptosi, 16) if array.dtype.signed else (builder.fptoui, 8)
        integers = convert(builder.call(nearest, [values[2]]), ir.VectorType(ir.IntType(bits), vector.lanes))
        Memory(context, builder, array, values[0]).store(indices(context, builder, index, values[1]), integers)

    return types.none(array, index, vector), generate


@intrinsic
def load_pairs(_: Any, array: Any, index: Any) -> Any:
    """What `store_packed` stored of a vector as pairs, as floats again."""

    def generate(context: Any, builder: ir.IRBuilder, _: Any, values: Any) -> ir.Value:
        pairs = Memory(context, builder, array, values[0]).load(indices(context, builder, index, values[1]), LANES // 2)
        integers = builder.bitcast(pairs, ir.VectorType(ir.IntType(16), LANES))
        return builder.sitofp(integers, ir.VectorType(ir.FloatType(), LANES))

    return Vector(types.float32, LANES)(array, index), generate


def _shifted(builder: ir.IRBuilder, index: list[ir.Value], rows: int, columns: int) -> list[ir.Value]:
    return [builder.add(index[0], constant(rows)), builder.add(index[1], constant(columns))]


def _product_block(
    builder: ir.IRBuilder, arrays: list[Memory], corner: list, depth: ir.Value, shape: tuple, subtract: bool
) -> None:
    left, right, out = arrays
    vectors, lanes = shape
    add = {types.int32: _add_pairs, types.uint32: _add_quads}.get(left.dtype, _add_floats)

    def start_of(row: int, column: int) -> ir.Value:
        if add is _add_quads:
            return right.load(_shifted(builder, [depth, corner[1]], 0, column), lanes)
        if subtract:
            return out.load(_shifted(builder, corner, row, column), lanes)
        return ir.Constant(ir.VectorType(left.element, lanes), None)

    columns = range(0, vectors * lanes, lanes)
    cells = [(row, column) for row in range(BLOCK_ROWS) for column in columns]
    sums = {cell: cgutils.alloca_once_value(builder, start_of(*cell)) for cell in cells}
    with cgutils.for_range(builder, depth) as inner:
        operands = [right.load(_shifted(builder, [inner.index, corner[1]], 0, column), lanes) for column in columns]
        for row in range(BLOCK_ROWS):
            factor = left.broadcast(_shifted(builder, [corner[0], inner.index], row, 0), lanes)
            factor = builder.fneg(factor) if subtract else factor
            for column, operand in zip(columns, operands, strict=True):
                builder.store(add(builder, builder.load(sums[row, column]), factor, operand), sums[row, column])
    for cell in cells:
        result = builder.load(sums[cell])
        if add is _add_quads:
            sixteen = ir.Constant(result.type, [16] * lanes)
            result = builder.ashr(builder.add(result, builder.shl(result, sixteen)), sixteen)
        if add is not _add_floats:
            result = builder.sitofp(result, ir.VectorType(out.element, lanes))
        out.store(_shifted(builder, corner, *cell), result)


def _product(subtract: bool) -> Any:
    @intrinsic
    def product(_: Any, left: Any, right: Any, out: Any, extent: Any) -> Any:
        lanes = host_lanes(out.dtype)
        widest = _BLOCK_VECTORS if left.dtype == out.dtype else _BLOCK_VECTORS - 1  # pairs need a spare register

        def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
            arrays = [Memory(context, builder, *pair) for pair in zip(signature.args[:3], values, strict=False)]
            first_row, last_row, columns, depth = indices(context, builder, extent, values[3])
            n_vectors = builder.sdiv(builder.add(columns, constant(lanes - 1)), constant(lanes))
            done = cgutils.alloca_once_value(builder, constant(0))
            for vectors in range(widest, 0, -1):
                # A last block of one vector waits on latency, so 4 vectors are taken as 2 + 2, not 3 + 1.
                start = builder.load(done)
                blocks = builder.sdiv(builder.sub(n_vectors, start), constant(vectors))
                if vectors == _BLOCK_VECTORS:
                    lone = builder.icmp_signed("==", builder.srem(n_vectors, constant(vectors)), constant(1))
                    some = builder.icmp_signed(">", blocks, constant(0))
                    blocks = builder.sub(blocks, builder.zext(builder.and_(lone, some), blocks.type))
                stop = builder.add(start, builder.mul(blocks, constant(vectors)))
                with (
                    cgutils.for_range_slice(builder, start, stop, constant(vectors)) as (vector, _),
                    cgutils.for_range_slice(builder, first_row, last_row, constant(BLOCK_ROWS)) as (row, _),
                ):
                    corner = [row, builder.mul(vector, constant(lanes))]
                    _product_block(builder, arrays, corner, depth, (vectors, lanes), subtract)
                builder.store(stop, done)

        return types.none(left, right, out, extent), generate

    return product


# Both take (left, right, out, (first_row, last_row, columns, depth)), and set or lower
# out[first_row:last_row, :columns] by left[first_row:last_row, :depth] @ right[:depth, :columns].
# Rows are rounded up to BLOCK_ROWS and columns to whole vectors. `left` may be a transposed view.
# For `set_product`, both operands may be int32 arrays of 16-bit pairs along the depth; or uint32 arrays of
# quads of bytes, whose sums start from right[depth] and must end within 16 bits.
set_product = _product(subtract=False)
subtract_product = _product(subtract=True)


@intrinsic
def transpose_square(_: Any, source: Any, corner: Any, target: Any, target_corner: Any) -> Any:
    """Copy the STRIP x STRIP square at `corner` to `target_corner`, transposed."""

    def generate(context: Any, builder: ir.IRBuilder, _: Any, values: Any) -> None:
        reader, start = (Memory(context, builder, source, values[0]), indices(context, builder, corner, values[1]))
        writer = Memory(context, builder, target, values[2])
        end = indices(context, builder, target_corner, values[3])
        for column in (0, 4):
            # Rows r and r + 4 share a vector, so that every shuffle stays within 128 bits, where it is cheap.
            halves = [reader.load(_shifted(builder, start, row, column), 4) for row in range(STRIP)]
            rows = [shuffle(builder, halves[row], halves[row + 4], list(range(8))) for row in range(4)]
            for _pass in range(2):
                rows = [
                    shuffle(builder, rows[row], rows[row + 2], [lane + high for lane in (0, 8, 1, 9, 4, 12, 5, 13)])
                    for row in (0, 1)
                    for high in (0, 2)
                ]
            for row, vector in enumerate(rows):
                writer.store(_shifted(builder, end, column + row, 0), vector)

    return types.none(source, corner, target, target_corner), generate


def _compare_rows(
    builder: ir.IRBuilder, pixels: Memory, reference: list, candidate: list, height: int, sums: list
) -> None:
    """Add the squared differences of `height` pixels of one patch column, for every candidate."""
    lanes = sums[0].allocated_type.count
    wanted = [pixels.broadcast(_shifted(builder, reference, row, 0), lanes) for row in range(height)]
    for row in range(CANDIDATE_ROWS + height - 1):
        found = pixels.load(_shifted(builder, candidate, row, 0), lanes)
        for patch_row in range(height):
            if 0 <= row - patch_row < CANDIDATE_ROWS:
                difference = builder.fsub(found, wanted[patch_row], flags=FLAGS)
                running = sums[row - patch_row]
                builder.store(_add_floats(builder, builder.load(running), difference, difference), running)


def _compare_squares(builder: ir.IRBuilder, pixels: Memory, corners: list, side: Any, step: Any, sums: list) -> None:
    done = constant(0)
    for height in range(_SLIDE, 0, -1):
        stop = builder.sub(side, builder.srem(builder.sub(side, done), constant(height)))
        with (
            cgutils.for_range_slice(builder, done, stop, constant(height)) as (row, _),
            cgutils.for_range_slice(builder, builder.srem(row, step), side, step) as (column, _),
        ):
            at = [[builder.add(top, row), builder.add(left, column)] for top, left in corners]
            _compare_rows(builder, pixels, at[0], at[1], height, sums)
        done = stop


def _distances(lanes: int) -> Any:
    @intrinsic
    def distances(_: Any, plane: Any, reference: Any, first: Any, shape: Any, step: Any, out: Any, corner: Any) -> Any:
        def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
            pixels, writer = Memory(context, builder, plane, values[0]), Memory(context, builder, out, values[5])
            wanted, found, (side, depth, pitch), (column_step,), start = (
                indices(context, builder, signature.args[at], values[at]) for at in (1, 2, 3, 4, 6)
            )
            zero = ir.Constant(ir.VectorType(pixels.element, lanes), None)
            sums = [cgutils.alloca_once_value(builder, zero) for _ in range(CANDIDATE_ROWS)]
            with cgutils.for_range(builder, depth) as slab:
                corners = [(builder.add(top, builder.mul(slab.index, pitch)), left) for top, left in (wanted, found)]
                _compare_squares(builder, pixels, corners, side, column_step, sums)
            for row, running in enumerate(sums):
                writer.store(_shifted(builder, start, row, 0), builder.load(running))

        return types.none(plane, reference, first, shape, step, out, corner), generate

    return distances


# Both take (plane, reference, first, shape, step, out, corner), and write at out[corner] the squared distances from
# the patch at `reference` to CANDIDATE_ROWS rows of patches from `first` on: LANES to a row, or STRIP.
# `shape` is the patch's side, depth and pitch. Every `step`-th column is compared, shifting down the patch.
patch_distances = _distances(LANES)
square_distances = _distances(STRIP)
