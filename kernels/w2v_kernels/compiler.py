"""From a kernel and its arguments to object code that needs nothing of Numba's to run."""

import inspect
import struct
from collections.abc import Callable
from typing import Any, cast

import numba
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher, cpu_target
from numba.extending import overload_method

from w2v_kernels.jit import BOUNDSCHECK, ENTRY, FAST_MATH, registrations, target_machine

_WORD, _POINTER = ir.IntType(64), cgutils.voidptr_t
# The start of NumPy's PyArrayObject: Python's header, data, dimensions, shape and strides.
_ARRAY_OBJECT = ir.LiteralStructType(
    [ir.ArrayType(ir.IntType(8), object.__basicsize__), _POINTER, ir.IntType(32), *[_POINTER] * 2]
)
# Numba's passes for closures, array expressions and `with`, none of which a kernel has.
_NEEDLESS = "inline_closure_likes", "nopython_rewrites", "inline_overloads", "with_lifting"


class _PlainLibrary(JITCodeLibrary):
    """LLVM's code of one function and its callees, neither optimised nor made ready to run.

    Numba would do both for every callee, and again in each caller, which takes half its time.
    """

    def _optimize_functions(self, module: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    @property
    def codegen(self) -> Any:
        return self

    def set_env(self, name: str, environment: Any) -> None:
        pass


class _PlainCompiler(Compiler):
    def define_pipelines(self) -> Any:
        self.state.library = _PlainLibrary(self.state.targetctx.codegen(), "kernel")
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [each for each in pipeline.passes if each[0].name() not in _NEEDLESS]
        return [pipeline]


class _Dispatcher(CPUDispatcher):
    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """Numba would compile a callee again for each constant that it gets. LLVM folds them."""
        return super().get_call_template(tuple(map(types.unliteral, arguments)), keywords)


_OPTIONS = {
    "nopython": True,
    "boundscheck": BOUNDSCHECK,
    "error_model": "numpy",
    "_nrt": False,  # no reference counting, so kernels cannot allocate: callers pass scratch
    "no_cfunc_wrapper": True,
    "no_cpython_wrapper": True,
}
INLINED = {"forceinline": True, "fastmath": set(FAST_MATH)}


def dispatcher(function: Callable[..., Any], **options: Any) -> Any:
    return _Dispatcher(function, targetoptions=_OPTIONS | options, pipeline_class=_PlainCompiler)


def type_of(function: Any) -> Any:
    cpu_target.typing_context.refresh()
    return cpu_target.typing_context.resolve_value_type(function)


def register_method(declared: Callable[..., Any]) -> None:
    def method_of(receiver: Any, *arguments: Any) -> Any:
        return getattr(receiver.instance_class, declared.__name__)

    cast(Any, method_of).__signature__ = inspect.signature(declared)
    options = _OPTIONS | INLINED | {"pipeline_class": _PlainCompiler}
    kind = types.BaseNamedTuple
    overload_method(kind, declared.__name__, jit_options=options, strict=False)(method_of)


@global_compiler_lock
def compile_entry(function: Any, arguments: tuple[Any, ...]) -> bytes:
    """Three lines, and then the object code of `bool entry(word *arguments, word *results)`.

    The lines are the `struct` formats of the arguments and of the results, and whether those make a
    tuple. Each number is a word of 64 bits, and so is each array, as the address of its object.
    `entry` returns whether the kernel raised an error.
    """
    while registrations:
        registrations.pop(0)()
    kinds = tuple(map(numba.typeof, arguments))
    function.compile(kinds)
    compiled = function.overloads[kinds]
    context, result_kind = compiled.target_context, compiled.signature.return_type

    library = _PlainLibrary(context.codegen(), ENTRY)
    module = library.create_ir_module(ENTRY)
    entry = ir.Function(module, ir.FunctionType(ir.IntType(8), [_POINTER] * 2), ENTRY)
    builder = ir.IRBuilder(entry.append_basic_block())
    inputs, outputs = (_Words(context, builder, words) for words in entry.args)
    callee = context.declare_function(module, compiled.fndesc)
    values = list(map(inputs.load, kinds))
    status, result = context.call_conv.call_function(builder, callee, result_kind, kinds, values)
    outputs.store(result_kind, result)
    builder.ret(builder.zext(status.is_error, ir.IntType(8)))
    library.add_ir_module(module)
    library.add_linking_library(compiled.library)
    library.finalize()

    shape = "tuple" if isinstance(result_kind, types.BaseTuple) else "single"
    lines = f"{inputs.format}\n{outputs.format}\n{shape}\n"
    return lines.encode() + _object_code(library._final_module)


class _Words:
    """Writes the code that loads or stores one word after another, and keeps their format."""

    def __init__(self, context: Any, builder: Any, start: Any) -> None:
        self._context, self._builder, self._start = context, builder, start
        self.format = "="

    def load(self, kind: Any) -> Any:
        context, builder = self._context, self._builder
        if isinstance(kind, types.BaseTuple):
            return context.make_tuple(builder, kind, [self.load(item) for item in kind])
        address, wide = self._next(kind)
        word = context.unpack_value(builder, wide, address, align=1)
        if isinstance(kind, types.Array):
            return self._array(kind, builder.inttoptr(word, _ARRAY_OBJECT.as_pointer()))
        if kind == types.none:
            return context.get_dummy_value()
        return context.cast(builder, word, wide, kind)

    def store(self, kind: Any, value: Any) -> None:
        if isinstance(kind, types.BaseTuple):
            for item in zip(kind, cgutils.unpack_tuple(self._builder, value), strict=True):
                self.store(*item)
        elif kind != types.none:
            address, wide = self._next(kind)
            word = self._context.cast(self._builder, value, kind, wide)
            self._context.pack_value(self._builder, wide, word, address, align=1)

    def _next(self, kind: Any) -> tuple[Any, Any]:
        """The address of the next word, and the wide type that holds this kind there."""
        offset = struct.calcsize(self.format)
        if isinstance(kind, types.Float):
            letters, wide = "d", types.float64
        elif isinstance(kind, types.Boolean):
            letters, wide = "?7x", kind
        elif isinstance(kind, types.Integer) and kind.signed:
            letters, wide = "q", types.int64
        else:
            letters, wide = "Q", types.uint64
        self.format += f" {letters}"
        pointer = self._context.get_data_type(wide).as_pointer()
        return cgutils.pointer_add(self._builder, self._start, offset, pointer), wide

    def _array(self, kind: Any, address: Any) -> Any:
        context, builder = self._context, self._builder
        _, data, _, *sizes = cgutils.unpack_tuple(builder, builder.load(address))
        pointer = ir.ArrayType(_WORD, kind.ndim).as_pointer()
        shape, strides = (builder.load(builder.bitcast(at, pointer)) for at in sizes)
        array, item = context.make_array(kind)(context, builder), context.get_data_type(kind.dtype)
        data = builder.bitcast(data, item.as_pointer())
        size = context.get_abi_sizeof(item)
        context.populate_array(
            array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None
        )
        return array._getvalue()


def _object_code(module: Any) -> bytes:
    for symbol in (*module.functions, *module.global_variables):
        # The address of a large global array must not be folded in, where the check would miss it.
        if not (symbol.is_declaration or symbol.name.startswith((ENTRY, "numba.dynamic"))):
            symbol.linkage = "internal"
    machine, tuning = target_machine(), binding.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization, tuning.slp_vectorization = True, False  # as in Numba
    passes = binding.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    for symbol in (*module.functions, *module.global_variables):
        if symbol.name.lstrip("_").startswith(("numba", "NRT", "Py")):
            raise TypeError(f"A kernel cannot use {symbol.name}, which needs Numba to run.")
    return bytes(machine.emit_object(module))
