"""Each test runs on NumPy and SciPy, and on CuPy where there is a GPU. Those that take `ranks` run under mpirun too."""

import copy
import gc
import os
import pickle
import re
import runpy
import signal
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import frond
import numpy as np
import pytest
import scipy.sparse as sp


@pytest.fixture(params=["numpy", "cupy"])
def on(request):
    """Moves arrays and matrices to where the test runs, and arrays back."""
    if request.param == "numpy":
        return SimpleNamespace(xp=np, array=np.asarray, matrix=lambda a: a, host=np.asarray, device="cpu")
    try:
        import cupy
        import cupyx.scipy.sparse as cupy_sparse

        cupy.zeros(1)
    except (ImportError, RuntimeError) as error:
        (pytest.fail if int(os.environ.get("FRONDTEST_GPUS", 0)) else pytest.skip)(f"CuPy cannot be used: {error}")
    return SimpleNamespace(
        xp=cupy,
        array=cupy.asarray,
        matrix=lambda a: getattr(cupy_sparse, f"{a.format}_matrix")(a),
        host=cupy.asnumpy,
        device="gpu",
    )


@pytest.fixture
def ranks(on):
    """As `on`, but each rank of mpirun has a block of the rows. The second has none."""
    if "FRONDTEST_MPI" not in os.environ:
        return SimpleNamespace(**vars(on), comm=None, is_first=True)
    from mpi4py.MPI import COMM_WORLD as comm

    def own(whole):
        cuts = [0, *np.linspace(whole.shape[0] // 3, whole.shape[0], comm.size - 1, dtype=int)]
        cuts.insert(1, cuts[1])
        return whole[cuts[comm.rank] : cuts[comm.rank + 1]]

    return SimpleNamespace(
        xp=on.xp,
        array=lambda b: on.array(own(b)),
        matrix=lambda a: on.matrix(own(a.tocsr()).asformat(a.format)),
        host=lambda x: np.concatenate(comm.allgather(on.host(x))),
        device="cpu",
        comm=comm,
        is_first=comm.rank == 0,
    )


def random_values(shape, dtype, seed=0):
    real, imaginary = np.random.default_rng(seed).uniform(-1, 1, (2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def random_matrix(n=60, dtype=np.float64, seed=1):
    a = random_values((n, n), dtype, seed)
    a[np.random.default_rng(seed + 100).random((n, n)) > 0.1] = 0
    return sp.csr_matrix(a + 8 * np.eye(n, dtype=dtype))


def assert_solves(a, x, b, tolerance=1e-13):
    expected = np.linalg.solve(a.toarray().astype(complex), b)
    assert x.shape == expected.shape
    assert abs(x - expected).max() <= 10 * tolerance * abs(expected).max()


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64, np.complex128])
@pytest.mark.parametrize("format", ["csr", "csc", "coo"])
def test_ranks_solve_each_type_format_and_operation(ranks, dtype, format):
    a, b = random_matrix(dtype=dtype), random_values((60, 3), dtype)
    factors = frond.factorize(ranks.matrix(a.asformat(format)), comm=ranks.comm)
    for trans, operator in {"N": a, "T": a.T, "H": a.conj().T}.items():
        x = factors.solve(ranks.array(b), trans)
        assert isinstance(x, ranks.xp.ndarray) and x.dtype == dtype
        assert_solves(operator, ranks.host(x), b, 1e-13 if np.finfo(dtype).bits == 64 else 1e-5)
    assert factors.report["device"].startswith(ranks.device)


def test_ranks_condense_and_expand(ranks):
    a, b, border = random_matrix(), random_values((60,), np.complex128), [7, 59, 3]
    factors = frond.factorize(ranks.matrix(a), schur=border, comm=ranks.comm)
    s, g = factors.schur_complement(), factors.condense(ranks.array(b))
    assert np.allclose(np.linalg.inv(ranks.host(s)), np.linalg.inv(a.toarray())[np.ix_(border, border)], 0, 1e-14)
    y = ranks.xp.linalg.solve(s, g) if ranks.is_first else g
    assert_solves(a, ranks.host(factors.expand(ranks.array(b), y)), b)


def test_ranks_all_raise_the_error_of_one(ranks):
    a, b = random_matrix(), np.ones(60)
    with pytest.raises(TypeError, match="sparse matrix"):
        frond.factorize(None if ranks.is_first else ranks.matrix(a), comm=ranks.comm)
    with pytest.raises(ValueError, match="the shape"):
        frond.solve(ranks.matrix(a), ranks.array(b)[ranks.is_first :], comm=ranks.comm)
    assert_solves(a, ranks.host(frond.solve(ranks.matrix(a), ranks.array(b), comm=ranks.comm)), b)


@pytest.mark.parametrize("storage", ["symmetric_lower", "symmetric_upper", "hermitian_lower", "hermitian_upper"])
@pytest.mark.parametrize("format", ["csr", "csc", "coo"])
def test_ranks_take_one_triangle(ranks, storage, format):
    a, b = random_matrix(dtype=np.complex128), random_values((60,), np.complex128)
    a = a + (a.T if storage.startswith("symmetric") else a.conj().T)
    triangle = (sp.tril if storage.endswith("lower") else sp.triu)(a, format=format)
    x = frond.solve(ranks.matrix(triangle), ranks.array(b), storage=storage, comm=ranks.comm)
    assert_solves(a, ranks.host(x), b)
    factors = frond.factorize(ranks.matrix(triangle), storage=storage, comm=ranks.comm)
    factors.refactor(ranks.matrix(2 * triangle))
    assert_solves(2 * a, ranks.host(factors.solve(ranks.array(b))), b)
    with pytest.raises(ValueError, match="triangle was declared"):
        factors.refactor(ranks.matrix(a))


def test_ranks_refactor_values(ranks):
    a, b = random_matrix(), np.ones(60)
    other = a.copy()
    other.data += random_values(a.data.shape, np.float64, 5)
    factors = frond.factorize(ranks.matrix(a), comm=ranks.comm)
    analysis, values = factors.report["analyze_s"], ranks.matrix(other).data
    factors.refactor(ranks.xp.repeat(values, 2)[::2])
    with pytest.raises(ValueError, match="values, but the matrix has"):
        factors.refactor(values[ranks.is_first :])
    with pytest.raises(TypeError, match="would round"):
        factors.refactor(1j * values)
    with pytest.raises(TypeError, match="a sparse matrix or a vector"):
        factors.refactor(ranks.xp.eye(60))
    assert_solves(other, ranks.host(factors.solve(ranks.array(b))), b)
    assert factors.report["analyze_s"] == analysis


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
@pytest.mark.parametrize("trans", ["N", "T"])
def test_ranks_bound_the_forward_error(ranks, dtype, trans):
    a, exact = random_matrix(), random_values((60, 2), dtype)
    b = ranks.array((a if trans == "N" else a.T) @ exact)
    factors = frond.factorize(ranks.matrix(a), comm=ranks.comm)
    assert 0 < factors.forward_error(b, factors.solve(b, trans), trans) < 1e-12
    x = exact.copy()
    x[7, 1] += 1e-6j if dtype is np.complex128 else 1e-6
    assert 1 <= factors.forward_error(b, ranks.array(x), trans) / (1e-6 / abs(x[:, 1]).max()) < 10
    with pytest.raises(ValueError, match="columns"):
        factors.forward_error(b, ranks.array(x[:, 0]))


def test_refactors_values_only_where_their_order_is_known():
    a = sp.coo_array(([1.0, 2, 3], ([1, 0, 1], [1, 0, 1])))
    factors = frond.factorize(a, kind="spd")
    with pytest.raises(frond.NotPositiveDefiniteError):
        factors.refactor(-a)
    factors.refactor([3, 4, 13])
    assert np.allclose(factors.solve([4, 32]), [1, 2], 0, 1e-15)

    factors.refactor(a.todia())
    with pytest.raises(ValueError, match="converted"):
        factors.refactor([1, 1])
    factors.refactor(a)
    with pytest.raises(ValueError, match="row 1"):
        factors.refactor(sp.csr_array(np.diag([1, np.nan])))
    with pytest.raises(ValueError, match="refused"):
        factors.refactor([1, 1])


def test_a_factorization_refuses_to_be_copied():
    factors = frond.factorize(random_matrix())
    for duplicate in (copy.copy, copy.deepcopy, pickle.dumps):
        with pytest.raises(TypeError, match="call factorize again"):
            duplicate(factors)


def test_has_the_version_of_the_project():
    project = (Path(__file__).parents[2] / "CMakeLists.txt").read_text()
    assert frond.__version__ == re.search(r"project\(frond VERSION (\S+)", project)[1]


def test_reports_progress_and_stops_for_an_exception_or_ctrl_c(on):
    phases = []
    frond.solve(on.matrix(random_matrix()), on.xp.ones(60), progress=lambda phase, fraction: phases.append(phase))
    assert phases == ["analysis", "factorization", "solution"]
    with pytest.raises(ZeroDivisionError):
        frond.factorize(on.matrix(random_matrix()), progress=lambda phase, fraction: 1 / fraction)

    # A solve that had run to its end would be in the report.
    factors, b = frond.factorize(random_matrix(2000), device="cpu"), np.ones((2000, 20_000), order="F")
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    with pytest.raises(KeyboardInterrupt):
        factors.solve(b)
    signal.signal(signal.SIGALRM, before)
    assert "backward_error" not in factors.report


def test_takes_any_layout_and_leaves_it_alone(on):
    a, wide = random_matrix(), random_values((120, 6), np.float64)
    factors, given = frond.factorize(on.matrix(a)), on.array(wide.copy())
    for part in (np.s_[:60, 0], np.s_[::2, 1:2], np.s_[:59:-1, ::2]):
        assert_solves(a, on.host(factors.solve(given[part])), wide[part])
    assert factors.solve(given[:60, :0]).shape == (60, 0)
    assert (on.host(given) == wide).all()


def test_takes_other_formats_and_lists():
    a = sp.csr_array(np.array([[2, 1], [0, 4]]))
    wide = sp.csr_array((a.data, a.indices.astype(np.int64), a.indptr.astype(np.int64)))
    for given in (a, wide, a.tolil(), a.todok(), a.todia(), a.tobsr()):
        x = frond.solve(given, [4, 8])
        assert x.dtype == np.float64 and list(x) == [1, 2]
    assert np.allclose(frond.solve(a, a), np.eye(2))
    assert frond.solve(sp.csr_array((0, 0)), []).shape == (0,)


def test_never_rounds_what_it_is_given(on):
    a, b = random_matrix(dtype=np.float32), random_values((60,), np.complex128)
    assert_solves(a, on.host(frond.solve(on.matrix(a), on.array(b))), b)
    assert_solves(a, on.host(frond.factorize(on.matrix(a), dtype=float).solve(on.array(b))), b)
    single = frond.factorize(on.matrix(a))
    with pytest.raises(TypeError, match="would round"):
        single.solve(on.array(b))
    with pytest.raises(TypeError, match="would round"):
        single.refactor(on.matrix(1j * a))
    with pytest.raises(TypeError, match="cannot take"):
        frond.solve(a.astype(np.longdouble), b)


def test_refactors_new_values_and_new_patterns(on):
    a, other = random_matrix(), random_matrix(70, seed=2)
    factors = frond.factorize(on.matrix(a))
    analysis = factors.report["analyze_s"]
    factors.refactor(on.matrix(2 * a))
    assert factors.report["analyze_s"] == analysis and "backward_error" not in factors.report
    assert_solves(2 * a, on.host(factors.solve(on.xp.ones(60))), np.ones(60))
    factors.refactor(on.matrix(other))
    assert_solves(other, on.host(factors.solve(on.xp.ones(70))), np.ones(70))
    assert factors.shape == (70, 70) and factors.report["backward_error"] <= 1e-13


def test_takes_options():
    report = frond.factorize(random_matrix(), threads=1, check=False, tolerance=1e-9, permutation=np.arange(60)).report
    assert (report["threads"], report["ordering"]) == (1, "given")
    with pytest.raises(ValueError, match="did you mean 'threads'"):
        frond.factorize(random_matrix(), thread=1)


def test_describes_the_matrix(on):
    dense = np.array([[1.0, 2, 0], [2, 1, 0], [0, 0, 5]])
    factors = frond.factorize(on.matrix(sp.csr_matrix(dense)))
    assert factors.inertia() == (2, 1, 0)
    assert factors.slogdet() == pytest.approx(tuple(np.linalg.slogdet(dense)))
    assert 0.3 <= factors.condition() / np.linalg.cond(dense, np.inf) <= 1 + 1e-12
    assert factors.null_space().shape == (3, 0)
    assert np.allclose(on.host(factors.inverse() @ on.array(dense)), np.eye(3))

    factors.refactor(on.matrix(sp.csr_matrix([[1.0, -2], [-1, 2]])))
    right, left = on.host(factors.null_space()), on.host(factors.null_space("T"))
    assert np.allclose(right / right[1], [[2], [1]]) and np.allclose(left / left[1], [[1], [1]])
    assert factors.slogdet() == (0, -np.inf)


def test_raises_pythons_usual_errors(on):
    a, ones = on.matrix(sp.csr_matrix([[1.0, -1], [-1, 1]])), on.xp.ones(2)
    for error, words, call in [
        (frond.SingularError, "singular", lambda: frond.solve(a, ones)),
        (frond.NotPositiveDefiniteError, "positive definite", lambda: frond.factorize(-a, kind="spd")),
        (ValueError, "not square", lambda: frond.factorize(a[:1])),
        (ValueError, "has 2 rows", lambda: frond.solve(a, on.xp.ones(3))),
        (ValueError, "has 2 rows", lambda: frond.solve(a, 1.0)),
        (ValueError, "row 0", lambda: frond.solve(a, ones * np.nan)),
        (ValueError, "trans", lambda: frond.factorize(a).solve(ones, "X")),
        (ValueError, "schur lists no unknowns", lambda: frond.factorize(a, schur=[])),
        (ValueError, "'symmetric_lower'", lambda: frond.factorize(a, storage="lower")),
        (TypeError, "sparse matrix", lambda: frond.factorize(None)),
        (TypeError, "cannot take", lambda: frond.solve(a, ["a", "b"])),
        (RuntimeError, "GPU", lambda: frond.factorize(a, device="gpu:999")),
    ]:
        with pytest.raises(error, match=words):
            call()


def test_refuses_a_damaged_matrix():
    a = random_matrix()
    a.indices[3] = 60
    with pytest.raises(ValueError, match="out of range"):
        frond.factorize(a)
    a.data = a.data[:5]
    with pytest.raises(ValueError, match="lengths"):
        frond.factorize(a)


def test_one_factorization_serves_many_threads(on):
    a, b = random_matrix(300), random_values((16, 300), np.float64)
    factors = frond.factorize(on.matrix(a))
    with ThreadPoolExecutor(4) as pool:
        x = np.array([on.host(x) for x in pool.map(factors.solve, on.array(b))])
    assert_solves(a, x.T, b.T)


@pytest.mark.parametrize("on", ["cupy"], indirect=True)
def test_takes_its_place_in_the_current_stream(on):
    a = random_matrix()
    factors = frond.factorize(on.matrix(a), check=False)
    with on.xp.cuda.Stream(non_blocking=True):
        slow = on.xp.ones((3000, 3000))
        x = on.host(factors.solve((slow @ slow)[0, :60]))
    assert_solves(a, x, np.full(60, 3000.0))


@pytest.mark.parametrize("format", ["csr", "csc", "coo"])
def test_ranks_hold_factorizations_of_each_type_from_one_analysis(ranks: SimpleNamespace, format: str) -> None:
    analysis = frond.analyze(ranks.matrix(random_matrix().asformat(format)), comm=ranks.comm)
    assert analysis.shape == ranks.matrix(random_matrix()).shape and analysis.report["factor_entries"] > 60
    matrices = [random_matrix(dtype=dtype) for dtype in (np.float32, np.float64, np.complex64, np.complex128)]
    live = [(a, analysis.factorize(ranks.matrix(a.asformat(format)))) for a in matrices]
    if format == "csr" or ranks.comm is None:
        live += [(a, analysis.factorize(ranks.matrix(a.asformat(format)).data)) for a in matrices]
    del analysis
    for a, factors in live:
        b = np.ones(60, a.dtype)
        assert factors.dtype == a.dtype and factors.report["analyze_s"] == 0
        assert_solves(a, ranks.host(factors.solve(ranks.array(b))), b, 1e-13 if np.finfo(a.dtype).bits == 64 else 1e-5)


def test_ranks_pass_on_the_keywords_of_an_analysis(ranks: SimpleNamespace) -> None:
    a = random_matrix(dtype=np.float32)
    a = a + a.T
    triangle, border = ranks.matrix(sp.tril(a, format="csr")), [7, 59, 3]
    analysis = frond.analyze(
        triangle, dtype=float, storage="symmetric_lower", schur=border, ordering="amd", threads=2, comm=ranks.comm
    )
    own = analysis.factorize(triangle.data, dtype=complex, threads=1)
    inherited = analysis.factorize(triangle)
    assert (own.dtype, own.report["threads"], own.report["ordering"]) == (complex, 1, "amd")
    assert (inherited.dtype, inherited.report["threads"]) == (float, 2)
    expected = np.linalg.inv(a.toarray().astype(float))[np.ix_(border, border)]
    for factors in (own, inherited):
        assert np.allclose(np.linalg.inv(ranks.host(factors.schur_complement())), expected, 0, 1e-14)


def test_ranks_all_refuse_misuse_of_an_analysis(ranks: SimpleNamespace) -> None:
    a, b = random_matrix(), np.ones(60)
    analysis, values = frond.analyze(ranks.matrix(a), comm=ranks.comm), ranks.matrix(a).data
    for error, words, given, keywords in [
        (ValueError, "values, but the matrix has", values[ranks.is_first :], {}),
        (ValueError, "values, but the matrix has", ranks.xp.append(values, 1), {}),
        (ValueError, "not finite", values * np.nan, {}),
        (TypeError, "factorize takes a sparse matrix or a vector", None if ranks.is_first else values, {}),
        (ValueError, "did you mean 'threads'", values, {"thread": 1} if ranks.is_first else {}),
        (TypeError, "ordering is fixed by the analysis", values, {"ordering": "amd"}),
        (TypeError, "schur is fixed by the analysis", values, {"schur": [1]}),
        (frond.NotPositiveDefiniteError, "positive definite", ranks.matrix(-a - a.T), {"kind": "spd"}),
    ]:
        with pytest.raises(error, match=words):
            analysis.factorize(given, **keywords)
    with pytest.raises(TypeError, match="sparse matrix"):
        frond.analyze(None if ranks.is_first else ranks.matrix(a), comm=ranks.comm)
    assert_solves(a, ranks.host(analysis.factorize(values).solve(ranks.array(b))), b)


def test_ranks_give_another_pattern_an_analysis_of_its_own(ranks: SimpleNamespace) -> None:
    a, other = random_matrix(), random_matrix(70, seed=2)
    first = frond.analyze(ranks.matrix(a), comm=ranks.comm)
    factors = first.factorize(ranks.matrix(other))
    second = factors.analysis()
    assert factors.report["analyze_s"] > 0 and second.shape == factors.shape
    factors.refactor(ranks.matrix(a))
    for analysis, matrix in [(first, a), (second, 2 * other)]:
        b = np.ones(matrix.shape[0])
        assert_solves(matrix, ranks.host(analysis.factorize(ranks.matrix(matrix).data).solve(ranks.array(b))), b)


def test_an_analysis_keeps_the_pivots_that_a_factorization_found() -> None:
    strong = random_matrix() + 8 * sp.eye(60, k=30) + 8 * sp.eye(60, k=-30)
    weak, b = strong.copy(), np.ones(60)
    weak.setdiag(1e-30)
    first = frond.analyze(strong + 100 * sp.eye(60))
    second = first.factorize(weak).analysis()
    assert (first.report["steps"], second.report["steps"]) == ([], ["maximum-product matching"])
    assert_solves(weak, second.factorize(weak.data).solve(b), b)


def test_an_analysis_takes_values_only_where_their_order_is_known() -> None:
    a = sp.dia_array(np.diag([2.0, 4]))
    analysis = frond.analyze(a)
    with pytest.raises(ValueError, match="converted"):
        analysis.factorize([1, 1])
    assert np.allclose(analysis.factorize(2 * a).solve([4, 16]), [1, 2], 0, 1e-15)
    assert frond.analyze(sp.csr_array((0, 0))).factorize([]).solve([]).shape == (0,)


def test_an_analysis_is_its_own_copy_and_refuses_to_be_pickled() -> None:
    analysis = frond.analyze(random_matrix())
    assert copy.copy(analysis) is analysis and copy.deepcopy([analysis])[0] is analysis
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(analysis)


def test_a_progress_function_lives_as_long_as_it_can_be_called() -> None:
    a, inherited, own = random_matrix(), [], []

    def progress(phase: str, fraction: float) -> None:
        inherited.append(phase)

    alive = weakref.ref(progress)
    analysis = frond.factorize(a, progress=progress).analysis()
    heir = analysis.factorize(a)
    other = analysis.factorize(a, progress=lambda phase, fraction: own.append(phase))
    del progress, analysis
    gc.collect()
    heir.solve(np.ones(60))
    del heir
    assert alive() is None
    other.solve(np.ones(60))
    assert inherited == ["analysis", "factorization", "factorization", "solution"]
    assert own == ["factorization", "solution"]


def test_one_analysis_serves_many_threads_at_once(on: SimpleNamespace) -> None:
    matrices = [random_matrix(300) + 1j * k * sp.eye(300) for k in range(4)]
    analysis = frond.analyze(on.matrix(random_matrix(300)))
    all_inside = threading.Barrier(len(matrices), timeout=60)

    def wait_for_the_others(phase: str, fraction: float) -> None:
        if (phase, fraction) == ("factorization", 0):
            all_inside.wait()

    with ThreadPoolExecutor(len(matrices)) as pool:
        live = list(pool.map(lambda a: analysis.factorize(on.matrix(a), progress=wait_for_the_others), matrices))
    for a, factors in zip(matrices, live, strict=True):
        assert factors.report["analyze_s"] == 0
        assert_solves(a, on.host(factors.solve(on.xp.ones(300))), np.ones(300))


def test_the_examples_and_the_manual_run():
    root = Path(__file__).parents[2]
    runpy.run_path(root / "examples/eigenvalues.py")
    runpy.run_path(root / "examples/frequency_sweep.py")
    names = {}
    for block in re.findall(r"```python(.*?)```", (root / "doc/python.md").read_text(), re.DOTALL):
        exec(block, names)
    assert_solves(2 * names["a"].T, names["y"], names["b"])
    assert_solves(names["a"] + 1j * sp.identity(3), names["damped"].solve(names["b"]), names["b"])
    assert_solves(3 * names["a"], names["scaled"].solve(names["b"]), names["b"])
