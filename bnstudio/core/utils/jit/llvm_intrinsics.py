"""The functions of `intrinsics` as LLVM instructions, for compiled kernels.

LLVM splits each vector operation to suit the width of the processor's registers.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from bnstudio.core.utils.jit.intrinsics import LANE_COUNT

type Emitter = Callable[..., Any]
"""A function from an IR builder and the IR values of the arguments to that of the result."""

_IR_VECTOR = ir.VectorType(ir.DoubleType(), LANE_COUNT)
_IR_INDEX = ir.IntType(32)
_FLOAT_ALIGNMENT_BYTES = 8  # A vector may start at any element of an array.
_FAST_MATH_FLAGS = ("contract", "reassoc", "nsz")


class _VectorType(numba.types.Type):  # type: ignore[misc]
    """The numba type of a vector."""

    def __init__(self) -> None:
        super().__init__("Vector")


def _create_vector_model(model_manager: Any, numba_type: Any) -> Any:
    """Return the data model that represents `_VectorType` as an LLVM vector."""
    return models.PrimitiveModel(model_manager, numba_type, _IR_VECTOR)


register_model(_VectorType)(_create_vector_model)
_VECTOR = _VectorType()


def _define_intrinsic(return_type: Any, emit: Emitter) -> Any:
    """Define a function for kernels. `emit` receives each array as a pointer to its data."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = cgutils.unpack_tuple(builder, arguments[0])
        for index, argument_type in enumerate(signature.args[0]):
            if isinstance(argument_type, numba.types.Array):
                array = context.make_array(argument_type)(context, builder, values[index])
                values[index] = array.data
        return emit(builder, *values)

    def infer_signature(_context: Any, *argument_types: Any) -> Any:
        packed_type = numba.types.StarArgTuple.from_types(argument_types)
        return return_type(packed_type), generate_code

    return intrinsic(infer_signature)


def _define_reduction(emit_pair: Emitter) -> Any:
    """Define a function that combines a vector's lanes in a balanced tree of `emit_pair`."""

    def emit(builder: Any, vector: Any) -> Any:
        terms = [builder.extract_element(vector, _IR_INDEX(lane)) for lane in range(LANE_COUNT)]
        while len(terms) > 1:
            first, second, *remaining_terms = terms
            terms = [*remaining_terms, emit_pair(builder, first, second)]
        return terms[0]

    return _define_intrinsic(numba.float64, emit)


def _define_operator(python_operator: Any, emit: Emitter) -> None:
    """Overload a binary operator for two vectors."""
    apply_operator = _define_intrinsic(_VECTOR, emit)

    def select_implementation(first: Any, second: Any) -> Any:
        if first == second == _VECTOR:
            return lambda first, second: apply_operator(first, second)
        return None

    overload(python_operator, strict=False)(select_implementation)


def _emit_pointer(builder: Any, data: Any, offset: Any) -> Any:
    """Emit the address of `data[offset]`, as a pointer to a vector."""
    element_pointer = builder.gep(data, [offset])
    return builder.bitcast(element_pointer, _IR_VECTOR.as_pointer())


def _emit_load(builder: Any, data: Any, offset: Any) -> Any:
    pointer = _emit_pointer(builder, data, offset)
    return builder.load(pointer, typ=_IR_VECTOR, align=_FLOAT_ALIGNMENT_BYTES)


def _emit_store(builder: Any, data: Any, offset: Any, vector: Any) -> Any:
    pointer = _emit_pointer(builder, data, offset)
    builder.store(vector, pointer, align=_FLOAT_ALIGNMENT_BYTES)
    return vector


def _emit_broadcast(builder: Any, value: Any) -> Any:
    """Insert `value` in lane 0, and copy that lane to all with a shuffle mask of zeros."""
    vector = builder.insert_element(_IR_VECTOR(None), value, _IR_INDEX(0))
    zero_mask = ir.VectorType(_IR_INDEX, LANE_COUNT)(None)
    return builder.shuffle_vector(vector, vector, zero_mask)


def _emit_maximum(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


def _emit_minimum(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", first, second), first, second)


def _emit_add(builder: Any, first: Any, second: Any) -> Any:
    return builder.fadd(first, second, flags=_FAST_MATH_FLAGS)


def _emit_multiply(builder: Any, first: Any, second: Any) -> Any:
    return builder.fmul(first, second, flags=_FAST_MATH_FLAGS)


def _emit_population_count(builder: Any, word: Any) -> Any:
    return builder.ctpop(word)


def _emit_trailing_zero_count(builder: Any, word: Any) -> Any:
    return builder.cttz(word, cgutils.false_bit)


count_set_bits = _define_intrinsic(numba.int64, _emit_population_count)
count_trailing_zeros = _define_intrinsic(numba.int64, _emit_trailing_zero_count)
load_vector = _define_intrinsic(_VECTOR, _emit_load)
store_vector = _define_intrinsic(_VECTOR, _emit_store)
broadcast = _define_intrinsic(_VECTOR, _emit_broadcast)
maximum = _define_intrinsic(_VECTOR, _emit_maximum)
minimum = _define_intrinsic(_VECTOR, _emit_minimum)
reduce_sum = _define_reduction(_emit_add)
reduce_max = _define_reduction(_emit_maximum)
reduce_min = _define_reduction(_emit_minimum)

_define_operator(operator.add, _emit_add)
_define_operator(operator.iadd, _emit_add)
_define_operator(operator.mul, _emit_multiply)
