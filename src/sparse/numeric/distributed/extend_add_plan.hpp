// What one rank sends and receives to assemble a top front from its children's update matrices. Each round takes a few
// columns of every child, so that the messages need little room.
//
// A child's rows keep their order in the parent. So what one rank sends to another is the lower part of a product of
// some rows and some columns, which both can list by themselves: only values travel.
#pragma once

#include "dense/scalapack/front_layout.hpp"
#include "sparse/symbolic/distributed/rank_symbolic.hpp"

namespace frond {

struct ExtendAddPlan {
  // layout_of(k) is that of the rank's top front number k.
  ExtendAddPlan(const RankSymbolic& symbolic, Index top, const std::function<const FrontLayout&(Index)>& layout_of,
                int rank);

  // The runs of one side of one child in one round.
  struct Batch {
    Index root = none;  // for the sender of a subtree's update matrix, with the part to copy out
    Range rows, columns;
    Offset row_step = 1;
    Offset first_run = 0, end_run = 0;
    Index typical_count = 0;
  };
  struct Parcel {
    int peer;
    Offset start, count;
  };
  // The mailbox holds what goes to other ranks, then what stays, then what arrives.
  struct Round {
    std::vector<Batch> packs, adds;
    std::vector<Parcel> sends, receives;
    Offset end_of_sent = 0, end_of_kept = 0, end = 0;
  };

  std::vector<Round> rounds;
  Array<Run> runs;
  Array<Index> rows;
  Offset mailbox_size = 0, cutout_size = 0, sent = 0;  // in scalars
};

}  // namespace frond
