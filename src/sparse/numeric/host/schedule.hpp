// The assembly tree cut into jobs for a team of threads: serial subtrees below, and fronts that threads share above.
// The cut is that of Geist and Ng, "Task scheduling for parallel sparse Cholesky factorization".
#pragma once

#include <vector>

#include "dense/host/strips.hpp"
#include "dense/pivots.hpp"
#include "misc/lists.hpp"
#include "sparse/symbolic/symbolic_factorization.hpp"

namespace frond {

// Orders of tiles, which are whole numbers of strips and of the product's groups of strips.
constexpr Index smallest_tile = 96;
constexpr Index serial_tile = 2 * smallest_tile;
constexpr Index largest_tile = 3 * smallest_tile;

// Consecutive fronts. Those whose parents lie outside the job all have the same one.
struct Job {
  Range fronts;
  double seconds = 0;   // an estimate, for one thread
  bool shared = false;  // a single front, on which threads work together
  Index tile = serial_tile;
  Index assembly_tile = serial_tile;  // a multiple of the other
};

// Jobs are numbered in postorder.
struct Schedule {
  std::vector<Job> jobs;
  Array<Index> parent;
  Lists children;
  int threads = 1;  // as many as the work can keep busy

  Index size() const { return Index(jobs.size()); }
  Index job_of(Index front) const;
};

// Fronts that would need much of a thread's stack are shared, however little time they take.
Schedule factor_schedule(const SymbolicFactorization& symbolic, Method method, int scalar_bytes, int threads);
Schedule solve_schedule(const SymbolicFactorization& symbolic, int scalar_bytes, int threads);

}  // namespace frond
