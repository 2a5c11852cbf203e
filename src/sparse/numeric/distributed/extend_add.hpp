// Carries out the plan of an extend-add, on persistent requests.
#pragma once

#include "sparse/numeric/distributed/extend_add_plan.hpp"

namespace frond {

// Where a rank's extend-adds work. All but `wire` is in the workshop.
template <class T> struct Depot {
  TileOperations<T>* workshop;
  T* storage;  // of the fronts
  T* cutout;   // for part of a subtree's update matrix
  T* mailbox;
  T* wire;  // what MPI sees: the mailbox, or a copy on the host
};

// As in Factorization, for this rank's subtrees. It must not throw.
template <class T> using CopyUpdate = std::function<void(Index root, Range rows, Range columns, T* to)>;

template <class T> class ExtendAdd {
 public:
  // The plan, and the depot's arrays, must outlive it.
  ExtendAdd(const ExtendAddPlan& symbolic, const Communicator& comm, const Depot<T>& depot);

  // Collective over the ranks that have a part of the front or of a child.
  void run(const CopyUpdate<T>& copy_update);

 private:
  Runs runs_of(const ExtendAddPlan::Batch& batch) const;

  const ExtendAddPlan& symbolic_;
  Depot<T> depot_;
  std::shared_ptr<Run> runs_;
  std::shared_ptr<Index> rows_;
  std::vector<Exchange> exchanges_;
};

}  // namespace frond
