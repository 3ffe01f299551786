"""Values that live in the CPU's vector registers, for loops that Numba would not vectorise well.

A `Lanes` value is `LANES` float32 numbers, or a tile of several such vectors. It has `+ - * /`,
which broadcast a scalar or a single vector as NumPy does, and LLVM fuses `a + b * c` into one
instruction. All is written in LLVM's portable vectors, so it runs on any CPU.

Matrices are C-contiguous float32, with rows padded to a multiple of `LANES`. Where a function takes
`rows`, one index means one vector and a tuple of indices means a tile. Bounds are checked only
under NUMBA_BOUNDSCHECK=1.
"""

import functools
import inspect
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir

from w2v_kernels.jit import (
    BOUNDSCHECK,
    CPU_FEATURES,
    FAST_MATH,
    Deferred,
    LazyModule,
    inlined,
    registrations,
)

# A kernel that is cached runs without Numba.
types, cgutils = LazyModule("numba.core.types"), LazyModule("numba.core.cgutils")
_extending, _templates = LazyModule("numba.extending"), LazyModule("numba.core.typing.templates")

LANES = 16 if "+avx512f" in CPU_FEATURES else 8  # NEON has twice the registers, so 8 too
PACKED = 2 if LANES == 16 and "+avx512bf16" in CPU_FEATURES else 1  # see packing.py
I32 = ir.IntType(32)
VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(I32, LANES)


def Lanes(vectors: int = 1) -> Any:
    """Numba's type for a tile of so many vectors."""
    return _lanes_class()(vectors)


@functools.cache
def _lanes_class() -> Any:
    class LanesType(types.Type):  # type: ignore[name-defined]
        def __init__(self, vectors: int) -> None:
            self.vectors = vectors
            super().__init__(name=f"Lanes({vectors}x{LANES})")

    @_extending.register_model(LanesType)
    class LanesModel(_extending.models.PrimitiveModel):  # type: ignore[name-defined]
        def __init__(self, manager: Any, lanes: LanesType) -> None:
            super().__init__(manager, lanes, ir.ArrayType(VECTOR, lanes.vectors))

    return LanesType


