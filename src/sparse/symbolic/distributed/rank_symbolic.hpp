// One rank's share of a symbolic factorization that is mapped to several ranks. "Whole" numbers and positions are those
// of the symbolic factorization before it was cut.
#pragma once

#include "misc/comm/communicator.hpp"
#include "sparse/symbolic/assembly_map.hpp"
#include "sparse/symbolic/distributed/mapping.hpp"

namespace frond {

// A child of a top front. The root of a subtree has the shape of a front without pivots on a grid of one rank.
struct TopChild {
  BlockCyclicShape shape;
  bool is_top;
  Index own;  // its number in RankSymbolic::tops or in the subtrees; `none` if this rank has no part of it
  Offset first_relative_index;  // where its update rows begin in RankSymbolic::relative_indices
};

// An entry of A in a top front, at a local row and column.
struct TopEntry {
  Index side, row, column;
};

struct TopFront {
  Index global_front;
  BlockCyclicShape shape;
  Index first_position;  // the whole position of its first pivot
  Index first_head_row;  // on the head of its grid, its first rank: where its rows begin in RankSymbolic::head_rows
  Range children;        // its part of RankSymbolic::children
  Range entries;         // its part of RankSymbolic::entries
};

struct RankSymbolic {
  // The rank's subtrees form a symbolic factorization of their own. Its positions are their pivots and then, left
  // unfactored, the pivots of top fronts that they update. Its row_order gives the whole position of each.
  SymbolicFactorization subtrees;
  AssemblyMap assembly_map;
  Array<Index> global_fronts;  // the whole number of each front of the subtrees; they ascend

  // The top fronts of which the rank has a part or a child, in the order that it takes them.
  Array<TopFront> tops;
  Array<TopChild> children;
  Array<Index> relative_indices;  // the row in the parent of each child's update rows
  Array<TopEntry> entries;
  Array<Index> entry_sources;  // the entry of the pattern for each of `entries`, as in AssemblyMap::sources

  // In a solve, the head of a top front's grid holds all of that front's rows of x. This array has the whole position
  // of each row of the fronts that the rank heads, one front after another.
  Array<Index> head_rows;
  // For each unfactored position of the subtrees, this array has the head row that eliminates it. Here the head rows
  // of all the ranks are numbered together, in the order of the ranks.
  Array<Index> unfactored_head_rows;
};

// Returns the share of each rank.
std::vector<RankSymbolic> cut_for_ranks(const SymbolicFactorization& symbolic, const AssemblyMap& assembly_map,
                                        const Mapping& mapping, int ranks, int threads);

// Sends each rank its share. The call is collective, and reads `shares` only on the first rank.
RankSymbolic deal_to_ranks(const Communicator& comm, const RankSymbolic* shares);

}  // namespace frond
