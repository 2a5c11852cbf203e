// One analysis for many factorizations.
#include <set>
#include <thread>

#include "accuracy/hard_matrices.hpp"
#include "support/errors.hpp"

namespace frond::test {
namespace {

FROND_TEST_ON_EACH_DEVICE(SharedAnalysis);

template <class T> Analysis analysis_of(const MatrixView<T>& a, const Options& options) {
  Solver<T> solver(options);
  solver.analyze(a);
  return solver.analysis();
}

template <class T> Solver<T> factored_from(const Analysis& analysis, const Matrix& a) {
  Solver<T> solver(analysis);
  solver.refactor(Arrays<T>(a).values.data());
  return solver;
}

Matrix shifted(Matrix a, Value shift) {
  for (Entry& entry : a.entries)
    if (entry.row == entry.column) entry.value += shift;
  return a;
}

TEST_P(SharedAnalysis, ServesLiveFactorizationsOfEveryKindAndScalar) {
  Random random(1, false);
  const Matrix stiffness = grid_matrix(6, Kind::positive_definite, random);
  for (const bool has_values : {false, true}) {
    const Arrays<double> arrays(stiffness);
    const MatrixView<double> view{arrays.pattern(), has_values ? arrays.values.data() : nullptr};
    std::optional<Analysis> analysis = analysis_of(view, options());
    EXPECT_EQ(analysis->report().n, stiffness.n);
    EXPECT_GT(analysis->report().factor_entries, 0);

    Matrix general = stiffness;
    for (Entry& entry : general.entries) entry.value *= entry.row < entry.column ? 0.5 : 1;
    const Matrix indefinite = shifted(stiffness, -4.1), damped = shifted(stiffness, {-4.1, 0.3});
    auto definite_factors = factored_from<float>(*analysis, stiffness);
    auto indefinite_factors = factored_from<double>(*analysis, indefinite);
    auto general_factors = factored_from<double>(*analysis, general);
    auto damped_factors = factored_from<Value>(*analysis, damped);
    analysis.reset();

    EXPECT_EQ(definite_factors.report().method, Method::cholesky);
    EXPECT_EQ(general_factors.report().method, Method::lu);
    EXPECT_EQ(damped_factors.report().kind, Kind::symmetric);
    EXPECT_EQ(damped_factors.report().analyze_seconds, 0);
    EXPECT_TRUE(solves(definite_factors, stiffness));
    EXPECT_TRUE(solves(indefinite_factors, indefinite));
    EXPECT_TRUE(solves(general_factors, general, Operation::transpose));
    EXPECT_TRUE(solves(damped_factors, damped, Operation::conjugate_transpose, 3));
  }
}

TEST_P(SharedAnalysis, GivesTheBitsOfARefactorization) {
  Random random(2, false);
  for (const Matrix& a :
       {grid_matrix(6, Kind::positive_definite, random), grid_matrix(6, Kind::general, random),
        saddle_point(5, Kind::symmetric, 0, random), weak_diagonal_matrix(30, Kind::general, 0, random)}) {
    const Arrays<double> arrays(a);
    Solver<double> own(options());
    own.analyze(arrays.view());
    const Analysis analysis = own.analysis();
    own.refactor(arrays.values.data());
    auto further = factored_from<double>(analysis, a);
    const Vector b = random.vector(a.n);
    EXPECT_EQ(solution(further, b), solution(own, b));
    EXPECT_EQ(further.report().steps, own.report().steps);
  }
}

TEST_P(SharedAnalysis, IsLeftAloneByASolverThatNeedsOtherPivots) {
  Random random(3, false);
  Matrix weak = weak_diagonal_matrix(40, Kind::symmetric, 0, random);
  for (int i = 0; i < weak.n; ++i) weak.entries.push_back({i, i, 1e-14});
  const Matrix strong = shifted(weak, 100);
  const Analysis analysis = analysis_of(Arrays<double>(strong).view(), options());
  const Structure before = Solver<double>(analysis).structure();

  auto escalated = factored_from<double>(analysis, weak);
  EXPECT_TRUE(solves(escalated, weak));
  EXPECT_NE(escalated.structure().row_order, before.row_order);
  auto plain = factored_from<double>(analysis, strong);
  EXPECT_EQ(plain.structure().row_order, before.row_order);
  EXPECT_TRUE(solves(plain, strong));

  // What the first solver has learned can be shared in turn.
  auto heir = factored_from<double>(escalated.analysis(), weak);
  EXPECT_EQ(heir.structure().row_order, escalated.structure().row_order);
  EXPECT_TRUE(solves(heir, weak));
}

TEST_P(SharedAnalysis, KeepsTheSchurUnknownsAndYieldsToAnotherPattern) {
  Random random(4, false);
  const Matrix a = dense_matrix(3, {4, 1, 0, 1, 4, 2, 0, 2, 5});
  Options chosen = options();
  chosen.schur = {2};
  auto bordered = factored_from<double>(analysis_of(Arrays<double>(a).view(), chosen), shifted(a, 1));
  double s = 0;
  bordered.schur_complement({&s, 1});
  EXPECT_NEAR(s, 6 - 4 * 5.0 / 24, 1e-14);

  const Matrix other = grid_matrix(3, Kind::general, random);
  Solver<double> solver(analysis_of(Arrays<double>(a).view(), options()));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_state, "needs a factorization", [&] { solves(solver, a); }));
  solver.factor(Arrays<double>(other).view());
  EXPECT_TRUE(solves(solver, other));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_state, "analyzed", [&] { Solver<double>(options()).analysis(); }));
}

