// The host's operations on the tiles of a panel, with the choice of pivots. The fronts of one process and the fronts
// that ranks share are both factored with these.
#pragma once

#include <span>

#include "dense/host/kernels.hpp"
#include "dense/host/shared_loop.hpp"

namespace frond {

// Returns the scalars of workspace that an Eliminator needs for diagonal blocks of this order, padding included.
constexpr Offset eliminator_workspace(Index order, Index height) { return 2 * Offset(order + height) * (order + 1); }

// A block or a tile that is to be factored must hold the updates of all the earlier blocks, and have its rows and
// columns in their original order.
template <class F> class Eliminator {
 public:
  Eliminator(const Kernels<F>& kernels, const PivotRules& rules, std::span<F> workspace)
      : kernels_(kernels), rules_(rules), workspace_(workspace) {}

  // Factors a diagonal block: in its given order if that passes the threshold, otherwise with pivoting inside it.
  void factor_block(const HostFront<F>& front, Range block, EliminationOutcome& outcome) const;

  // Turns a tile under a factored block into its part of L and M. This needs a workspace of only one strip of the tile.
  void factor_below(const HostFront<F>& front, Tile tile, EliminationOutcome& outcome) const;

  // Subtracts L(rows, block) D(block) M(columns, block)^T from a tile of the panel, and likewise on the other side.
  void update_tile(const HostFront<F>& front, Tile tile, Range block) const {
    for (int side = 0; side < front.sides(); ++side)
      kernels_.subtract_product(front.panel[side], tile, front, side, without_padding(block), false);
  }

  // Permutes the rows to the left of a factored block as it permuted its own. No update may still need them.
  void reorder_left(const HostFront<F>& front, Range block) const;

  // Factors the assembled panel with pivoting over all of it. Allocates a copy if the workspace cannot hold one.
  void factor_panel(const HostFront<F>& front, SharedLoop& loop, EliminationOutcome& outcome) const;

 private:
  enum class Backup { save, restore };
  void back_up_block(const HostFront<F>& front, Range block, Backup direction) const;

  const Kernels<F>& kernels_;
  const PivotRules& rules_;
  std::span<F> workspace_;
};

}  // namespace frond
