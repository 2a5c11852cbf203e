#include "numeric/conformance.hpp"
#include "sparse/numeric/host/host_factorization.hpp"

namespace frond::test {
namespace {

Subject host(const std::string& name, InstructionSet set, int threads) {
  return subject(
      name,
      [=] {
        if (!processor_runs(set)) GTEST_SKIP() << "this processor lacks " << name_of(set);
      },
      [=]<class F>(F, const SymbolicFactorization& symbolic, const AssemblyMap& assembly_map, Method method) {
        return make_host_factorization<F>(symbolic, assembly_map, method, threads, set);
      });
}

}  // namespace

INSTANTIATE_TEST_SUITE_P(Host, Conformance,
                         testing::Values(host("OneThread", best_instruction_set(), 1),
                                         host("SevenThreads", best_instruction_set(), 7),
                                         host("Avx2", InstructionSet::avx2, 3),
                                         host("Portable", InstructionSet::portable, 2)),
                         testing::PrintToStringParamName());

}  // namespace frond::test
