"""Vector instructions for kernels: the `Tile`, a run of columns of one row, held in registers.

A tile has two halves of `half` lanes each. The first starts at the tile's first column and the second ends at
its last, so they may overlap, and one compiled kernel serves every width from `half` to `2 * half` with
no scalar tail. The vectors are plain LLVM ones: LLVM splits them into SSE, AVX or NEON registers.

Arithmetic on tiles is lane by lane, and a scalar stands for a tile that is filled with it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, reduce

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.datamodel import DataModelManager
from numba.core.types import Array, Type
from numba.core.typing import Context, Signature
from numba.extending import intrinsic, models, register_model

from hoplens.runtime.buffers import CACHE_LINE

Values = Sequence[ir.Value]
Intrinsic = tuple[Signature, Callable[..., ir.Value | None]]  # its types, and what emits its code

_I32, _I64 = ir.IntType(32), ir.IntType(64)


@cache
def _register_bytes() -> int:
    """The bytes of vector registers that a kernel may fill with running sums."""
    if binding.get_process_triple().startswith(("aarch64", "arm64")):
        return 512
    if config.CPU_NAME is not None:
        return 256
    features = binding.get_host_cpu_features()
    # AVX has 16 registers of 32 bytes, and a kernel needs two for other things.
    return 512 if features.get("avx512vl") else 448 if features.get("avx") else 256


@cache
def tiling(width: int, itemsize: int, sums: int = 1) -> tuple[int, int]:
    """Cover a row with tiles, for a kernel that keeps `sums` tiles: returns `half` and the tile's width."""
    halves = [h for h in (1, 2, 4, 8, 16, 24, 32, 56, 64) if 2 * h * itemsize * sums <= _register_bytes()]
    passes = -(-width // (2 * halves[-1]))
    span = -(-width // passes)
    if passes > 1:  # start each tile on a whole register
        step = 32 // itemsize
        span = min(-(-span // step) * step, 2 * halves[-1])
    return next(h for h in halves if 2 * h >= span and (h > 1 or span == 1)), span


class Tile(Type):
    """The Numba type of a tile."""

    def __init__(self, dtype: Type, half: int) -> None:
        self.dtype, self.half = dtype, half
        self.lanes = half & -half  # LLVM handles only powers of two well, so a half of 56 is 7 vectors of 8
        self.vectors = 2 * half // self.lanes
        super().__init__(f"Tile({dtype}, {half})")


@register_model(Tile)
class _TileModel(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, tile: Tile) -> None:
        vector = ir.VectorType(manager.lookup(tile.dtype).get_value_type(), tile.lanes)
        super().__init__(manager, tile, ir.LiteralStructType([vector] * tile.vectors))


def _vectors(context: BaseContext, builder: ir.IRBuilder, tile: Tile, kind: Type, value: ir.Value) -> list[ir.Value]:
    """The vectors of a tile, or of a scalar spread over one."""
    if isinstance(kind, Tile):
        return [builder.extract_value(value, i) for i in range(tile.vectors)]
    blank = ir.Constant(context.get_value_type(tile).elements[0], None)
    first = builder.insert_element(blank, context.cast(builder, value, kind, tile.dtype), _I32(0))
    spread = builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(_I32, tile.lanes), None))
    return [spread] * tile.vectors


def _by_lane(emit: Callable[..., ir.Value], *kinds: Type) -> Intrinsic:
    """The signature and code of an operation that `emit(builder, *vectors)` does on each vector."""
    tile = next(kind for kind in kinds if isinstance(kind, Tile))

    def codegen(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values) -> ir.Value:
        operands = [_vectors(context, builder, tile, *pair) for pair in zip(kinds, args, strict=True)]
        return cgutils.make_anonymous_struct(builder, [emit(builder, *v) for v in zip(*operands, strict=True)])

    return tile(*kinds), codegen


def _binary(emit: Callable[..., ir.Value]) -> Callable[..., Tile]:
    @intrinsic
    def operation(typing: Context, a: Type, b: Type) -> Intrinsic:
        return _by_lane(emit, a, b)

    return operation


add = _binary(lambda builder, a, b: builder.fadd(a, b))
subtract = _binary(lambda builder, a, b: builder.fsub(a, b))
multiply = _binary(lambda builder, a, b: builder.fmul(a, b))
divide = _binary(lambda builder, a, b: builder.fdiv(a, b))
# The larger of a and b, and a where b is NaN.
larger = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", b, a), b, a))


def _llvm_function(name: str) -> Callable[..., ir.Value]:
    def emit(builder: ir.IRBuilder, *vectors: ir.Value) -> ir.Value:
        kind = vectors[0].type
        full_name = f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}"
        signature = ir.FunctionType(kind, [kind] * len(vectors))
        return builder.call(cgutils.get_or_insert_function(builder.module, signature, full_name), vectors)

    return emit


@intrinsic
def add_product(typing: Context, total: Type, a: Type, b: Type) -> Intrinsic:
    """total + a * b, in one instruction where the processor has it."""
    return _by_lane(lambda builder, total, a, b: _llvm_function("fmuladd")(builder, a, b, total), total, a, b)


@intrinsic
def absolute(typing: Context, tile: Tile) -> Intrinsic:
    return _by_lane(_llvm_function("fabs"), tile)


@intrinsic
def square_root(typing: Context, tile: Tile) -> Intrinsic:
    return _by_lane(_llvm_function("sqrt"), tile)


@intrinsic
def if_known(typing: Context, test: Type, then: Type, otherwise: Type) -> Intrinsic:
    """`otherwise` in the lanes where `test` is NaN, and `then` in the rest."""
    return _by_lane(lambda b, t, x, y: b.select(b.fcmp_ordered("ord", t, t), x, y), test, then, otherwise)


@intrinsic
def if_above(typing: Context, test: Type, bound: Type, then: Type, otherwise: Type) -> Intrinsic:
    """`then` in the lanes where test > bound, and `otherwise` in the rest."""
    return _by_lane(lambda b, t, low, x, y: b.select(b.fcmp_ordered(">", t, low), x, y), test, bound, then, otherwise)


@intrinsic
def if_equal(typing: Context, a: Type, b: Type, then: Type, otherwise: Type) -> Intrinsic:
    """`then` in the lanes where a == b, and `otherwise` in the rest."""
    return _by_lane(
        lambda builder, a, b, x, y: builder.select(builder.fcmp_ordered("==", a, b), x, y), a, b, then, otherwise
    )


@intrinsic
def all_finite(typing: Context, tile: Tile) -> Intrinsic:
    """Whether no lane is NaN or infinite."""

    def codegen(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values) -> ir.Value:
        zeros = [builder.fsub(v, v) for v in _vectors(context, builder, tile, tile, args[0])]
        pairs = [builder.fcmp_unordered("uno", a, b) for a, b in zip(zeros[::2], zeros[1::2], strict=True)]
        bits = builder.bitcast(reduce(builder.or_, pairs), ir.IntType(tile.lanes))
        return builder.icmp_unsigned("==", bits, bits.type(0))

    return types.boolean(tile), codegen


@intrinsic(prefer_literal=True)
def filled(typing: Context, matrix: Array, half: types.IntegerLiteral, value: Type) -> Intrinsic:
    """A tile of the matrix's type, with `value` in each lane. `half` is a constant."""
    tile = Tile(matrix.dtype, half.literal_value)

    def codegen(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values) -> ir.Value:
        return cgutils.make_anonymous_struct(builder, _vectors(context, builder, tile, value, args[2]))

    return tile(matrix, half, value), codegen


def _cell(
    context: BaseContext, builder: ir.IRBuilder, kind: Array, matrix: ir.Value, row: ir.Value, column: ir.Value
) -> ir.Value:
    array = context.make_array(kind)(context, builder, matrix)
    if kind.ndim == 1:
        return builder.gep(array.data, [row])
    first = builder.bitcast(builder.gep(array.data, [column]), cgutils.voidptr_t)
    stride = builder.extract_value(array.strides, 0)
    return builder.bitcast(builder.gep(first, [builder.mul(row, stride)]), array.data.type)


def _places(context: BaseContext, builder: ir.IRBuilder, kind: Array, args: Values, tile: Tile) -> list[ir.Value]:
    """Where the vectors of matrix[row, column : column + span] lie."""
    matrix, row, column, span = args
    starts = column, builder.add(column, builder.sub(span, _I64(tile.half)))
    pointer = context.get_value_type(tile).elements[0].as_pointer()
    return [
        builder.bitcast(builder.gep(_cell(context, builder, kind, matrix, row, start), [_I64(step)]), pointer)
        for start in starts
        for step in range(0, tile.half, tile.lanes)
    ]


@intrinsic
def load(typing: Context, matrix: Array, row: Type, column: Type, span: Type, like: Tile) -> Intrinsic:
    """matrix[row, column : column + span], as a tile with the lanes of `like`."""
    tile = Tile(matrix.dtype, like.half)

    def codegen(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values) -> ir.Value:
        places = _places(context, builder, matrix, args[:4], tile)
        vectors = [builder.load(place, align=matrix.dtype.bitwidth // 8) for place in places]
        return cgutils.make_anonymous_struct(builder, vectors)

    return tile(matrix, types.intp, types.intp, types.intp, like), codegen


@intrinsic
def store(typing: Context, matrix: Array, row: Type, column: Type, span: Type, tile: Tile) -> Intrinsic:
    """matrix[row, column : column + span] = tile."""

    def codegen(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values) -> None:
        for i, place in enumerate(_places(context, builder, matrix, args[:4], tile)):
            builder.store(builder.extract_value(args[4], i), place, align=matrix.dtype.bitwidth // 8)

    return types.none(matrix, types.intp, types.intp, types.intp, tile), codegen


@intrinsic
def widen(typing: Context, tile: Tile) -> Intrinsic:
    """The tile in float64."""
    wide = Tile(types.float64, tile.half)

    def codegen(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values) -> ir.Value:
        if tile == wide:
            return args[0]
        vector = context.get_value_type(wide).elements[0]
        narrow = _vectors(context, builder, tile, tile, args[0])
        return cgutils.make_anonymous_struct(builder, [builder.fpext(v, vector) for v in narrow])

    return wide(tile), codegen


def _emit_prefetch(builder: ir.IRBuilder, address: ir.Value) -> None:
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _I32, _I32, _I32])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), _I32(0), _I32(3), _I32(1)])


