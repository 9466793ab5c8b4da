"""Small symmetric matrices, one for each person. People are the last axis, so that each inner loop is vectorised."""

import math

import numpy as np

from longsurv.kernels import kernel
from longsurv.support.arrays import Floats


@kernel
def cholesky(matrices: Floats, least_pivot: float) -> Floats:
    """Returns lower triangular roots. A pivot under `least_pivot` is raised to it, as if the diagonal had been."""
    size, _, people = matrices.shape
    root = np.zeros(matrices.shape)
    for row in range(size):
        for column in range(row + 1):
            entry = matrices[row, column].copy()
            for earlier in range(column):
                for i in range(people):
                    entry[i] -= root[row, earlier, i] * root[column, earlier, i]
            if column < row:
                for i in range(people):
                    root[row, column, i] = entry[i] / root[column, column, i]
            else:
                for i in range(people):
                    root[row, row, i] = math.sqrt(max(entry[i], least_pivot))
    return root


@kernel
def solve_lower(root: Floats, right: Floats) -> Floats:
    """Returns root^-1 right."""
    solved = right.copy()
    for row in range(len(root)):
        inverse = 1 / root[row, row]
        for column in range(right.shape[1]):
            entry = solved[row, column]
            for earlier in range(row):
                for i in range(len(entry)):
                    entry[i] -= root[row, earlier, i] * solved[earlier, column, i]
            for i in range(len(entry)):
                entry[i] *= inverse[i]
    return solved


@kernel
def gram(matrices: Floats) -> Floats:
    """Returns each matrix's transpose times itself."""
    rows, size, people = matrices.shape
    product = np.zeros((size, size, people))
    for first in range(size):
        for second in range(first + 1):
            entry = product[first, second]
            for row in range(rows):
                for i in range(people):
                    entry[i] += matrices[row, first, i] * matrices[row, second, i]
            for i in range(people):
                product[second, first, i] = entry[i]
    return product
