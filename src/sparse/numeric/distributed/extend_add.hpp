// The extend-add into a top front, which carries out an ExtendAddPlan on persistent requests.
#pragma once

#include "sparse/numeric/distributed/extend_add_plan.hpp"

namespace frond {

// The memory in which a rank's extend-adds work. All but `mpi_mailbox` is tile memory.
template <class T> struct ExtendAddMemory {
  TileOperations<T>* operations;
  T* fronts;       // the rank's parts of the top fronts
  T* slice;        // room for a slice of a subtree's update matrix
  T* mailbox;      // room for the messages of one round
  T* mpi_mailbox;  // what MPI is given: the mailbox itself, or room for a copy of it on the host
};

// Does what Factorization::copy_update does, for this rank's subtrees. It must not throw.
template <class T> using CopyUpdate = std::function<void(Index root, Range rows, Range columns, T* to)>;

template <class T> class ExtendAdd {
 public:
  // The plan and the memory must outlive this object.
  ExtendAdd(const ExtendAddPlan& plan, const Communicator& comm, const ExtendAddMemory<T>& memory);

  // All the ranks that have a part of the front or of a child must call this.
  void run(const CopyUpdate<T>& copy_update);

 private:
  ColumnSegments segments_of(const ExtendAddPlan::Batch& batch) const;

  const ExtendAddPlan& plan_;
  ExtendAddMemory<T> memory_;
  // These are copies of the plan's arrays in tile memory.
  std::shared_ptr<ColumnSegment> segments_;
  std::shared_ptr<Index> rows_;
  std::vector<Exchange> exchanges_;  // one for each round
};

}  // namespace frond