TEST_P(SharedAnalysis, OutlivesTheErrorsOfItsSolvers) {
  Random random(5, false);
  const Matrix a = grid_matrix(4, Kind::symmetric, random);
  const Analysis analysis = analysis_of(Arrays<double>(a).view(), options());
  Solver<double> solver(analysis);
  const Arrays<double> spoiled(shifted(a, NAN));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_input, "not finite", [&] { solver.refactor(spoiled.values.data()); }));
  solver.refactor(Arrays<double>(a).values.data());
  EXPECT_EQ(solver.report().analyze_seconds, 0);
  EXPECT_TRUE(solves(solver, a));
}

// These use an Analysis of their own process, also where the other tests run on ranks.

TEST_P(SharedAnalysis, NeitherOrdersNorMapsAgain) {
  Random random(6, false);
  for (const Matrix& a : {grid_matrix(6, Kind::symmetric, random), saddle_point(5, Kind::symmetric, 0, random),
                          weak_diagonal_matrix(30, Kind::general, 0, random)}) {
    std::set<std::string> spans;
    Options chosen = options();
    chosen.trace = [&](const Span& span) { spans.insert(span.name); };
    const Arrays<double> arrays(a);
    const Analysis analysis(arrays.view(), chosen);
    EXPECT_TRUE(spans.contains("index maps"));
    spans.clear();
    analysis.factorize(arrays.values.data());
    analysis.factorize(arrays.view());
    EXPECT_TRUE(spans.contains("factorization"));
    for (const char* step : {"pattern", "analysis", "index maps"}) EXPECT_FALSE(spans.contains(step)) << step;
  }
}

TEST_P(SharedAnalysis, ServesManyThreadsAtOnce) {
  Random random(7, false);
  const Matrix a = grid_matrix(9, Kind::positive_definite, random);
  const Arrays<double> arrays(a, {Format::csr, {0, Storage::symmetric_lower}});
  const Analysis analysis(MatrixView<double>{arrays.pattern()}, options());
  std::vector<std::jthread> threads;
  threads.reserve(6);
  for (int k = 0; k < 6; ++k)
    threads.emplace_back([&, k] {
      const Matrix own = shifted(a, {-0.7 * k, k % 2 * 0.1});
      Options chosen = options();
      chosen.threads = 1 + k % 2;
      frond::Solver<Value> solver(analysis, chosen);
      solver.refactor(Arrays<Value>(own, {Format::csr, {0, Storage::symmetric_lower}}).values.data());
      const Vector b = Random(k, true).vector(a.n);
      Vector x(a.n);
      solver.solve(b, x, all_operations[k % 3]);
      EXPECT_TRUE(within(promised_error<Value>, backward_error(applied(all_operations[k % 3], own), x, b))) << k;
      EXPECT_EQ(solver.report().threads, chosen.threads);
    });
}

}  // namespace
}  // namespace frond::test
