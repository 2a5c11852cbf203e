#pragma once

#include "numeric/problems.hpp"
#include "sparse/numeric/cuda/device_layout.hpp"

namespace frond::test {

// A problem with a dominant diagonal, its symbolic factorization, and layouts for it in double precision.
struct AnalyzedProblem {
  AnalyzedProblem(const Shape& shape, Method method)
      : problem(shape, {method, false, false}, Diagonal::dominant),
        symbolic(symbolic_factorization(problem.pattern, problem.tree, 1)),
        assembly_map(make_assembly_map(problem.pattern, symbolic, method != Method::lu, 1)) {}

  gpu::LayoutRequest request(Offset limit = gpu::LayoutRequest::no_limit, bool may_cut_fronts = true) const {
    return {problem.variant.method, sizeof(double), 1, limit, tuning, may_cut_fronts};
  }
  gpu::DeviceLayout within(Offset limit, bool may_cut_fronts = true) const {
    return {symbolic, assembly_map, request(limit, may_cut_fronts)};
  }
  gpu::DeviceLayout unlimited(bool may_cut_fronts = true) const {
    return within(gpu::LayoutRequest::no_limit, may_cut_fronts);
  }

  Problem problem;
  SymbolicFactorization symbolic;
  AssemblyMap assembly_map;
  gpu::Tuning tuning;
};

}  // namespace frond::test
