"""Turns the keywords of `factorize` and `analyze` into a solver, and into what Python keeps beside it."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import DTypeLike

from . import _core
from ._ranks import Communicator, together

Option = str | float | bool
Storage = Literal["full", "symmetric_lower", "symmetric_upper", "hermitian_lower", "hermitian_upper"]
Progress = Callable[[str, float], object]

_FIXED_BY_ANALYSIS = ("comm", "ordering", "permutation", "schur", "storage")


class Setup(NamedTuple):
    """The keywords that the C++ options do not hold. An analysis passes them on to its factorizations."""

    comm: Communicator
    storage: int
    schur_shape: tuple[int, int]  # the shape of this rank's part of the Schur complement
    least_dtype: DTypeLike | None  # the caller's `dtype`, to which each matrix is widened
    progress: Progress | None  # This reference keeps alive the function that the solver borrows.


def new_setup(
    options: dict[str, Option],
    dtype: DTypeLike | None,
    storage: Storage,
    permutation: Iterable[int] | None,
    schur: Iterable[int] | None,
    progress: Progress | None,
    comm: Communicator,
) -> tuple[Setup, _core.Options]:
    """Checks the keywords on all the ranks."""

    def check() -> tuple[Setup, _core.Options]:
        named = _as_text(options)
        if permutation is not None:
            named.setdefault("ordering", "given")
        border = _schur_unknowns(schur)
        own_rows = len(border) if comm is None or comm.rank == 0 else 0
        setup = Setup(comm, _storage_number(storage), (own_rows, len(border)), dtype, progress)
        return setup, _core.new_options(named, progress, _unknowns(permutation), border)

    return together(comm, check)


def new_solver(setup: Setup, options: _core.Options, dtype: np.dtype[Any]) -> _core.Solver:
    return _core.solvers[dtype.name](options, None if setup.comm is None else setup.comm.py2f())


def solver_from(
    analysis: _core.Analysis, setup: Setup, options: dict[str, Option], dtype: np.dtype[Any]
) -> _core.Solver:
    """Returns a solver that starts from the analysis, with its options changed by these."""

    def check() -> _core.Options:
        for name in _FIXED_BY_ANALYSIS:
            if name in options:
                raise TypeError(f"{name} is fixed by the analysis; pass it to analyze")
        return analysis.options(_as_text(options), setup.progress)

    return _core.solvers[dtype.name](analysis, together(setup.comm, check))


def _as_text(options: dict[str, Option]) -> dict[str, str]:
    return {name: str(value) for name, value in options.items()}


def _storage_number(storage: Storage) -> int:
    if storage not in get_args(Storage):
        raise ValueError(f"storage must be one of {', '.join(map(repr, get_args(Storage)))}, not {storage!r}")
    return get_args(Storage).index(storage)


def _unknowns(given: Iterable[int] | None) -> list[int]:
    return [] if given is None else [operator.index(unknown) for unknown in given]


def _schur_unknowns(given: Iterable[int] | None) -> list[int]:
    unknowns = _unknowns(given)
    if given is not None and not unknowns:
        raise ValueError("schur lists no unknowns; pass None to factor the whole matrix")
    return unknowns
