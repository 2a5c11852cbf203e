// Faults that users have met in other solvers, each cut down to a small case.
#include <bit>

#include "accuracy/hard_matrices.hpp"
#include "support/errors.hpp"

namespace frond::test {
namespace {

using namespace std::complex_literals;

FROND_TEST_ON_EACH_DEVICE(Pitfall);

Options declaring(Kind kind, Options options) { return options.kind = kind, options; }

TEST_P(Pitfall, TrivialSizes) {
  for_each_scalar([]<class T>(T) {
    for (const int n : {0, 1, 300})
      for (const Format format : {Format::csr, Format::triplets}) {
        Matrix a{n, {}};
        for (int i = 0; i < n; ++i) a.entries.push_back({i, i, 4});
        const Arrays<T> arrays(a, {format});
        Solver<T> solver(options());
        solver.analyze(arrays.view());
        solver.factor(arrays.view());
        solver.refactor(arrays.values.data());
        solver.solve({nullptr, n, 0}, {nullptr, n, 0});
        EXPECT_EQ(solution(solver, Vector(n, 8)), Vector(n, 2));
        const std::vector<T> b(n, 8), x(n, 2);
        EXPECT_LT(solver.forward_error(b, x), 100 * promised_error<T>);
        EXPECT_NEAR(solver.condition(), 1, 1e-6);
        EXPECT_EQ(solver.inertia(), (Inertia{n, 0, 0}));
        EXPECT_EQ(solver.rank_deficiency(), 0);
        EXPECT_EQ(std::abs(solver.determinant().mantissa), 0.5);
        solver.null_space({nullptr, n, 0});
      }
  });
}

TEST_P(Pitfall, SymmetricMatrixWithNoDiagonal) {
  for_each_scalar([]<class T>(T) {
    Solver<T> solver = factored<T>({2, {{1, 0, 1}}}, options(), {Format::csr, {0, Storage::hermitian_lower}});
    EXPECT_EQ(solution(solver, {3, 5}), (Vector{5, 3}));
  });
}

// Blocks [[diagonal, across], [across, diagonal]], weakly tied into a chain so that they fall into many fronts.
Matrix chain_of_blocks(int blocks, double diagonal, double across) {
  Matrix a{2 * blocks, {}};
  for (int i = 0; i < a.n; ++i) {
    a.entries.insert(a.entries.end(), {{i, i, diagonal}, {i, i ^ 1, across}});
    if (i % 2 == 0 && i > 0) a.entries.insert(a.entries.end(), {{i, i - 1, 0.125}, {i - 1, i, 0.125}});
  }
  return a;
}

TEST_P(Pitfall, ValuesThatOutdateTheAnalysis) {
  for_each_scalar([]<class T>(T) {
    constexpr double e = 0x1p-46;
    for (const int blocks : {1, 400}) {
      Solver<T> solver = factored<T>(chain_of_blocks(blocks, 1, e), options());
      Matrix a = chain_of_blocks(blocks, e, 1);
      solver.refactor(Arrays<T>(a).values.data());
      EXPECT_TRUE(solves(solver, a)) << blocks;
      for (Entry& entry : a.entries) entry.value *= std::ldexp(1, entry.row * 40 % 41 - 20);
      solver.refactor(Arrays<T>(a).values.data());
      EXPECT_TRUE(solves(solver, a)) << blocks;
    }
  });
}

TEST_P(Pitfall, NewPatternOfTheSameSizeInTheSameArrays) {
  Matrix a{3, {{0, 0, 2}, {0, 1, 1}, {1, 1, 2}, {2, 2, 2}}};
  Arrays<double> arrays(a, {Format::csr});
  Solver<double> solver(options());
  solver.factor(arrays.view());
  arrays.inner[1] = a.entries[1].column = 2;
  solver.factor(arrays.view());
  EXPECT_TRUE(solves(solver, a));
  solver.factor(csc(3, arrays.outer.data(), arrays.inner.data(), arrays.values.data()));
  EXPECT_TRUE(solves(solver, applied(Operation::transpose, a)));
}

// Wilkinson's matrix, whose last column doubles at each step of an LU factorization with partial pivoting.
Matrix growing_matrix(int n) {
  Matrix a{n, {}};
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j <= i; ++j) a.entries.push_back({i, j, i == j ? 1 : -0.9375});
    if (i < n - 1) a.entries.push_back({i, n - 1, 1});
  }
  return a;
}

