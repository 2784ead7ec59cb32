"""Four floats that kernels treat as one number, so that a car's wheels share each machine instruction.

`+`, `-`, `*` and `/` work on each of the four, and a plain float stands for four equal ones. Every result
is rounded as a plain float's would be. numba does not find this form by itself.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core.cgutils import get_or_insert_function
from numba.extending import models, overload, register_model

Quad = Any

# Callers leave out an intrinsic's first parameter, which numba's annotations do not say.
intrinsic: Callable[[Any], Callable[..., Any]] = extending.intrinsic
_VECTOR = ir.VectorType(ir.DoubleType(), 4)
_POSITIONS = [ir.IntType(32)(position) for position in range(4)]


class QuadType(types.Type):
    """A quad, to numba."""


_QUAD = QuadType("quad")
register_model(QuadType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _packed(builder: Any, floats: Any) -> Any:
    vector = _VECTOR(ir.Undefined)
    for position, value in zip(_POSITIONS, floats, strict=True):
        vector = builder.insert_element(vector, value, position)
    return vector


def _on_quads(emit: Callable[..., Any], *given: Any) -> Any:
    """An intrinsic's signature and code, from `emit(builder, *vectors)`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(
            builder, *(each if each.type == _VECTOR else _packed(builder, [each] * 4) for each in values)
        )

    return _QUAD(*(each if each == _QUAD else types.float64 for each in given)), generate


@intrinsic
def quad(typing: Any, first: Any, second: Any, third: Any, fourth: Any) -> Any:
    """A quad of these floats."""
    return _QUAD(*[types.float64] * 4), lambda context, builder, signature, values: _packed(builder, values)


@intrinsic
def total(typing: Any, values: Quad) -> Any:
    """The sum of the four, from the first to the last."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        result = ir.DoubleType()(0.0)
        for position in _POSITIONS:
            result = builder.fadd(result, builder.extract_element(given[0], position))
        return result

    return types.float64(values), generate


@intrinsic
def if_less(typing: Any, left: Quad, right: Quad, then: Quad, otherwise: Quad) -> Any:
    """For each of the four, `then if left < right else otherwise`."""

    def emit(builder: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", left, right), then, otherwise)

    return _on_quads(emit, left, right, then, otherwise)


@intrinsic
def root(typing: Any, values: Quad) -> Any:
    """The square root of each."""

    def emit(builder: Any, vector: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        return builder.call(get_or_insert_function(builder.module, kind, "llvm.sqrt.v4f64"), [vector])

    return _on_quads(emit, values)


def _define(operation: Any, instruction: Any) -> None:
    on_quads = intrinsic(lambda typing, left, right: _on_quads(instruction, left, right))

    def implementation(left: Any, right: Any) -> Any:
        return (lambda left, right: on_quads(left, right)) if _QUAD in (left, right) else None

    overload(operation, strict=False, jit_options={"forceinline": True})(implementation)


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
