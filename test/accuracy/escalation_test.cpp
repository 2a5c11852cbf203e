// Hard matrices that are not singular: the solution, and all that the solver says of them, against dense LAPACK.
#include "accuracy/dense.hpp"
#include "accuracy/hard_matrices.hpp"
#include "support/errors.hpp"

namespace frond::test {
namespace {

FROND_TEST_ON_EACH_DEVICE(Hard);

template <class T>
void check_estimates(Solver<T>& solver, const Matrix& a, const DenseFacts& facts, Operation operation) {
  EXPECT_GT(solver.condition(), facts.condition / 10);
  EXPECT_LT(solver.condition(), facts.condition * 1.1);
  const Vector exact = Random(3, complex_type<T>).vector(a.n);
  const std::vector<T> b = as<T>(product(applied(operation, a), exact));
  std::vector<T> x = as<T>(exact);
  x[a.n / 2] += T(0.125);
  const double error = 0.125 / max_norm({x.begin(), x.end()});
  EXPECT_GT(solver.forward_error(b, x, operation), error / 3);
  solver.solve(b, x, operation);
  Vector difference(x.begin(), x.end());
  for (int i = 0; i < a.n; ++i) difference[i] -= exact[i];
  const double bound = solver.forward_error(b, x, operation);
  EXPECT_GE(bound * max_norm(exact), max_norm(difference));
  EXPECT_LE(bound, 10 * a.n * facts.condition * promised_error<T>);
}

// Factors the matrix in other units, which change neither its inertia nor how well its systems can be solved.
template <class T>
void check_in_units(Solver<T>& solver, const Matrix& given, Kind kind, int bits, int seed, Random& random) {
  const Matrix balanced = rounded<T>(given);
  const DenseFacts facts(balanced);
  const Units units(given.n, kind, bits, random);
  const Matrix a = units(balanced);
  const Operation operation = all_operations[seed / 3 % 3];
  solver.factor(Arrays<T>(a).view());
  if (facts.condition * roundoff < T >> 1e-3) return;
  EXPECT_TRUE(solves(solver, a, operation, 1 + seed % 2));

  EXPECT_EQ(solver.rank_deficiency(), 0);
  if (kind == Kind::hermitian || (kind == Kind::symmetric && !complex_type<T>)) {
    EXPECT_EQ(solver.inertia(), dense_inertia(balanced));
  }
  const Determinant<T> determinant = solver.determinant();
  const int shift =
      std::reduce(units.rows.begin(), units.rows.end()) + std::reduce(units.columns.begin(), units.columns.end());
  const Value ratio = Value(determinant.mantissa) *
                      std::exp(double(determinant.exponent - shift) * std::log(2) - facts.log_determinant);
  EXPECT_LT(std::abs(ratio - 1.0), is_single<T> ? 0.05 : 1e-5);
  if (bits == 0) check_estimates(solver, a, facts, operation);
}

template <class T> int unit_bits(int seed) { return seed % 5 < 2 ? 0 : seed % 5 == 2 ? 6 : is_single<T> ? 14 : 40; }

TEST_P(Hard, ZeroAndWeakDiagonalsInAnyUnits) {
  for_each_seed(30, []<class T>(T, int seed, Random& random) {
    const Kind kind = indefinite_kinds[seed % 3];
    const double diagonal = std::array{0.0, 1.0, 0x1p-10, 0x1p-24, 0x1p-50}[random.below(5)];
    Solver<T> solver(with_ordering(options(), seed));
    check_in_units(solver, weak_diagonal_matrix(2 + random.below(45), kind, diagonal, random), kind, unit_bits<T>(seed),
                   seed, random);
  });
}

TEST_P(Hard, SaddlePointsInAnyUnits) {
  for_each_seed(15, []<class T>(T, int seed, Random& random) {
    const Kind kind = indefinite_kinds[seed % 3];
    const double regularization = std::array{0.0, 0.0, 0x1p-16, 0x1p-44}[random.below(4)];
    Solver<T> solver(with_ordering(options(), seed));
    check_in_units(solver, saddle_point(2 + random.below(3), kind, regularization, random), kind, unit_bits<T>(seed),
                   seed, random);
  });
}

// A separate pair of rows with no diagonal, which adds one eigenvalue of each sign, forces the matching.
TEST_P(Hard, ASaddlePointHasTheSameInertiaWithAndWithoutMatching) {
  for_each_scalar([]<class T>(T) {
    Random random(5, complex_type<T>);
    Matrix a = saddle_point(5, Kind::hermitian, 0, random);
    const int unknowns = 5 * 5 * 5, constraints = a.n - unknowns;
    for (const int pairs : {0, 1}) {
      if (pairs == 1) a.entries.insert(a.entries.end(), {{a.n, a.n + 1, 1}, {a.n + 1, a.n, 1}}), a.n += 2;
      Solver<T> solver = factored<T>(a, options());
      EXPECT_EQ(solver.inertia(), (Inertia{unknowns + pairs, constraints + pairs, 0}));
      EXPECT_EQ(took_step(solver.report(), "matching"), pairs == 1);
    }
  });
}

TEST_P(Hard, NewValuesOutdateTheMatchingAndTheScaling) {
  for_each_seed(4, []<class T>(T, int seed, Random& random) {
    const Matrix pattern = weak_diagonal_matrix(30, Kind::symmetric, 1, random);
    Solver<T> solver(with_ordering(options(), seed));
    for (int step = 0; step < 6; ++step) {
      SCOPED_TRACE(step);
      const Kind kind = indefinite_kinds[(seed + step / 3) % 3];
      Matrix a{pattern.n, {}};
      for (const Entry& entry : pattern.entries) {
        if (entry.row == entry.column)
          a.entries.push_back({entry.row, entry.row, std::ldexp(random.real(), -random.below(30))});
        if (entry.row > entry.column) add_pair(a, entry.row, entry.column, kind, random);
      }
      check_in_units(solver, a, kind, unit_bits<T>(step + 3), seed, random);
    }
  });
}

// Each pivot passes the threshold, and multiplies the last column by 65.
TEST_P(Hard, GrowthCallsForStricterPivotingWhichIsRemembered) {
  Matrix a{60, {}};
  for (int i = 0; i < a.n - 1; ++i)
    a.entries.insert(a.entries.end(), {{i, i, 1}, {i + 1, i, -40}, {i, i + 1, 0}, {i, a.n - 1, 1 + i % 3}});
  a.entries.push_back({a.n - 1, a.n - 1, 1});
  Options chosen = options();
  chosen.ordering = Ordering::natural;
  Solver<double> solver = factored<double>(a, chosen);
  EXPECT_TRUE(solves(solver, a));
  EXPECT_FALSE(solver.report().steps.empty());
  solver.refactor(Arrays<double>(a).values.data());
  std::vector<double> x(a.n, 1);
  EXPECT_EQ(solver.solve(x, x).refactorizations, 0);
}

TEST_P(Hard, PenaltiesAndIllConditioningAreNotSingularity) {
  Random random(1, false);
  for (const double support : {1e30, 1e-9}) {
    Matrix a = neumann_matrix(6, random);
    a.entries.push_back({17, 17, support});
    a = rounded<double>(a);
    Solver<double> solver = factored<double>(a, options());
    EXPECT_TRUE(solves(solver, a));
    EXPECT_EQ(solver.inertia(), (Inertia{a.n, 0, 0}));
    EXPECT_EQ(solver.report().method, Method::cholesky);
  }
}

Kind kind_found(const Matrix& a, const Options& options) { return factored<Value>(a, options).report().kind; }

TEST_P(Hard, OnlyRoundoffInTheEquilibratedMatrixIsTakenForSymmetry) {
  Random random(8, false);
  const auto with = [](Matrix a, const std::vector<Entry>& more) {
    a.entries.insert(a.entries.end(), more.begin(), more.end());
    return a;
  };
  const Matrix definite = grid_matrix(4, Kind::positive_definite, random), stokes = stokes_matrix(4, true, random);
  EXPECT_EQ(kind_found(with(definite, {{1, 0, 1e-15}}), options()), Kind::positive_definite);
  EXPECT_EQ(kind_found(with(definite, {{5, 5, {0, 1e-30}}}), options()), Kind::symmetric);
  EXPECT_EQ(kind_found(with(definite, {{1, 0, {0, 1e-30}}}), options()), Kind::general);
  EXPECT_EQ(kind_found(with(stokes, {{3, stokes.n - 1, 1e-16}}), options()), Kind::hermitian);
  EXPECT_EQ(kind_found(with(stokes, {{3, stokes.n - 1, 1e-12}}), options()), Kind::general);

  for (const double corner : {0.0, 1.0, 100.0, 1e15, 1e30}) {
    Matrix a = with(definite, {{1, 0, 0.25}, {definite.n, definite.n, corner}});
    for (int i = 0; i < definite.n; ++i) a = with(a, {{i, definite.n, 1e15}, {definite.n, i, 1e15}});
    ++a.n;
    EXPECT_EQ(kind_found(a, options()), Kind::general) << corner;
  }
}

// Small constraints between unknowns whose weights are 1e-8 or 1e8. The exact solution is all ones.
TEST_P(Hard, AGradedSaddlePointIsAsAccurateAsItsEntriesAllow) {
  for (int seed = 0; seed < 12; ++seed) {
    Random random(seed, false);
    Matrix a{26, {}};
    for_each_face(3, [&](int left, int right, int /*axis*/) {
      const int edge = a.n++;
      a.entries.push_back({edge, edge, std::ldexp(1 + random.below(7), random.below(2) ? 24 : -27)});
      for (const auto& [node, sign] : {std::pair(left, 1.0), {right, -1.0}})
        if (node < 26) a.entries.insert(a.entries.end(), {{edge, node, sign}, {node, edge, sign}});
    });
    Solver<double> solver = factored<double>(a, options());
    for (const Value entry : solution(solver, product(a, Vector(a.n, 1)))) EXPECT_NEAR(entry.real(), 1, 1e-5) << seed;
    EXPECT_EQ(factored<double>(a, options()).inertia(), (Inertia{a.n - 26, 26, 0})) << seed;
  }
}

TEST_P(Hard, AWellBehavedMatrixNeedsNoStep) {
  Random random(2, false);
  for (const Kind kind : {Kind::positive_definite, Kind::symmetric, Kind::general}) {
    Solver<double> solver = factored<double>(grid_matrix(8, kind, random), options());
    std::vector<double> x(512, 1);
    const SolveReport report = solver.solve(x, x);
    EXPECT_EQ(report.refinement_steps + report.gmres_iterations + report.refactorizations, 0);
    EXPECT_TRUE(solver.report().steps.empty());
  }
}

// An aligned array is lent to the sweeps.
TEST_P(Hard, RefinementInTheCallersOwnBlock) {
  Random random(6, false);
  const Matrix a = grid_matrix(4, Kind::general, random);
  Options chosen = options();
  chosen.factor_precision = Precision::single;
  Solver<double> solver = factored<double>(a, chosen);
  const Vector b = random.vector(32 * a.n);
  alignas(64) std::array<double, 32 * 64> x{};
  EXPECT_GT(solver.solve({as<double>(b).data(), a.n, 32}, {x.data(), a.n, 32}).refinement_steps, 0);
  EXPECT_TRUE(within(promised_error<double>, backward_error(a, {x.begin(), x.end()}, b)));
}

TEST_P(Hard, AWaveEquationIsSeenToBeIndefiniteBeforeItIsFactored) {
  Random random(7, false);
  for (const double shift : {-0.1, 0.1}) {
    Matrix a = curl_curl_matrix(12, random);
    for (int i = 0; i < a.n; ++i) a.entries.push_back({i, i, 1e-3});
    for (Entry& entry : a.entries) entry.value *= entry.row == entry.column ? 1 + shift : 1;
    Solver<double> solver(options());
    solver.analyze(Arrays<double>(a).view());
    EXPECT_EQ(solver.report().method, shift < 0 ? Method::ldlt : Method::cholesky);
  }
}

TEST_P(Hard, StokesFlowNeedsNoMatchingAndLittleFill) {
  Random random(3, false);
  for (const Kind declared : {Kind::automatic, Kind::general}) {
    const Matrix a = rounded<double>(stokes_matrix(9, true, random));
    const Arrays<double> arrays(a);
    Options chosen = options();
    chosen.kind = declared == Kind::general ? declared : Kind::symmetric;
    Solver<double> solver(chosen);
    solver.analyze({arrays.pattern(), nullptr});
    const std::int64_t unconstrained = solver.report().factor_entries;
    solver.refactor(arrays.values.data());
    EXPECT_TRUE(solves(solver, a));
    EXPECT_EQ(solver.report().steps, std::vector<std::string>{"constraints ordered after their unknowns"});
    EXPECT_LT(solver.report().factor_entries, 1.15 * unconstrained);
    if (declared == Kind::general) continue;
    EXPECT_EQ(solver.inertia(), (Inertia{a.n - 729, 729, 0}));
  }
}

TEST_P(Hard, InertiaOfTheSmallestSaddlePoints) {
  for_each_scalar([]<class T>(T) {
    Solver<T> solver = factored<T>({2, {{1, 0, 1}}}, options(), {Format::csr, {0, Storage::hermitian_lower}});
    EXPECT_EQ(solver.inertia(), (Inertia{1, 1, 0}));
    EXPECT_EQ(solver.report().inertia, (Inertia{1, 1, 0}));
    EXPECT_EQ(solver.determinant().mantissa, T(-0.5));
    EXPECT_EQ(solver.determinant().exponent, 1);
    solver = factored<T>(dense_matrix(2, {1, 2, 3, 4}), options());
    EXPECT_TRUE(fails_with(ErrorCode::invalid_state, "general", [&] { solver.inertia(); }));
    solver = factored<T>({0, {}}, options());
    EXPECT_EQ(solver.inertia(), Inertia());
    EXPECT_EQ(std::ldexp(std::real(solver.determinant().mantissa), solver.determinant().exponent), 1);
    EXPECT_EQ(solver.condition(), 1);
  });
}

TEST_P(Hard, SinglePrecisionFactorsKeepThePromise) {
  Options chosen = options();
  chosen.factor_precision = Precision::single;
  for_each_scalar([&]<class T>(T) {
    Random random(4, complex_type<T>);
    for (const Kind kind : all_kinds) {
      Matrix a = grid_matrix(7, kind, random);
      for (Entry& entry : a.entries) entry.value *= is_single<T> ? 1 : 0x1p-400;
      Solver<T> solver = factored<T>(a, chosen);
      for (const Operation operation : all_operations) EXPECT_TRUE(solves(solver, a, operation, 3));
      EXPECT_EQ(took_step(solver.report(), "factors in single"), !is_single<T>);
    }
  });
}

TEST_P(Hard, SinglePrecisionFactorsGiveWayByThemselves) {
  Options chosen = options();
  chosen.factor_precision = Precision::single;
  for_each_seed(6, [&]<class T>(T, int seed, Random& random) {
    const Kind kind = indefinite_kinds[seed % 3];
    Solver<T> solver(chosen);
    check_in_units(solver, weak_diagonal_matrix(40, kind, 0x1p-20, random), kind, unit_bits<T>(seed), seed, random);
  });
  Random random(5, false);
  Matrix a = neumann_matrix(8, random);
  a.entries.push_back({0, 0, 1e-8});
  a = rounded<double>(a);
  Solver<double> solver = factored<double>(a, chosen);
  EXPECT_TRUE(solves(solver, a));
  EXPECT_EQ(solver.inertia(), (Inertia{a.n, 0, 0}));
  EXPECT_TRUE(took_step(solver.report(), "did not suffice"));
}

}  // namespace
}  // namespace frond::test
