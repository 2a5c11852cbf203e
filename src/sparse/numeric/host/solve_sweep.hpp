// The two sweeps of a solve. Going up, each front passes a vector of updates to its parent, so that the order of every
// sum is fixed. Going down, each reads the solution at its update rows.
#pragma once

#include "sparse/numeric/host/dispatcher.hpp"
#include "sparse/numeric/host/storage.hpp"

namespace frond {

// Upward, x = L^-1 P x; downward, x = Q M^-T D^-1 x. L and M change places if transposed, and so do P and Q.
template <class F>
void solve_sweep(const FrontStorage<F>& storage, const Kernels<F>& kernels, Dispatcher& dispatcher, Direction direction,
                 FrontVectors<F> x, bool transposed);

}  // namespace frond
