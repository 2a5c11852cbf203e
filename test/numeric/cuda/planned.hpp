#pragma once

#include "numeric/problems.hpp"
#include "sparse/numeric/cuda/layout.hpp"

namespace frond::test {

struct Planned {
  Planned(const Shape& shape, Method method)
      : problem(shape, {method, false, false}, Diagonal::dominant),
        plan(make_plan(problem.pattern, problem.tree, 1)),
        scatter(make_scatter(problem.pattern, plan, method != Method::lu, 1)) {}

  gpu::Layout within(Offset bytes) const {
    return {plan, scatter, {problem.variant.method, sizeof(double), 1, bytes, sizes}};
  }
  gpu::Layout unlimited() const { return within(std::numeric_limits<Offset>::max()); }

  Problem problem;
  Plan plan;
  Scatter scatter;
  gpu::Tuning sizes;
};

}  // namespace frond::test
