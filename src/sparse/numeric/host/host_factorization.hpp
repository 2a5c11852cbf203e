#pragma once

#include <memory>

#include "dense/host/instruction_set.hpp"
#include "misc/monitor.hpp"
#include "sparse/numeric/factorization.hpp"

namespace frond {

// Allocates the factors and their workspace. The plan and the scatter must outlive the result. With whole_front, a
// large front whose pivots cannot be found inside its diagonal blocks allocates a copy of its panel for the search.
template <class F>
std::unique_ptr<Factorization<F>> make_host_factorization(const SymbolicFactorization& symbolic,
                                                          const AssemblyMap& assembly_map, Method method, int threads,
                                                          InstructionSet set = best_instruction_set(),
                                                          const Monitor* monitor = nullptr);

// What make_host_factorization would allocate.
Offset host_factorization_bytes(const SymbolicFactorization& symbolic, Method method, int scalar_bytes, int threads);

}  // namespace frond
