// Block elimination of the pivot columns of a front that is split into tiles, for Cholesky, LDL^T, LDL^H and LU.
//
// A(i, j) is the tile in block row i and block column j. As in SLATE, every participant runs the same right-looking
// loop and computes only on the tiles that it holds. An MPI rank holds the tiles of a block-cyclic distribution. A task
// on the host holds a single tile, for which the loop amounts to a left-looking elimination of that tile.
#pragma once

#include <concepts>

#include "misc/types.hpp"

namespace frond {

// The tiles that one participant holds, with the operations on them. For LU, a tile under the diagonal stands for its
// counterpart above the diagonal too.
template <class Tiles>
concept HeldTiles = requires(Tiles& tiles, Index k) {
  // The participant takes part in the steps of this many blocks of pivots.
  { tiles.pivot_blocks() } -> std::same_as<Index>;
  // These tell whether it holds A(k, k), and whether it holds a tile under that.
  { tiles.holds_diagonal(k) } -> std::same_as<bool>;
  { tiles.holds_below(k) } -> std::same_as<bool>;

  // These compute on its own tiles, and neither wait nor send.
  tiles.factor_diagonal(k);
  tiles.solve_below(k);
  tiles.update_trailing(k);

  // These give it the tiles of others that it needs next: ranks broadcast them, and threads wait for them. They return
  // false if the front has been given up, as it is after a pivot of Cholesky that is not positive.
  { tiles.share_diagonal(k) } -> std::same_as<bool>;
  { tiles.share_below(k) } -> std::same_as<bool>;
};

// Turns the held tiles of the pivot columns into their parts of L, D and M. Returns false if the front was given up.
//
// P(k) and Q(k) are the pivoting inside diagonal block k. Two things remain for the caller, once it has accepted those
// pivots: to apply P(k) and Q(k) to the tiles left of the block, and to subtract L21 D M21^T from the update matrix.
template <HeldTiles Tiles> bool eliminate_by_blocks(Tiles& tiles) {
  for (Index k = 0; k < tiles.pivot_blocks(); ++k) {
    // P(k) A(k, k) Q(k) = L(k, k) D(k) M(k, k)^T
    if (tiles.holds_diagonal(k)) tiles.factor_diagonal(k);
    if (!tiles.share_diagonal(k)) return false;

    // L(i, k) = A(i, k) Q(k) M(k, k)^-T D(k)^-1      for i > k
    // M(i, k) = (P(k) A(k, i))^T L(k, k)^-T D(k)^-1  for i > k, if the method is LU
    if (tiles.holds_below(k)) tiles.solve_below(k);
    if (!tiles.share_below(k)) return false;

    // A(i, j) -= L(i, k) D(k) M(j, k)^T  for i, j > k, among the pivot columns and, for LU, the pivot rows
    tiles.update_trailing(k);
  }
  return true;
}

}  // namespace frond
