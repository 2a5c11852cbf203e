// Many factorizations on the host that hold one symbolic factorization and its assembly maps.
#include <gtest/gtest.h>

#include <latch>
#include <thread>

#include "dense/host/front.hpp"
#include "numeric/problems.hpp"
#include "sparse/numeric/host/host_factorization.hpp"
#include "sparse/numeric/host/layout.hpp"

namespace frond::test {
namespace {

// A real symmetric matrix that needs pivoting, in a tree with serial units and shared fronts.
struct AnalyzedProblem {
  Problem problem{{{{150, 2}, {9, 2}, {330, 6}, {40, 5}, {1, 5}, {60, 6}, {230, none}}, 0, 2},
                  {Method::ldlt, false, false},
                  Diagonal::paired};
  SymbolicFactorization symbolic = symbolic_factorization(problem.pattern, problem.tree, 1);
  AssemblyMap symmetric_map = make_assembly_map(problem.pattern, symbolic, true, 1);
  AssemblyMap unsymmetric_map = make_assembly_map(problem.pattern, symbolic, false, 1);

  const AssemblyMap& map_for(Method method) const { return method == Method::lu ? unsymmetric_map : symmetric_map; }
};

HostLayoutKey key_for(Method method, int scalar_bytes, int threads) {
  return {sides_of(method), scalar_bytes, vector_bytes(best_instruction_set()) / scalar_bytes, threads};
}

// Makes a factorization of a multiple of the matrix, and returns the real parts of its solution for a vector of ones.
template <class F>
std::vector<double> solution(const AnalyzedProblem& shared, Method method, int threads, int multiple) {
  const AssemblyMap& map = shared.map_for(method);
  std::vector<F> entries;
  entries.reserve(map.sources.size());
  for (const Index k : map.sources) entries.push_back(F(Real<F>(multiple * shared.problem.values[k].real())));
  const auto factorization = make_host_factorization<F>(shared.symbolic, map, method, threads);
  factorization->factor(entries.data(), {});
  std::vector<F> x(shared.symbolic.n(), F(1));
  factorization->solve(x.data(), 1, false);
  std::vector<double> parts(x.size());
  std::ranges::transform(x, parts.begin(), [](F entry) { return real_part(entry); });
  return parts;
}

TEST(Sharing, OneLayoutServesTheEstimateAndEveryLikeFactorization) {
  const AnalyzedProblem shared;
  const SymbolicFactorization& symbolic = shared.symbolic;
  const Offset bytes = host_factorization_bytes(symbolic, Method::ldlt, sizeof(double), 3);
  const auto made_again = [] {
    ADD_FAILURE() << "the estimate did not leave its layout in the cache";
    return nullptr;
  };
  const auto layout = symbolic.derived.find_or_make<HostLayout>(key_for(Method::ldlt, sizeof(double), 3), made_again);
  ASSERT_TRUE(layout);

  const auto holders = layout.use_count();
  const auto first = make_host_factorization<double>(symbolic, shared.symmetric_map, Method::ldlt, 3);
  const auto second = make_host_factorization<double>(symbolic, shared.symmetric_map, Method::cholesky, 3);
  const auto third = make_host_factorization<Complex<float>>(symbolic, shared.symmetric_map, Method::ldlh, 3);
  EXPECT_EQ(layout.use_count(), holders + 3);
  EXPECT_EQ(host_factorization_bytes(symbolic, Method::ldlt, sizeof(double), 3), bytes);
}

TEST(Sharing, ALayoutStaysCachedWhileAFactorizationHoldsIt) {
  const AnalyzedProblem shared;
  const HostLayoutKey key = key_for(Method::ldlt, sizeof(double), 3);
  auto holder = make_host_factorization<double>(shared.symbolic, shared.symmetric_map, Method::ldlt, 3);
  const std::weak_ptr<const HostLayout> layout = host_layout(shared.symbolic, key);
  for (const HostLayoutKey& other : {key_for(Method::lu, sizeof(double), 3), key_for(Method::ldlt, sizeof(float), 3),
                                     key_for(Method::ldlt, sizeof(double), 1)})
    EXPECT_NE(host_layout(shared.symbolic, other), layout.lock());
  EXPECT_EQ(host_layout(shared.symbolic, key), layout.lock());
  holder.reset();
  EXPECT_TRUE(layout.expired());
}

TEST(Sharing, FactorizationsOnManyThreadsHaveTheBitsOfSeparateOnes) {
  struct Case {
    std::vector<double> (*solve)(const AnalyzedProblem&, Method, int, int);
    Method method;
    int threads;
  };
  const std::vector<Case> cases{{solution<double>, Method::ldlt, 3},       {solution<double>, Method::ldlt, 3},
                                {solution<double>, Method::ldlt, 1},       {solution<double>, Method::lu, 2},
                                {solution<float>, Method::ldlt, 3},        {solution<Complex<float>>, Method::ldlh, 3},
                                {solution<Complex<double>>, Method::lu, 2}};
  const AnalyzedProblem shared;
  std::latch start(std::ssize(cases));
  std::vector<std::jthread> threads;
  threads.reserve(cases.size());
  for (int k = 0; k < std::ssize(cases); ++k)
    threads.emplace_back([&, k] {
      // Each thread has other values, so that any workspace that two of them shared would show.
      const Case& own = cases[k];
      const std::vector<double> alone = own.solve(AnalyzedProblem(), own.method, own.threads, k + 1);
      start.arrive_and_wait();
      for (int round = 0; round < 4; ++round)
        EXPECT_EQ(own.solve(shared, own.method, own.threads, k + 1), alone) << "case " << k;
    });
}

}  // namespace
}  // namespace frond::test
