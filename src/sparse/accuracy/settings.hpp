#pragma once

#include <vector>

#include "misc/comm/communicator.hpp"
#include "misc/monitor.hpp"
#include "sparse/symbolic/assembly_tree.hpp"

namespace frond {

constexpr double default_tolerance(bool single_precision) { return single_precision ? 1e-5 : 1e-13; }

// What a solver's options mean for one pattern.
struct Settings {
  Kind kind = Kind::automatic;
  Ordering ordering = Ordering::automatic;
  std::vector<Index> given_order;
  int threads = 1;
  double tolerance = 0;
  bool check = true;
  bool low_precision = false;  // start with single-precision factors of a matrix in double
  OnSingular singular = OnSingular::automatic;
  const Monitor* monitor = nullptr;

  // Whether solves stand for one linear operator, a nonsingular one near A, which nothing but new values may change.
  bool is_fixed_operator() const { return !check || singular == OnSingular::perturb; }

  AnalysisRequest request(bool for_gpu) const {
    return {.ordering = ordering,
            .given_order = given_order,
            .matched_columns = {},
            .partners = {},
            .for_gpu = for_gpu,
            .threads = threads};
  }
};

// What all the parts of one solver work on. Every rank runs the same steps, and decides only on scalars that are the
// same on all: reductions, and what Communicator::on_first returns.
struct SolverContext {
  const Communicator& comm;
  const Pattern& pattern;  // the first rank has the whole pattern, and the others have one without rows
  Index n;                 // the order of A, on every rank
  const Settings& settings;
};

}  // namespace frond
