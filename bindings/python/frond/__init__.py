"""A sparse direct solver for SciPy and CuPy matrices, on CPU threads and NVIDIA GPUs."""

import importlib
import math
import operator
import threading
import warnings
from collections.abc import Callable, Iterable
from typing import Any, Literal, NoReturn, get_args

import numpy as np
from numpy.typing import DTypeLike

from . import _core
from ._arrays import (
    Array,
    MatrixArrays,
    SparseMatrix,
    arrays_of,
    check_matrix,
    in_stream_order,
    is_converted,
    module_of,
    scalar_type,
)
from ._errors import InaccurateError, NotPositiveDefiniteError, SingularError
from ._ranks import Communicator, on_each_rank, together

__all__ = ["Factorization", "InaccurateError", "NotPositiveDefiniteError", "SingularError", "factorize", "solve"]
__version__: str = _core.version

Option = str | float | bool
Transposition = Literal["N", "T", "H"]
Storage = Literal["full", "symmetric_lower", "symmetric_upper", "hermitian_lower", "hermitian_upper"]
Progress = Callable[[str, float], object]

for _message in _core.environment_warnings():
    warnings.warn(_message, stacklevel=2)


def _operation(trans: Transposition) -> int:
    if trans not in ("N", "T", "H"):
        raise ValueError(f"trans must be 'N', 'T' or 'H', not {trans!r}")
    return "NTH".index(trans)


def _storage_number(storage: Storage) -> int:
    if storage not in get_args(Storage):
        raise ValueError(f"storage must be one of {', '.join(map(repr, get_args(Storage)))}, not {storage!r}")
    return get_args(Storage).index(storage)


