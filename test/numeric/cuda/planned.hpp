#pragma once

#include "numeric/problems.hpp"
#include "sparse/numeric/cuda/layout.hpp"

namespace frond::test {

struct Planned {
  Planned(const Shape& shape, Method method)
      : problem(shape, {method, false, false}, Diagonal::dominant),
        symbolic(symbolic_factorization(problem.pattern, problem.tree, 1)),
        assembly_map(make_assembly_map(problem.pattern, symbolic, method != Method::lu, 1)) {}

  gpu::Layout within(Offset bytes) const {
    return {symbolic, assembly_map, {problem.variant.method, sizeof(double), 1, bytes, sizes}};
  }
  gpu::Layout unlimited() const { return within(std::numeric_limits<Offset>::max()); }

  Problem problem;
  SymbolicFactorization symbolic;
  AssemblyMap assembly_map;
  gpu::Tuning sizes;
};

}  // namespace frond::test