@intrinsic
def prefetch(typing: Context, matrix: Array, row: Type, column: Type, span: Type, like: Tile) -> Intrinsic:
    """Start to bring into cache every line that the same `load` would read."""
    per_line = CACHE_LINE * 8 // matrix.dtype.bitwidth

    def codegen(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values) -> None:
        first = _cell(context, builder, matrix, *args[:3])
        last = builder.sub(args[3], _I64(1))
        for offset in range(0, 2 * like.half, per_line):
            within = builder.select(builder.icmp_signed("<", last, _I64(offset)), last, _I64(offset))
            _emit_prefetch(builder, builder.gep(first, [_I64(offset) if offset < like.half else within]))
        if like.half > 1:
            _emit_prefetch(builder, builder.gep(first, [last]))

    return types.none(matrix, types.intp, types.intp, types.intp, like), codegen


@intrinsic
def prefetch_item(typing: Context, vector: Array, index: Type) -> Intrinsic:
    """Start to bring vector[index] into cache."""

    def codegen(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values) -> None:
        _emit_prefetch(builder, _cell(context, builder, vector, args[0], args[1], _I64(0)))

    return types.none(vector, types.intp), codegen


@intrinsic
def prefetch_cell(typing: Context, matrix: Array, row: Type, column: Type) -> Intrinsic:
    """Start to bring matrix[row, column] into cache."""

    def codegen(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values) -> None:
        _emit_prefetch(builder, _cell(context, builder, matrix, *args))

    return types.none(matrix, types.intp, types.intp), codegen


@intrinsic
def following(typing: Context, index: Type) -> Intrinsic:
    """index + 1, hidden from the optimiser. It would unroll a row's loop, which slows short rows."""

    def codegen(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values) -> ir.Value:
        return builder.asm(ir.FunctionType(_I64, [_I64]), "", "=r,0", [builder.add(args[0], _I64(1))], False)

    return types.intp(types.intp), codegen


@intrinsic
def at(typing: Context, vector: Array, index: Type) -> Intrinsic:
    """vector[index], without the test for a negative index."""

    def codegen(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values) -> ir.Value:
        return builder.load(_cell(context, builder, vector, args[0], args[1], _I64(0)))

    return vector.dtype(vector, types.intp), codegen