class Factorization:
    """The factors of a square sparse matrix, as `factorize` makes them."""

    def __init__(
        self,
        a: SparseMatrix,
        dtype: np.dtype[Any],
        comm: Communicator,
        options: dict[str, Option],
        permutation: Iterable[int] | None = None,
        schur: Iterable[int] | None = None,
        progress: Progress | None = None,
        storage: Storage = "full",
    ) -> None:
        named = {name: str(value) for name, value in options.items()}
        if permutation is not None:
            named.setdefault("ordering", "given")
        order, border, self._storage = together(
            comm, lambda: (_unknowns(permutation), _schur_unknowns(schur), _storage_number(storage))
        )
        self._dtype, self._comm, self._progress = dtype, comm, progress
        self._schur_shape = (0 if comm is not None and comm.rank > 0 else len(border), len(border))
        self._solver = _core.solvers[dtype.name](named, order, border, progress, None if comm is None else comm.py2f())
        self._refactoring = threading.Lock()
        self._factor_matrix(a)

    def __reduce__(self) -> NoReturn:
        """Stops `copy` and `pickle`. A copy would share its factors, so that `refactor` on one changed both."""
        raise TypeError("a Factorization cannot be copied or pickled; call factorize again for one that is independent")

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    @property
    def shape(self) -> tuple[int, int]:
        return self._rows, self._n

    @property
    def report(self) -> dict[str, Any]:
        """The fields of the report on the factorization and on the latest solve."""
        return self._solver.report()

    def refactor(self, a: SparseMatrix | Array) -> None:
        """Factors another matrix, or a vector that takes the place of the latest matrix's `data`.

        The analysis is reused for a vector, and for a matrix whose index arrays are the same.
        """
        with self._refactoring:
            if hasattr(a, "tocsr"):
                self._factor_matrix(a)
            else:
                self._factor_values(a)

    def solve(self, b: Array, trans: Transposition = "N") -> Array:
        """Solves with A, its transpose ("T") or its conjugate transpose ("H"), for a vector or for each column of b."""
        return self._apply(self._solver.solve, [b], self._rows, trans)

    def schur_complement(self) -> Array:
        """The dense S = A22 - A21 inv(A11) A12, where block 2 is the unknowns in `factorize`'s `schur`."""
        s = self._xp.empty(self._schur_shape, self._dtype, order="F")
        in_stream_order(self._xp, self._solver.schur_complement, s)
        return s

    def condense(self, b: Array, trans: Transposition = "N") -> Array:
        """The right-hand side g of S y = g."""
        return self._apply(self._solver.condense, [b], self._schur_shape[0], trans)

    def expand(self, b: Array, y: Array, trans: Transposition = "N") -> Array:
        """The solution whose Schur unknowns are y."""
        return self._apply(self._solver.expand, [b, y], self._rows, trans)

    def inverse(self) -> Any:
        """The inverse as a LinearOperator, such as `eigsh` takes for `OPinv`."""
        if self._comm is not None:
            raise ValueError("a LinearOperator cannot be distributed")
        linalg = importlib.import_module("scipy.sparse.linalg" if self._xp is np else "cupyx.scipy.sparse.linalg")

        def adjoint(b: Array) -> Array:
            return self.solve(b, "H")

        return linalg.LinearOperator(
            self.shape, self.solve, rmatvec=adjoint, matmat=self.solve, rmatmat=adjoint, dtype=self._dtype
        )

    def inertia(self) -> tuple[int, int, int]:
        """How many eigenvalues of a Hermitian matrix are positive, negative and zero."""
        return self._solver.inertia()

    def slogdet(self) -> tuple[complex, float]:
        """The sign of the determinant and the natural logarithm of its magnitude, as in `numpy.linalg.slogdet`."""
        mantissa, exponent = self._solver.determinant()
        if mantissa == 0:
            return mantissa, -np.inf
        return mantissa / abs(mantissa), float(np.log(abs(mantissa)) + exponent * np.log(2))

    def condition(self) -> float:
        """An estimate, from below, of the condition number in the maximum norm."""
        return self._solver.condition()

    def forward_error(self, b: Array, x: Array, trans: Transposition = "N") -> float:
        """An estimated bound on max|x - exact| / max|x|, for the worst column of x. It is infinite if A is singular."""
        inputs, parts = self._prepare([b, x], [self._rows, self._rows], trans)
        xp = module_of(inputs[0]) if module_of(inputs[0]) is not np else module_of(inputs[1])
        errors = [in_stream_order(xp, self._solver.forward_error, *blocks, _operation(trans)) for blocks in parts]
        return math.hypot(*errors)

    def null_space(self, trans: Transposition = "N") -> Array:
        """Columns that span the null space. They are not orthogonal."""
        basis = self._xp.empty((self._rows, self._solver.rank_deficiency()), self._dtype, order="F")
        in_stream_order(self._xp, self._solver.null_space, basis, _operation(trans))
        return basis

    def _factor_matrix(self, a: SparseMatrix) -> None:
        is_whole = self._comm is None

        def prepare() -> MatrixArrays:
            check_matrix(a, is_whole)
            self._check_type(a.dtype, "the matrix")
            return arrays_of(a, self._dtype, is_whole)

        arrays = together(self._comm, prepare)
        self._xp, self._rows, self._n = module_of(arrays.values), arrays.lines, arrays.n
        # The solver reads as many values as its pattern has. After most errors it is not known which pattern that is.
        self._entries: int | None = None
        entries = None if is_converted(a, is_whole) else len(arrays.values)
        try:
            in_stream_order(self._xp, self._solver.factor, *arrays, self._storage)
        except np.linalg.LinAlgError:
            self._entries = entries
            raise
        self._entries = entries

    def _factor_values(self, given: Array) -> None:
        def prepare() -> Array:
            values = _dense(given)
            if values.ndim != 1:
                raise TypeError(f"refactor takes a sparse matrix or a vector, not an array of the shape {values.shape}")
            if self._entries is None:
                raise ValueError("refactor needs a matrix, since the latest one was converted to CSR or was refused")
            if len(values) != self._entries:
                raise ValueError(f"there are {len(values)} values, but the matrix has {self._entries} entries")
            self._check_type(values.dtype, "the vector of values")
            return module_of(values).ascontiguousarray(values, self._dtype)

        values = together(self._comm, prepare)
        in_stream_order(module_of(values), self._solver.refactor, values)

    def _apply(self, call: Callable[..., None], inputs: list[Array], rows: int, trans: Transposition) -> Array:
        """Makes a call whose first input is b, and whose output has so many rows and the columns of b."""
        inputs, parts = self._prepare(inputs, [self._rows, self._schur_shape[0]], trans)
        xp = module_of(inputs[0])
        outputs = [xp.empty((rows, blocks[0].shape[1]), self._dtype, order="F") for blocks in parts]
        for blocks, output in zip(parts, outputs, strict=True):
            in_stream_order(xp, call, *blocks, output, _operation(trans))
        x = outputs[0] if len(outputs) == 1 else outputs[0] + 1j * outputs[1]
        return x if inputs[0].ndim == 2 else x[:, 0]

    def _prepare(
        self, given: list[Array], rows: list[int], trans: Transposition
    ) -> tuple[list[Array], list[list[Array]]]:
        """Checks vectors or matrices that should have so many rows.

        Returns them as dense arrays, and the blocks to pass in each call of the solver. Real factors take two calls
        for complex arrays: one for the real parts, and one for the imaginary parts.
        """
        inputs: list[Array] = []

        def is_split() -> bool:
            _operation(trans)
            inputs.extend(map(_dense, given))
            for v, wanted, name in zip(inputs, rows, ["the right-hand side", "the solution"], strict=False):
                if v.ndim not in (1, 2) or len(v) != wanted:
                    raise ValueError(f"{name} has the shape {v.shape}, but its system has {wanted} rows")
                self._check_type(v.real.dtype if self._dtype.kind == "f" else v.dtype, name)
            return self._dtype.kind == "f" and any(v.dtype.kind == "c" for v in inputs)

        def block(v: Array) -> Array:
            return module_of(v).asfortranarray(v if v.ndim == 2 else v[:, None], self._dtype)

        if any(on_each_rank(self._comm, is_split)):
            return inputs, [[block(v.real) for v in inputs], [block(v.imag) for v in inputs]]
        return inputs, [[block(v) for v in inputs]]

    def _check_type(self, dtype: np.dtype[Any], what: str) -> None:
        if dtype != self._dtype and scalar_type(self._dtype, dtype) != self._dtype:
            raise TypeError(f"{what} is {dtype}, which factors in {self._dtype} would round; see factorize's dtype")