class Code:
    """The instruction stream of one call, with its arguments as lists of LLVM vectors."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder = context, builder
        self.types, self.values = signature.args, values
        self.width = getattr(signature.return_type, "vectors", 1)

    def vectors(self, argument: int) -> list[Any]:
        kind, value = self.types[argument], self.values[argument]
        if not isinstance(kind, _lanes_class()):
            return [self.splat(self.context.cast(self.builder, value, kind, types.float32))]
        return [self.builder.extract_value(value, k) for k in range(kind.vectors)]

    def broadcast(self) -> list[tuple[Any, ...]]:
        """The arguments' vectors side by side, single ones repeated to the width of the result."""
        operands = [self.vectors(argument) for argument in range(len(self.values))]
        return list(zip(*(each * (self.width // len(each)) for each in operands), strict=True))

    def columns(self) -> Any:
        """Of the matrix in the first argument. A vector counts as one row."""
        matrix = self.types[0]
        if isinstance(matrix.dtype, types.Record):
            return self.context.get_constant(types.intp, matrix.dtype.size // 4)
        array = self.context.make_array(matrix)(self.context, self.builder, self.values[0])
        return self.builder.extract_value(array.shape, matrix.ndim - 1)

    def addresses(self, pointee: Any = VECTOR) -> list[Any]:
        """Of `matrix[row, column]` for each row, from arguments (matrix, rows, column)."""
        builder, (matrix, rows, column) = self.builder, self.types[:3]
        array = self.context.make_array(matrix)(self.context, builder, self.values[0])
        if isinstance(rows, types.UniTuple):
            indices, rows = cgutils.unpack_tuple(builder, self.values[1]), rows.dtype
        else:
            indices = [self.values[1]]
        data, stride = array.data, self.columns()
        if isinstance(matrix.dtype, types.Record):
            data = builder.bitcast(data, ir.FloatType().as_pointer())
        offset = self.context.cast(builder, self.values[2], column, types.intp)
        starts = [self.context.cast(builder, index, rows, types.intp) for index in indices]
        starts = [builder.mul(start, stride) for start in starts]
        if BOUNDSCHECK and pointee != ir.IntType(8):  # a prefetch may point anywhere
            size = builder.mul(builder.extract_value(array.shape, 0), stride)
            for start in starts:  # of the first lane only: some tables have spare floats at the end
                cgutils.do_boundscheck(self.context, builder, builder.add(start, offset), size)
        firsts = [builder.gep(builder.gep(data, [start]), [offset]) for start in starts]
        return [builder.bitcast(first, pointee.as_pointer()) for first in firsts]

    def load(self, address: Any, kind: Any = VECTOR) -> Any:
        return self.builder.load(address, align=4, typ=kind)

    def add(self, left: Any, right: Any) -> Any:
        return self.builder.fadd(left, right, flags=FAST_MATH)

    def multiply(self, left: Any, right: Any) -> Any:
        return self.builder.fmul(left, right, flags=FAST_MATH)

    def shuffle(self, left: Any, right: Any, lanes: list[int]) -> Any:
        return self.builder.shuffle_vector(left, right, ir.Constant(_INTEGERS, lanes))

    def splat(self, scalar: Any) -> Any:
        first = self.builder.insert_element(ir.Constant(VECTOR, None), scalar, I32(0))
        return self.shuffle(first, first, [0] * LANES)

    def call(self, name: str, result: Any, *arguments: Any) -> Any:
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, kind, name)
        return self.builder.call(function, arguments)


def _lowering(generate: Callable[[Code], Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = generate(Code(context, builder, signature, values))
        return cgutils.pack_array(builder, result) if isinstance(result, list) else result

    return lower


def instruction(result: Callable[..., Any]) -> Callable[[Callable[[Code], Any]], Any]:
    """Make a kernel function of a code generator. `result` maps argument types to its type."""

    def define(generate: Callable[[Code], Any]) -> Any:
        @functools.wraps(generate)
        def typer(context: Any, *arguments: Any) -> Any:
            return result(*arguments)(*arguments), _lowering(generate)

        context = inspect.Parameter("context", inspect.Parameter.POSITIONAL_OR_KEYWORD)
        parameters = [context, *inspect.signature(result).parameters.values()]
        typer.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        return Deferred(lambda: _extending.intrinsic(typer))

    return define


def count_of(rows: Any) -> int:
    return len(rows) if isinstance(rows, types.UniTuple) else 1


def widest(*operands: Any) -> Any:
    return Lanes(max(getattr(operand, "vectors", 1) for operand in operands))


def _define_operator(name: str, *functions: Any) -> None:
    lanes = _lanes_class()

    class Typing(_templates.AbstractTemplate):  # type: ignore[name-defined]
        def generic(self, operands: Any, keywords: Any) -> Any:
            involved = any(isinstance(operand, lanes) for operand in operands)
            return widest(*operands)(*operands) if involved else None

    def generate(code: Code) -> list[Any]:
        return [getattr(code.builder, name)(*pair, flags=FAST_MATH) for pair in code.broadcast()]

    for function in functions:
        _templates.infer_global(function)(type(name, (Typing,), {}))
        for operands in (lanes, lanes), (lanes, types.Number), (types.Number, lanes):
            _extending.lower_builtin(function, *operands)(_lowering(generate))


def _define_operators() -> None:
    _define_operator("fadd", operator.add, operator.iadd)
    _define_operator("fsub", operator.sub, operator.isub)
    _define_operator("fmul", operator.mul, operator.imul)
    _define_operator("fdiv", operator.truediv, operator.itruediv)


registrations.append(_define_operators)


@instruction(lambda rows: Lanes(count_of(rows)))
def zeros(code: Code) -> list[Any]:
    """zeros(rows): a zero vector for each row; `zeros(1)` is a single one."""
    return [ir.Constant(VECTOR, [0.0] * LANES)] * code.width


@instruction(lambda: Lanes())
def lane_numbers(code: Code) -> list[Any]:
    """lane_numbers(): 0, 1, 2 and so on."""
    return [ir.Constant(VECTOR, [float(k) for k in range(LANES)])]


@instruction(lambda matrix: types.intp)
def width(code: Code) -> Any:
    """width(matrix): its columns, which are a constant if it is `fixed`."""
    return code.columns()


@instruction(lambda matrix, rows, column: Lanes(count_of(rows)))
def load(code: Code) -> list[Any]:
    """load(matrix, rows, column): `matrix[rows, column : column + LANES]`."""
    return [code.load(address) for address in code.addresses()]


@instruction(lambda matrix, rows, column, value: types.void)
def store(code: Code) -> None:
    """store(matrix, rows, column, value): the reverse of `load`."""
    for address, vector in zip(code.addresses(), code.vectors(3), strict=True):
        code.builder.store(vector, address, align=4)


@instruction(lambda matrix, rows, column, value: types.void)
def add_to(code: Code) -> None:
    """add_to(matrix, rows, column, value): row by row, so a row named twice gets both updates."""
    for address, vector in zip(code.addresses(), code.vectors(3), strict=True):
        code.builder.store(code.add(code.load(address), vector), address, align=4)


@instruction(lambda matrix, rows, column, like: Lanes(count_of(rows) * count_of(like)))
def spread(code: Code) -> list[Any]:
    """spread(matrix, rows, column, like): `matrix[rows, column : column + len(like)]`, row by row,
    with each number filling a vector.
    """
    starts, columns = code.addresses(ir.FloatType()), range(count_of(code.types[3]))
    addresses = [code.builder.gep(start, [I32(k)]) for start in starts for k in columns]
    return [code.splat(code.load(address, ir.FloatType())) for address in addresses]


@instruction(lambda table, row, column, rows: types.UniTuple(types.int32, rows.count))
def take(code: Code) -> list[Any]:
    """take(table, row, column, rows): as many int32s as `rows` has, as a tuple."""
    (first,) = code.addresses(I32)
    return [code.load(code.builder.gep(first, [I32(k)]), I32) for k in range(code.types[3].count)]


@instruction(lambda matrix, rows, column: types.void)
def prefetch(code: Code) -> None:
    """prefetch(matrix, rows, column): start fetching that cache line, to write to it.

    A plain vector is a table that all threads read, so its line is not taken from their caches.
    """
    matrix = code.types[0]
    writes = matrix.ndim > 1 or isinstance(matrix.dtype, types.Record)
    for address in code.addresses(ir.IntType(8)):
        code.call("llvm.prefetch.p0", ir.VoidType(), address, I32(int(writes)), I32(3), I32(1))


@instruction(lambda start, tile: Lanes())
def add_up(code: Code) -> list[Any]:
    """add_up(start, tile): `start` plus each of the tile's vectors."""
    return [functools.reduce(code.add, code.vectors(1), *code.vectors(0))]


@instruction(lambda matrix, rows, column, factors, gains, vector: Lanes())
def exchange(code: Code) -> list[Any]:
    """exchange(matrix, rows, column, factors, gains, vector): two updates from one load of a row.

    result = Σ factors[k] * matrix[rows[k]]      then matrix[rows[k]] += gains[k] * vector
    """
    (vector,), terms = code.vectors(5), []
    for address, factor, gain in zip(code.addresses(), *map(code.vectors, (3, 4)), strict=True):
        row = code.load(address)
        terms.append(code.multiply(factor, row))
        code.builder.store(code.add(row, code.multiply(gain, vector)), address, align=4)
    return [functools.reduce(code.add, terms)]


@instruction(lambda square: square)
def transposed(code: Code) -> list[Any]:
    """transposed(square): for a tile of `LANES` vectors, lane j of vector k is lane k of j."""
    # Each round swaps one bit of j and k. Only those above 2 cross groups of four lanes, which
    # is slow in AVX2.
    vectors = code.vectors(0)
    for bit in (1 << power for power in range(LANES.bit_length() - 1)):
        low = [LANES + j - bit if j & bit else j for j in range(LANES)]
        high = [lane + bit for lane in low]
        vectors = [
            code.shuffle(vectors[k & ~bit], vectors[k | bit], high if k & bit else low)
            for k in range(LANES)
        ]
    return vectors


@instruction(lambda tile: Lanes())
def totals(code: Code) -> list[Any]:
    """totals(tile): lane k is the sum of vector k's lanes. Lanes past the tile hold repeats."""
    # Each round adds two shuffles of a pair of vectors, and so halves their number. The first two
    # rounds stay within groups of four lanes, where shuffles are cheapest.
    groups = range(0, LANES, 4)
    rounds = [
        ([g + k for g in groups for k in (0, LANES, 1, LANES + 1)], 2),
        ([g + k for g in groups for k in (0, 1, LANES, LANES + 1)], 2),
    ] + [([2 * g + k for g in groups for k in range(4)], 4)] * (LANES // 8)
    vectors = code.vectors(0)
    for low, distance in rounds:
        high = [lane + distance for lane in low]
        pairs = zip(vectors[::2], [*vectors[1::2], vectors[-1]], strict=False)
        vectors = [code.add(code.shuffle(*pair, low), code.shuffle(*pair, high)) for pair in pairs]
    return vectors


@instruction(lambda vector: types.float32)
def total(code: Code) -> Any:
    """total(vector): the sum of its lanes."""
    (vector,), half = code.vectors(0), LANES // 2
    while half:
        vector = code.add(vector, code.shuffle(vector, vector, [k ^ half for k in range(LANES)]))
        half //= 2
    return code.builder.extract_element(vector, I32(0))


@instruction(lambda a, b, if_less, otherwise: widest(a, b, if_less, otherwise))
def where_less(code: Code) -> list[Any]:
    """where_less(a, b, if_less, otherwise): a choice for each lane, by `a < b`."""
    compare, select = code.builder.fcmp_ordered, code.builder.select
    return [select(compare("<", a, b), yes, no) for a, b, yes, no in code.broadcast()]


@instruction(lambda value: value)
def absolute(code: Code) -> list[Any]:
    return [code.call(f"llvm.fabs.v{LANES}f32", VECTOR, vector) for vector in code.vectors(0)]


@inlined
def logistic(z: Any) -> tuple[Any, Any]:
    """σ(-z) and log(1 + exp(-z)) for each lane, to about 1e-5, whatever the size of z."""
    # No table is needed: exp(-|z|) is the 16th power of a polynomial. Both are least-squares fits.
    t = where_less(absolute(z), 16.0, absolute(z), 16.0)
    e = 1.0 + t * (-0.062499801 + t * (0.001952623 + t * (-4.033157e-05 + t * 5.43219e-07)))
    e *= e
    e *= e
    e *= e
    e *= e
    log_one_plus_e = e * (
        0.999397 + e * (-0.491216 + e * (0.2879318 + e * (-0.1347412 + e * 0.03179518)))
    )
    return where_less(z, 0.0, 1.0, e) / (1.0 + e), log_one_plus_e - where_less(z, 0.0, z, 0.0)
