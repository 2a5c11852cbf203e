// The two sweeps of a solve through a shared front, by all the ranks of its grid.
#pragma once

#include "dense/scalapack/shared_front.hpp"

namespace frond {

inline Offset sweep_workspace(const FrontShape& shape, Index columns) { return 2 * Offset{shape.rows} * columns; }

// Only the head has `vectors`: one row for each of the front's, with the columns adjacent. The forward sweep condenses
// them, and leaves the pivot rows for the backward one, which needs the solution in the update rows.
template <class T>
void sweep_forward(const SharedFront<T>& front, T* vectors, Index columns, bool transposed, T* workspace);
template <class T>
void sweep_backward(const SharedFront<T>& front, T* vectors, Index columns, bool transposed, T* workspace);

}  // namespace frond
