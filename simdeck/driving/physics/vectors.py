"""Arithmetic on vectors held as tuples, which kernels keep in registers."""

from simdeck.kernels import inlined

Vector = tuple[float, float, float]
Axes = tuple[Vector, Vector, Vector]

ZERO = (0.0, 0.0, 0.0)


@inlined
def plus(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inlined
def scaled(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inlined
def times(a: Vector, b: Vector) -> Vector:
    """The product of each component."""
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@inlined
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def to_local(axes: Axes, world: Vector) -> Vector:
    """A vector's components along these axes."""
    return dot(axes[0], world), dot(axes[1], world), dot(axes[2], world)


@inlined
def to_world(axes: Axes, local: Vector) -> Vector:
    """The vector that has these components along the axes."""
    return plus(plus(scaled(axes[0], local[0]), scaled(axes[1], local[1])), scaled(axes[2], local[2]))
