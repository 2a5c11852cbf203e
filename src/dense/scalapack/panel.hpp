// The pivot columns of a shared front, factored by ScaLAPACK and PBLAS. The update matrix is left alone.
#pragma once

#include "dense/scalapack/shared_front.hpp"

namespace frond {

// Factors a diagonal block that holds the updates of the earlier ones, and tells the grid its steps. Returns a step
// whose pivot is at most `tiny`, which leaves the panel useless, or else `none`.
template <class T> Index cholesky_block(const SharedFront<T>& front, Index block, double tiny);

// Likewise for the whole panel, with partial pivoting among the pivot rows. `interchanges` has room for them and for a
// block more.
template <class T> Index lu_panel(const SharedFront<T>& front, double tiny, int* interchanges);

// Tells the grid the steps of a block, which the rank with its diagonal has made.
template <class T> void share_steps(const SharedFront<T>& front, Index block) {
  const Index begin = front.shape.start(block), end = front.shape.start(block + 1);
  front.grid->all().broadcast(front.steps + begin, end - begin,
                              front.down.owner(block) * front.across.count() + front.across.owner(block));
}

}  // namespace frond
