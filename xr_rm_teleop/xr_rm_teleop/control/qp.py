"""Least squares under linear inequalities, on Placo's QP solver."""

import numpy as np

from xr_rm_teleop.control.geometry import Array
from xr_rm_teleop.control.placo_library import placo


def least_squares(matrix: Array, wanted: Array, gradients: Array, bounds: Array) -> Array | None:
    """The x that minimises |matrix x - wanted| with gradients x >= bounds. None if there is none."""
    problem = placo.Problem()
    unknown = problem.add_variable(matrix.shape[1])
    problem.add_constraint(_affine(matrix, -wanted) == 0.0).configure("soft", 1.0)
    problem.add_constraint(_affine(gradients, -bounds) >= 0.0)
    try:
        problem.solve()
    except RuntimeError:
        return None
    solution = np.array(unknown.value, ndmin=1)
    return solution if np.isfinite(solution).all() else None


def _affine(matrix: Array, offset: Array) -> "placo.Expression":
    expression = placo.Expression()
    expression.A, expression.b = matrix, offset
    return expression
