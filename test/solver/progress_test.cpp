// What a solver tells its caller while it works.
#include <map>
#include <thread>

#include "solver/systems.hpp"
#include "support/errors.hpp"

namespace frond::test {
namespace {

FROND_TEST_ON_EACH_DEVICE(Watched);

TEST_P(Watched, ReportsEachPhaseInOrderOnTheCallersThread) {
  Random random(1, false);
  const Matrix a = grid_matrix(24, Kind::general, random);
  std::vector<std::pair<Phase, double>> seen;
  Options chosen = options();
  chosen.threads = 1;
  chosen.progress = [&, caller = std::this_thread::get_id()](const Progress& progress) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    EXPECT_TRUE(0 <= progress.fraction && progress.fraction <= 1);
    return seen.emplace_back(progress.phase, progress.fraction), true;
  };
  Solver<double> solver = factored<double>(a, chosen);
  EXPECT_GT(seen.back().second, 0.5);
  solution(solver, random.vector(64 * a.n));
  EXPECT_TRUE(std::ranges::is_sorted(seen));
  EXPECT_EQ(seen.front(), std::pair(Phase::analysis, 0.0));
  EXPECT_EQ(seen.back(), std::pair(Phase::solution, 0.5));
}

TEST_P(Watched, CanBeCancelledAtEachReportAndThenGivesTheSameBits) {
  Random random(2, false);
  for (const auto& [kind, threads] :
       {std::pair(Kind::positive_definite, 1), {Kind::symmetric, 2}, {Kind::general, 3}}) {
    const Matrix a = grid_matrix(21, kind, random);
    const Arrays<double> arrays(a);
    const Vector b = random.vector(a.n);
    Options chosen = options();
    chosen.threads = threads;
    Solver<double> unwatched = factored<double>(a, chosen);
    const Vector expected = solution(unwatched, b);

    int left = 0;
    chosen.progress = [&](const Progress& /*progress*/) { return left-- != 0; };
    for (int allowed = 0; left < 0 || allowed == 0; ++allowed) {
      Solver<double> solver(chosen);
      left = allowed;
      const auto work = [&] { solver.factor(arrays.view()), solution(solver, b); };
      const testing::AssertionResult stopped = fails_with(ErrorCode::cancelled, "cancelled", work);
      EXPECT_EQ(bool(stopped), left < 0) << stopped.message();
      const int after = std::exchange(left, -1);
      solver.factor(arrays.view());
      EXPECT_TRUE(solution(solver, b) == expected) << allowed;
      left = after;
    }
  }
}

TEST_P(Watched, TracesWorkInsideTheCallsThatCausedIt) {
  Random random(3, false);
  const Matrix a = grid_matrix(16, Kind::positive_definite, random);
  std::map<std::string, Span> calls;
  std::vector<Span> work;
  Options chosen = options();
  chosen.trace = [&](const Span& span) {
    span.track == Span::Track::call ? void(calls[span.name] = span) : work.push_back(span);
  };
  Solver<double> solver = factored<double>(a, chosen);
  ASSERT_FALSE(work.empty());
  for (const Span& span : work) {
    EXPECT_EQ(span.track, on_gpu() ? Span::Track::stream : Span::Track::thread);
    EXPECT_TRUE(calls.at("analysis").end <= span.begin && span.begin <= span.end) << span.name;
  }
  EXPECT_TRUE(solves(solver, a));
  EXPECT_LE(calls.at("factorization").end, calls.at("solve").begin);
  EXPECT_LE(calls.at("triangular solves").end, calls.at("solve").end);
}

}  // namespace
}  // namespace frond::test