TEST_P(Pitfall, RefinementInPlace) {
  const Matrix a = growing_matrix(30);
  Options chosen = options();
  chosen.ordering = Ordering::natural;
  Solver<double> apart = factored<double>(a, chosen), in_place = factored<double>(a, chosen);
  const Vector b = Random(1, false).vector(a.n), x = solution(apart, b);
  std::vector<double> both = as<double>(b);
  EXPECT_GT(in_place.solve(both, both).refinement_steps, 0);
  EXPECT_EQ(both, as<double>(x));
  EXPECT_TRUE(within(promised_error<double>, backward_error(a, x, b)));
}

TEST_P(Pitfall, ComplexMatricesThatAreNotAsDeclared) {
  for_each_complex([]<class T>(T) {
    const Matrix indefinite = dense_matrix(2, {1, 2i, -2i, 1}), complex_diagonal = dense_matrix(2, {2. + 1i, 1, 1, 2});
    const Form hermitian{Format::csr, {0, Storage::hermitian_upper}};
    EXPECT_TRUE(fails_with(ErrorCode::not_positive_definite, "positive definite",
                           [&] { factored<T>(indefinite, declaring(Kind::positive_definite, options())); }));
    EXPECT_TRUE(fails_with(ErrorCode::invalid_input, "Hermitian",
                           [&] { factored<T>(complex_diagonal, declaring(Kind::hermitian, options())); }));
    EXPECT_TRUE(fails_with(ErrorCode::invalid_input, "Hermitian",
                           [&] { factored<T>(complex_diagonal, options(), hermitian); }));
  });
}

TEST_P(Pitfall, ComplexMatricesAreSolvedAsWhatTheyAre) {
  for_each_complex([]<class T>(T) {
    Random random(2, true);
    Matrix badly_scaled = grid_matrix(4, Kind::general, random);
    for (Entry& entry : badly_scaled.entries) entry.value *= std::ldexp(1, entry.row * 7 % 31 - entry.column * 11 % 29);
    for (const auto& [a, kind] : {std::pair(dense_matrix(2, {2, 1i, 1i, 3}), Kind::symmetric),
                                  std::pair(dense_matrix(2, {2, 1i, -1i, 3}), Kind::positive_definite),
                                  std::pair(badly_scaled, Kind::general)}) {
      Solver<T> solver = factored<T>(a, options());
      EXPECT_EQ(solver.report().kind, kind);
      for (const Operation operation : all_operations) EXPECT_TRUE(solves(solver, a, operation));
    }
  });
}

TEST_P(Pitfall, SingularMatrix) {
  for_each_scalar([]<class T>(T) {
    const Matrix a = dense_matrix(2, {1, -1, -1, 1});
    Solver<T> solver = factored<T>(a, options());
    const Vector x = solution(solver, {1, -1});
    EXPECT_LE(std::abs(x[0] - x[1] - 1.0), promised_error<T>);
    EXPECT_TRUE(fails_with(ErrorCode::singular, "singular", [&] { solution(solver, {1, 1}); }));
  });
}

TEST_P(Pitfall, UnsortedRowsAndAValueUpdate) {
  const auto results = [](const std::function<int(const Entry&)>& place_in_row) {
    Random random(3, false);
    Matrix a = grid_matrix(5, Kind::general, random);
    std::sort(a.entries.begin(), a.entries.end(),
              [&](const Entry& p, const Entry& q) { return place_in_row(p) < place_in_row(q); });
    const Arrays<double> arrays(a, {Format::csr}), original(a, {Format::csr});
    Solver<double> solver(options());
    solver.factor(arrays.view());
    EXPECT_TRUE(arrays.outer == original.outer && arrays.inner == original.inner && arrays.values == original.values);
    for (Entry& entry : a.entries) entry.value *= 1 + entry.column % 3;
    solver.refactor(Arrays<double>(a, {Format::csr}).values.data());
    EXPECT_TRUE(solves(solver, a));
    return solution(solver, Vector(a.n, 1));
  };
  const Vector sorted = results([](const Entry& entry) { return entry.column; });
  EXPECT_EQ(results([](const Entry& entry) { return -entry.column; }), sorted);
  EXPECT_EQ(results([](const Entry& entry) { return entry.column == entry.row ? -1 : entry.column; }), sorted);
}

TEST_P(Pitfall, EntriesThatContradictADeclaredSymmetry) {
  const Arrays<double> both_triangles(dense_matrix(2, {2, 1, 1, 2}));
  MatrixView<double> view = both_triangles.view();
  view.pattern.conventions.storage = Storage::symmetric_lower;
  EXPECT_TRUE(fails_with(ErrorCode::invalid_input, "triangle", [&] { Solver<double>(options()).factor(view); }));
  for (const Matrix& a : {dense_matrix(2, {2, 1, 0.5, 2}), Matrix{2, {{0, 0, 2}, {1, 0, 1}, {1, 1, 2}}}})
    EXPECT_TRUE(fails_with(ErrorCode::invalid_input, "symmetric",
                           [&] { factored<double>(a, declaring(Kind::symmetric, options())); }));
}

