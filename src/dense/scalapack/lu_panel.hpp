// LU of the pivot columns and the pivot rows of a shared front, by ScaLAPACK and PBLAS.
#pragma once

#include <optional>

#include "dense/scalapack/shared_front.hpp"

namespace frond {

// Factors the host's panels with partial pivoting among the pivot rows, and leaves the update matrix alone. It is
// collective over the grid, and returns this rank's share of the outcome. If a pivot is at most `tiny`, it returns
// nothing on all the ranks, and the panels are useless.
//
// The last two arguments are workspace. Both have room for the front's pivots, and `interchanges` for a block more.
template <class T>
std::optional<EliminationOutcome> factor_lu_panel(SharedFront<T>& front, double tiny, int* interchanges,
                                                  PivotStep<T>* steps);

}  // namespace frond
