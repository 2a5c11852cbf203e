// What one rank has to know of a plan that is mapped to several.
#pragma once

#include "misc/comm/communicator.hpp"
#include "sparse/symbolic/assembly_map.hpp"
#include "sparse/symbolic/distributed/mapping.hpp"

namespace frond {

// Of a top front. The root of a subtree counts as a front without pivots on a grid of one rank.
struct TopChild {
  FrontShape shape;
  bool is_top;
  Index own;       // where this rank has a part of it: its number among the rank's top fronts, or in its subtrees' plan
  Offset landing;  // the start of its update rows in RankSymbolic::landings
};

// An entry of A in a top front, at a local row and column.
struct TopEntry {
  Index side, row, column;
};

struct TopFront {
  FrontShape shape;
  Index first_position;
  Index first_child, end_child;
  Index first_entry, end_entry;
};

struct RankSymbolic {
  // Its subtrees. Their positions come first, then the top ones that they reach; the orders give the whole plan's.
  SymbolicFactorization symbolic;
  AssemblyMap assembly_map;

  // The top fronts of which it has a part or a child, in the order that it takes them.
  Array<TopFront> tops;
  Array<TopChild> children;
  Array<Index> landings;  // the row in the parent of each child's update rows
  Array<TopEntry> entries;
  Array<Index> entry_sources;  // as in a scatter
};

std::vector<RankSymbolic> cut_for_ranks(const SymbolicFactorization& symbolic, const AssemblyMap& assembly_map,
                                        const Mapping& mapping, int ranks, int threads);

// Collective. The first rank gives the plans of all.
RankSymbolic deal_to_ranks(const Communicator& comm, const RankSymbolic* plans);

}  // namespace frond
