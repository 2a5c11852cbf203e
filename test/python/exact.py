"""Linear algebra on fractions, for small dense matrices."""

from fractions import Fraction

import numpy as np


def rational(a):
    return np.frompyfunc(Fraction, 1, 1)(np.asarray(a, float))


def reduce_rows(rows, columns):
    """Gauss-Jordan elimination on the first columns. Returns the rows, the pivots' columns and their signed product."""
    rows, pivots, product = rows.copy(), [], Fraction(1)
    for j in range(columns):
        k = len(pivots)
        candidates = np.flatnonzero(rows[k:, j])
        if not len(candidates):
            continue
        if candidates[0]:
            rows[[k, k + candidates[0]]] = rows[[k + candidates[0], k]]
            product = -product
        product *= rows[k, j]
        used = np.flatnonzero(rows[k])
        rows[k, used] /= rows[k, j]
        for i in np.flatnonzero(rows[:, j]):
            if i != k:
                rows[i, used] -= rows[i, j] * rows[k, used]
        pivots.append(j)
    return rows, pivots, product


def rank(a):
    return len(reduce_rows(rational(a), a.shape[1])[1])


def null_space(a):
    rows, pivots, _ = reduce_rows(rational(a), len(a))
    basis = rational(np.identity(len(a)))
    basis[pivots] -= rows[: len(pivots)]
    return np.delete(basis, pivots, 1)


def invert(a):
    """The inverse and the determinant of a nonsingular matrix, as fractions."""
    rows, _, determinant = reduce_rows(rational(np.hstack([a, np.identity(len(a))])), len(a))
    return rows[:, len(a) :], determinant


def inertia(a):
    """By congruences. Where the diagonal is zero, adding one row and column to another makes a pivot."""
    a, signs = rational(a), []
    zero = len(a)
    while a.any():
        if not a.diagonal().any():
            i, j = np.argwhere(a)[0]
            a[i] += a[j]
            a[:, i] += a[:, j]
        k = np.flatnonzero(a.diagonal())[0]
        signs.append(a[k, k] > 0)
        used = np.flatnonzero(a[k])
        a[np.ix_(used, used)] -= np.outer(a[k, used], a[k, used] / a[k, k])
    return sum(signs), len(signs) - sum(signs), zero - len(signs)