TEST_P(Pitfall, ArraysThatAreReusedRightAfterFactoring) {
  const Matrix a = growing_matrix(30);
  Arrays<double> arrays(a, {Format::csr});
  Solver<double> solver(options());
  solver.factor(arrays.view());
  std::fill(arrays.outer.begin(), arrays.outer.end(), -1);
  std::fill(arrays.inner.begin(), arrays.inner.end(), -1);
  std::fill(arrays.values.begin(), arrays.values.end(), NAN);
  EXPECT_TRUE(solves(solver, a));
}

TEST_P(Pitfall, BadNumbersAreFoundWithTheirPosition) {
  Matrix a{100, {}};
  for (int i = 0; i < a.n; ++i) a.entries.push_back({i, i, 2});
  Solver<double> solver(options());
  for (const int base : {0, 1}) {
    const std::string position = std::to_string(56 + base);
    const auto refused = [&](const std::string& words, const std::function<void(Arrays<double>&)>& spoil) {
      Arrays<double> arrays(a, {Format::csr, {base}});
      spoil(arrays);
      return fails_with(ErrorCode::invalid_input, words, [&] { solver.factor(arrays.view()); });
    };
    EXPECT_TRUE(refused(position, [](auto& arrays) { arrays.inner[56] = 4000; }));
    EXPECT_TRUE(refused(position, [&](auto& arrays) { arrays.inner[56] = base - 1; }));
    EXPECT_TRUE(refused(position, [](auto& arrays) { arrays.outer[57] = 3; }));
    // The last is the NaN that a GPU's sweep takes for a value still to come.
    for (const double bad : {double(NAN), -HUGE_VAL, std::bit_cast<double>(std::int64_t{-1})}) {
      EXPECT_TRUE(refused(position, [&](auto& arrays) { arrays.values[56] = bad; }));
      solver.factor(Arrays<double>(a, {Format::csr, {base}}).view());
      Vector b(a.n, 1);
      b[56] = bad;
      EXPECT_TRUE(fails_with(ErrorCode::invalid_input, position, [&] { solution(solver, b); }));
      EXPECT_TRUE(solves(solver, a));
    }
  }
}

// In natural order an arrow matrix fills in completely: here to terabytes.
TEST_P(Pitfall, FactorsBeyond32BitCounts) {
  constexpr std::int64_t n = 500000;
  Matrix arrow{n, {{0, 0, n}}};
  for (int i = 1; i < n; ++i) arrow.entries.insert(arrow.entries.end(), {{i, 0, 1}, {i, i, 2}});
  const Arrays<double> arrays(arrow, {Format::triplets, {0, Storage::symmetric_lower}});
  Options chosen = options();
  chosen.ordering = Ordering::natural;
  Solver<double> solver(chosen);
  solver.analyze(arrays.view());
  EXPECT_EQ(solver.report().factor_entries, n * (n + 1) / 2);
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "AddressSanitizer ends the process when an allocation fails";
#endif
  EXPECT_TRUE(fails_with(ErrorCode::out_of_memory, "", [&] { solver.factor(arrays.view()); }));

  const Matrix small = dense_matrix(2, {2, 1, 1, 2});
  solver.factor(Arrays<double>(small).view());
  EXPECT_TRUE(solves(solver, small));
}

// A projection on the range may fail and be followed by another solve, which must still find b where it was.
TEST_P(Pitfall, ASingularSystemIsSolvedInPlaceAsItIsApart) {
  for (const int seed : {39, 54, 62, 66, 102}) {
    Random random(seed, false);
    const Matrix singular =
        seed % 3 == 0 ? curl_curl_matrix(3 + seed % 2, random)
                      : with_dependent_lines(grid_matrix(3, Kind::symmetric, random), 31, Kind::symmetric, random);
    const Matrix a = Units(singular.n, Kind::symmetric, seed % 5 * 10, random)(singular);
    const Vector solution = random.vector(a.n);
    std::vector<double> b(a.n);
    for (const Entry& entry : a.entries) b[entry.row] += (entry.value * solution[entry.column]).real();
    for (double& value : b) value *= 1 + 1e-7 * random.real();

    std::vector<double> apart(a.n), in_place = b;
    factored<double>(a, options()).solve(b, apart);
    factored<double>(a, options()).solve(in_place, in_place);
    EXPECT_EQ(in_place, apart) << seed;
  }
}

}  // namespace
}  // namespace frond::test