def _dense(b: Array) -> Array:
    return b.toarray() if hasattr(b, "toarray") else module_of(b).asarray(b)


def _unknowns(given: Iterable[int] | None) -> list[int]:
    return [] if given is None else [operator.index(unknown) for unknown in given]


def _schur_unknowns(given: Iterable[int] | None) -> list[int]:
    unknowns = _unknowns(given)
    if given is not None and not unknowns:
        raise ValueError("schur lists no unknowns; pass None to factor the whole matrix")
    return unknowns


def factorize(
    a: SparseMatrix,
    *,
    dtype: DTypeLike | None = None,
    storage: Storage = "full",
    permutation: Iterable[int] | None = None,
    schur: Iterable[int] | None = None,
    progress: Progress | None = None,
    comm: Communicator = None,
    **options: Option,
) -> Factorization:
    """Factors a square sparse matrix in its own scalar type, or in a wider `dtype`.

    `storage` says that `a` is one triangle of a symmetric or Hermitian matrix.
    `permutation` lists the unknowns in the order of their elimination, and `schur` those to leave unfactored.
    `progress(phase, fraction)` cancels by raising. With an mpi4py `comm`, each rank passes its block of rows. The
    options are Frond's, such as device="gpu".
    """

    def own_type() -> np.dtype[Any]:
        check_matrix(a, comm is None)
        return scalar_type(a.dtype, *([] if dtype is None else [np.dtype(dtype)]))

    common_type = scalar_type(*on_each_rank(comm, own_type))
    return Factorization(a, common_type, comm, options, permutation, schur, progress, storage)


def solve(
    a: SparseMatrix,
    b: Array,
    *,
    storage: Storage = "full",
    progress: Progress | None = None,
    comm: Communicator = None,
    **options: Option,
) -> Array:
    """Solves Ax = b, for a vector or for each column of b, in the precision of the more precise of the two."""
    b = together(comm, lambda: _dense(b))

    def own_type() -> np.dtype[Any]:
        check_matrix(a, comm is None)
        return scalar_type(scalar_type(a.dtype), b.real.dtype)

    common_type = scalar_type(*on_each_rank(comm, own_type))
    return Factorization(a, common_type, comm, options, progress=progress, storage=storage).solve(b)
