// Numbers at the ends of their range, and the classic matrices that defeat partial pivoting.
#include "accuracy/dense.hpp"
#include "accuracy/hard_matrices.hpp"
#include "support/errors.hpp"

namespace frond::test {
namespace {

FROND_TEST_ON_EACH_DEVICE(Extreme);

Vector times_power(Vector values, int exponent) {
  for (Value& value : values) value = {std::ldexp(value.real(), exponent), std::ldexp(value.imag(), exponent)};
  return values;
}

// The same system is solved with A times 2^p and b times 2^q, and the solution is judged after scaling back.
TEST_P(Extreme, HugeAndTinyEntries) {
  for_each_seed(4, []<class T>(T, int seed, Random& random) {
    const Kind kind = all_kinds[seed % 4];
    const Matrix a = kind == Kind::positive_definite ? grid_matrix(3, kind, random)
                                                     : rounded<T>(weak_diagonal_matrix(12, kind, 1, random));
    if (DenseFacts(a).condition > 500) return;
    const Vector b = random.vector(a.n);
    const int most = is_single<T> ? 112 : 1008;
    for (const auto& [p, q] : {std::pair(most, most), {-most, -most}, {0, most}, {0, -most}, {most, 0}, {-most, 0}}) {
      SCOPED_TRACE(std::to_string(p) + " and " + std::to_string(q));
      Matrix scaled = a;
      for (Entry& entry : scaled.entries) entry.value *= std::ldexp(1, p);
      Solver<T> solver = factored<T>(scaled, options());
      EXPECT_TRUE(
          within(promised_error<T>, backward_error(a, times_power(solution(solver, times_power(b, q)), p - q), b)));
      EXPECT_NEAR(std::log10(solver.condition() / DenseFacts(a).condition), -0.45, 0.5);
    }
  });
}

TEST_P(Extreme, ASolutionThatOverflowsIsAnErrorAndOneThatUnderflowsIsReturned) {
  for_each_real([]<class T>(T) {
    const int most = is_single<T> ? 100 : 1000;
    Solver<T> solver = factored<T>(dense_matrix(2, times_power({2, 1, 1, 3}, -most)), options());
    EXPECT_TRUE(fails_with(ErrorCode::inaccurate, "overflows", [&] { solution(solver, times_power({1, 1}, most)); }));
    solver = factored<T>(dense_matrix(2, times_power({2, 1, 1, 3}, most)), options());
    EXPECT_EQ(solution(solver, times_power({1, 1}, -most)), Vector(2));
    const int denormal = is_single<T> ? -140 : -1060;
    EXPECT_EQ(solution(solver, times_power({3, 4}, denormal + most)), times_power({1, 1}, denormal));
  });
}

// Growth is exponential whatever the threshold: 2^n for Wilkinson's matrix, and Wright's comes from multiple shooting.
TEST_P(Extreme, ExponentialGrowth) {
  for (const int n : {60, 200, 800}) {
    Matrix wilkinson{n, {}}, wright{n, {{0, n - 2, 1}, {1, n - 1, 1}}};
    for (int i = 0; i < n; ++i) {
      for (int j = n > 200 ? std::max(i - 20, 0) : 0; j <= i; ++j) wilkinson.entries.push_back({i, j, i == j ? 1 : -1});
      if (i < n - 1) wilkinson.entries.push_back({i, n - 1, 1});
      wright.entries.push_back({i, i, 1});
      if (i >= 2) wright.entries.insert(wright.entries.end(), {{i, i - 2, -0.95}, {i, (i ^ 1) - 2, -0.3}});
    }
    for (const Matrix& a : {wilkinson, wright})
      for (const Ordering ordering : {Ordering::automatic, Ordering::natural}) {
        SCOPED_TRACE(std::to_string(n) + " " + to_string(ordering) + " " + std::to_string(a.entries.size()));
        Options chosen = options();
        chosen.ordering = ordering;
        EXPECT_NO_THROW({
          Solver<double> solver = factored<double>(a, chosen);
          EXPECT_TRUE(solves(solver, a));
          EXPECT_EQ(solver.rank_deficiency(), 0);
        });
      }
  }
}

TEST_P(Extreme, HilbertMatrices) {
  for (const int n : {8, 10, 11, 13, 20, 100}) {
    Matrix a{n, {}};
    for (int k = 0; k < n * n; ++k) a.entries.push_back({k / n, k % n, 1.0 / (1 + k % n + int(k / n))});
    Solver<double> solver = factored<double>(a, options());
    const Vector b = product(a, Random(1, false).vector(n));
    EXPECT_NO_THROW(EXPECT_TRUE(within(promised_error<double>, backward_error(a, solution(solver, b), b))) << n) << n;
    EXPECT_TRUE(n > 10 || solves(solver, a)) << n;
    EXPECT_TRUE(n < 13 || fails_with(ErrorCode::singular, "singular", [&] { solves(solver, a); })) << n;
    EXPECT_NO_THROW(EXPECT_TRUE(within(promised_error<double>, backward_error(a, solution(solver, b), b))) << n) << n;
  }
}

}  // namespace
}  // namespace frond::test
