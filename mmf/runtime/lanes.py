"""A vector of float32 values for Numba code, which stays in registers.

Numba vectorises plain loops, but cannot hold a block of running sums in registers as a matrix product must.
`Lanes` adds, subtracts and multiplies, with a float32 on the right too. Nothing here checks bounds.
"""

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_TARGET = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES  # it keys Numba's cache too
_REGISTER = 16 if "+avx512f" in _TARGET else 8
_REGISTERS = 3  # three running sums of this size keep the multipliers busy
WIDTH = _REGISTER * _REGISTERS

_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), _REGISTER), ir.VectorType(ir.IntType(32), _REGISTER)
_ALL = ir.ArrayType(_FLOATS, _REGISTERS)
_FUSED = ("contract",)
_MANTISSA_BITS, _ROOT_HALF_BITS = 23, 0x3F3504F3
_ROUNDER = 1.5 * 2**_MANTISSA_BITS  # adding it leaves the nearest integer in a float's low bits
_EXP2_SERIES = (0.0095828, 0.0559064, 0.2402410, 0.6931242, 1.0)
_LOG_SERIES = (0.41203, 0.66655, 2.0)


class _LanesType(types.Type):
    pass


_LANES = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _ALL))


def _pointer(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), _ALL.as_pointer())


def _is_flat(array: Any) -> bool:
    return array.dtype == types.float32 and array.layout == "C"


@intrinsic
def load(_typing: Any, array: Any, index: Any) -> Any:
    """The values from `index` on, counting through a C-ordered array as if it were flat."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, array, *values), align=4)

    return (_LANES(array, types.intp), build) if _is_flat(array) else None


@intrinsic
def store(_typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _pointer(context, builder, array, *values[:2]), align=4)

    return (types.void(array, types.intp, _LANES), build) if _is_flat(array) else None


@intrinsic
def spread(_typing: Any, number: Any) -> Any:
    """One number in every lane."""
    return _LANES(types.float32), _on_vectors(lambda builder, value: value)


@intrinsic
def larger(_typing: Any, left: Any, right: Any) -> Any:
    return _LANES(_LANES, _LANES), _on_vectors(_larger)


@intrinsic
def exp(_typing: Any, lanes: Any) -> Any:
    """For x ≤ 0, within 1e-5."""

    def build(builder: Any, x: Any) -> Any:
        octaves = builder.fmul(_larger(builder, x, _FLOATS(-80.0)), _FLOATS(1 / math.log(2)), flags=_FUSED)
        rounded = builder.fadd(octaves, _FLOATS(_ROUNDER))
        rest = builder.fsub(octaves, builder.fsub(rounded, _FLOATS(_ROUNDER)))
        exponent = builder.shl(builder.bitcast(rounded, _INTEGERS), _INTEGERS(_MANTISSA_BITS))
        mantissa = builder.bitcast(_polynomial(builder, _EXP2_SERIES, rest), _INTEGERS)
        return builder.bitcast(builder.add(mantissa, exponent), _FLOATS)

    return _LANES(_LANES), _on_vectors(build)


@intrinsic
def log(_typing: Any, lanes: Any) -> Any:
    """For x > 0, within 1e-5."""

    def build(builder: Any, x: Any) -> Any:
        bits, shift = builder.bitcast(x, _INTEGERS), _INTEGERS(_MANTISSA_BITS)
        octaves = builder.ashr(builder.sub(bits, _INTEGERS(_ROOT_HALF_BITS)), shift)
        mantissa = builder.bitcast(builder.sub(bits, builder.shl(octaves, shift)), _FLOATS)  # from 1/√2 to √2
        z = builder.fdiv(builder.fsub(mantissa, _FLOATS(1.0)), builder.fadd(mantissa, _FLOATS(1.0)))
        whole = builder.fmul(builder.sitofp(octaves, _FLOATS), _FLOATS(math.log(2)))
        return _multiply_add(builder, z, _polynomial(builder, _LOG_SERIES, builder.fmul(z, z)), whole)

    return _LANES(_LANES), _on_vectors(build)


def _on_vectors(operation: Callable[..., Any]) -> Callable[..., Any]:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        results = (
            operation(builder, *(_part(builder, value, index) for value in values)) for index in range(_REGISTERS)
        )
        return cgutils.pack_array(builder, list(results))

    return build


def _part(builder: Any, value: Any, index: int) -> Any:
    if value.type == _ALL:
        return builder.extract_value(value, index)
    first = builder.insert_element(_FLOATS(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGERS(0))


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _multiply_add(builder: Any, left: Any, right: Any, term: Any) -> Any:
    return builder.fadd(builder.fmul(left, right, flags=_FUSED), term, flags=_FUSED)


def _polynomial(builder: Any, coefficients: tuple[float, ...], x: Any) -> Any:
    return reduce(lambda value, term: _multiply_add(builder, value, x, term), map(_FLOATS, coefficients))


def _define(symbol: Any, instruction: str) -> None:
    def result(left: Any, right: Any) -> Any:
        return _LANES if left == _LANES and right in (_LANES, types.float32) else None

    type_callable(symbol)(lambda context: result)
    build = _on_vectors(lambda builder, left, right: getattr(builder, instruction)(left, right, flags=_FUSED))
    for right in (_LANES, types.float32):
        lower_builtin(symbol, _LANES, right)(build)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
