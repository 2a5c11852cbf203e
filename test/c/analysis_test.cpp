// One frond_analysis for many solvers.
#include <thread>

#include "c/handle.hpp"

namespace frond::test {
namespace {

FROND_TEST_ON_EACH_DEVICE(AnalysisFromC);

using AnalysisHandle = std::unique_ptr<frond_analysis, decltype(&frond_destroy_analysis)>;

AnalysisHandle analysis_of(frond_solver* solver) {
  frond_analysis* analysis = nullptr;
  EXPECT_EQ(frond_get_analysis(solver, &analysis), FROND_SUCCESS) << frond_message(solver);
  return {analysis, frond_destroy_analysis};
}

// Analyzes the pattern alone.
AnalysisHandle analyze(frond_solver* solver, const Matrix& a) {
  const Arrays<double> arrays(a);
  frond_matrix pattern = matrix_of(arrays);
  pattern.values = nullptr;
  EXPECT_EQ(frond_analyze(solver, &pattern), FROND_SUCCESS) << frond_message(solver);
  return analysis_of(solver);
}

template <class T> void factor_from(frond_solver* solver, const frond_analysis* analysis, const Matrix& a) {
  const Arrays<T> arrays(a);
  EXPECT_EQ(frond_set_analysis(solver, analysis, matrix_of(arrays).scalar), FROND_SUCCESS) << frond_message(solver);
  EXPECT_EQ(frond_refactor(solver, arrays.values.data()), FROND_SUCCESS) << frond_message(solver);
}

template <class T> testing::AssertionResult solves_with(frond_solver* solver, const Matrix& a) {
  const Vector b(a.n, 1);
  std::vector<T> x = as<T>(b);
  if (frond_solve(solver, FROND_PLAIN, 1, x.data(), a.n, x.data(), a.n))
    return testing::AssertionFailure() << frond_message(solver);
  return within(promised_error<T>, backward_error(a, {x.begin(), x.end()}, b));
}

double number(frond_solver* solver, const char* name) {
  double value = NAN;
  EXPECT_EQ(frond_get_number(solver, name, &value), FROND_SUCCESS) << frond_message(solver);
  return value;
}

Matrix grid(int seed, bool is_complex = false) {
  Random random(seed, is_complex);
  return grid_matrix(5, Kind::general, random);
}

TEST_P(AnalysisFromC, ServesValuesAndMatricesOfEachScalarType) {
  const AnalysisHandle analysis = analyze(Handle(options()), grid(1));
  const Handle by_values(options());
  const Handle by_matrix(options());
  ASSERT_EQ(frond_set_analysis(by_matrix, analysis.get(), FROND_DOUBLE), FROND_SUCCESS);
  EXPECT_GT(number(by_matrix, "factor_entries"), 0);
  for_each_scalar([&]<class T>(T) {
    const Matrix a = grid(2, complex_type<T>);
    const Arrays<T> arrays(a);
    const frond_matrix view = matrix_of(arrays);
    factor_from<T>(by_values, analysis.get(), a);
    ASSERT_EQ(frond_factor(by_matrix, &view), FROND_SUCCESS);
    for (frond_solver* solver : {by_values.get(), by_matrix.get()}) {
      EXPECT_TRUE(solves_with<T>(solver, a));
      EXPECT_EQ(number(solver, "analyze_s"), 0);
    }
  });

  const Matrix other = dense_matrix(2, {2, 1, 0, 4});
  const Arrays<double> arrays(other);
  const frond_matrix view = matrix_of(arrays);
  ASSERT_EQ(frond_factor(by_matrix, &view), FROND_SUCCESS);
  EXPECT_TRUE(solves_with<double>(by_matrix, other));
}

TEST_P(AnalysisFromC, IsDestroyedInAnyOrderWithItsSolvers) {
  const Matrix a = grid(1);
  std::array<int, 3> order{0, 1, 2};
  do {
    std::array<Handle, 2> solvers{Handle(options()), Handle(options())};
    AnalysisHandle analysis = analyze(solvers[0], a);
    ASSERT_EQ(frond_set_analysis(solvers[1], analysis.get(), FROND_DOUBLE), FROND_SUCCESS);
    for (const int destroyed : order) {
      if (destroyed == 2) analysis.reset();
      if (destroyed < 2) solvers[destroyed].reset();
      const Handle further(options());
      ASSERT_EQ(frond_set_analysis(further, analysis.get(), FROND_DOUBLE) == FROND_SUCCESS, analysis != nullptr);
      for (frond_solver* solver : {solvers[0].get(), solvers[1].get(), analysis ? further.get() : nullptr}) {
        if (!solver) continue;
        ASSERT_EQ(frond_refactor(solver, Arrays<double>(a).values.data()), FROND_SUCCESS);
        EXPECT_TRUE(solves_with<double>(solver, a));
      }
    }
  } while (std::ranges::next_permutation(order).found);
}

TEST_P(AnalysisFromC, ServesManyThreadsAtOnce) {
  const AnalysisHandle analysis = analyze(Handle(options()), grid(1));
  std::array<std::jthread, 6> threads;
  for (int k = 0; k < std::ssize(threads); ++k)
    threads[k] = std::jthread([&, k] {
      const Handle solver(options());
      const Matrix a = grid(k, true);
      factor_from<Value>(solver, analysis.get(), a);
      EXPECT_TRUE(solves_with<Value>(solver, a));
    });
}

TEST_P(AnalysisFromC, PassesOnItsOptionsButNotItsProgressFunction) {
  const auto count = [](void* calls, int /*phase*/, double /*fraction*/) { return ++*static_cast<int*>(calls); };
  const Matrix a = dense_matrix(2, {2, 4, 1, 5});
  const std::int64_t unknown = 1;
  int first_calls = 0;
  const Handle first(options());
  ASSERT_FALSE(frond_set_option(first, "threads", "3") || frond_set_schur(first, 1, &unknown) ||
               frond_set_progress(first, count, &first_calls));
  const AnalysisHandle analysis = analyze(first, a);
  const int calls_of_analysis = first_calls;

  int own_calls = 0;
  const Handle heir(options());
  const Handle own(options());
  ASSERT_FALSE(frond_set_option(own, "threads", "1") || frond_set_progress(own, count, &own_calls));
  for (frond_solver* solver : {heir.get(), own.get()}) {
    factor_from<double>(solver, analysis.get(), a);
    double s = 0;
    EXPECT_EQ(frond_get_schur(solver, &s, 1), FROND_SUCCESS);
    EXPECT_NEAR(s, 3, 1e-14);
  }
  EXPECT_EQ(number(heir, "threads"), 3);
  EXPECT_EQ(number(own, "threads"), 1);
  EXPECT_EQ(first_calls, calls_of_analysis);
  EXPECT_GT(own_calls, 0);
}

TEST_P(AnalysisFromC, RefusesMisuseAndNeverSolvesWithOldFactors) {
  const Matrix a = grid(1);
  const AnalysisHandle analysis = analyze(Handle(options()), a);
  const Handle solver(options());
  frond_analysis* result = analysis.get();
  EXPECT_TRUE(solver.refuses(frond_get_analysis(solver, &result), FROND_INVALID_STATE, "needs a matrix"));
  EXPECT_EQ(result, nullptr);
  EXPECT_EQ(frond_get_analysis(nullptr, &result), FROND_INVALID_INPUT);
  EXPECT_EQ(frond_set_analysis(nullptr, analysis.get(), FROND_DOUBLE), FROND_INVALID_INPUT);
  frond_destroy_analysis(nullptr);

  std::vector<double> x(a.n, 1);
  const auto solve = [&] { return frond_solve(solver, FROND_PLAIN, 1, x.data(), a.n, x.data(), a.n); };
  factor_from<double>(solver, analysis.get(), a);
  EXPECT_TRUE(solver.refuses(frond_get_analysis(solver, nullptr), FROND_INVALID_INPUT, "null pointer"));
  EXPECT_TRUE(solver.refuses(frond_set_analysis(solver, nullptr, FROND_DOUBLE), FROND_INVALID_INPUT, "null pointer"));
  EXPECT_EQ(solve(), FROND_INVALID_STATE);

  factor_from<double>(solver, analysis.get(), a);
  EXPECT_TRUE(solver.refuses(frond_set_analysis(solver, analysis.get(), 77), FROND_INVALID_INPUT, "scalar type 77"));
  EXPECT_EQ(solve(), FROND_INVALID_STATE);

  ASSERT_EQ(frond_set_analysis(solver, analysis.get(), FROND_DOUBLE), FROND_SUCCESS);
  EXPECT_TRUE(solver.refuses(solve(), FROND_INVALID_STATE, "needs a factorization"));
  EXPECT_TRUE(solver.refuses(frond_refactor(solver, nullptr), FROND_INVALID_INPUT, "null pointer"));
  ASSERT_EQ(frond_set_option(solver, "threads", "1"), FROND_SUCCESS);
  EXPECT_EQ(frond_refactor(solver, Arrays<double>(a).values.data()), FROND_INVALID_STATE);
}

}  // namespace
}  // namespace frond::test
