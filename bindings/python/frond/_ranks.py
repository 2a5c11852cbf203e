"""Keeps the ranks of an mpi4py communicator in step, where the checks of their arguments could part them."""

from collections.abc import Callable
from typing import Any, TypeVar

Communicator = Any  # of mpi4py, or None
Result = TypeVar("Result")


def on_each_rank(comm: Communicator, check: Callable[[], Result]) -> list[Result]:
    """Returns the results of all the ranks. If the check raises on one, all raise."""
    if comm is None:
        return [check()]
    own: Result | Exception
    try:
        own = check()
    except (TypeError, ValueError) as error:
        own = error
    results = comm.allgather(own)
    for result in results:
        if isinstance(result, Exception):
            raise result
    return results


def together(comm: Communicator, work: Callable[[], Result]) -> Result:
    """Returns this rank's result. If the work raises on one, all raise."""
    results: list[Result] = []
    on_each_rank(comm, lambda: results.append(work()))
    return results[0]
