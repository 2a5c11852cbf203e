// The part that one task has in the block elimination of a large front on the host: a single tile of the panel.
#pragma once

#include "dense/block_elimination.hpp"
#include "dense/host/eliminator.hpp"

namespace frond {

// Holds tile (i, j), with i >= j, for eliminate_by_blocks. blocks[k] is the range of rows of block k. await(row, count)
// waits until the first `count` tiles of a block row are finished, and returns false if the front has been given up.
template <class F, class Blocks, class Await> class TileTask {
 public:
  TileTask(const Eliminator<F>& eliminator, const HostFront<F>& front, const Blocks& blocks, Index i, Index j,
           Await await, EliminationOutcome& outcome)
      : eliminator_(eliminator),
        front_(front),
        blocks_(blocks),
        i_(i),
        j_(j),
        tile_{blocks[i], blocks[j]},
        await_(await),
        outcome_(outcome) {}

  Index pivot_blocks() const { return j_ + 1; }
  bool holds_diagonal(Index k) const { return k == j_ && i_ == j_; }
  bool holds_below(Index k) const { return k == j_ && i_ > j_; }

  void factor_diagonal(Index /*k*/) const { eliminator_.factor_block(front_, tile_.columns, outcome_); }
  void solve_below(Index /*k*/) const { eliminator_.factor_below(front_, tile_, outcome_); }
  void update_trailing(Index k) const {
    if (k < j_) eliminator_.update_tile(front_, tile_, blocks_[k]);
  }

  // The solve needs tile (k, k), and the update needs tiles (i, k) and (j, k).
  bool share_diagonal(Index k) const { return !holds_below(k) || await_(k, k + 1); }
  bool share_below(Index k) const { return k == j_ || (await_(i_, k + 1) && await_(j_, k + 1)); }

 private:
  const Eliminator<F>& eliminator_;
  const HostFront<F>& front_;
  const Blocks& blocks_;
  Index i_, j_;
  Tile tile_;
  Await await_;
  EliminationOutcome& outcome_;
};

}  // namespace frond
