// One rank's part of the fronts above the subtrees. allocate, factor and the sweeps are collective.
#pragma once

#include <deque>
#include <optional>

#include "dense/scalapack/front_elimination.hpp"
#include "misc/comm/route.hpp"
#include "sparse/numeric/distributed/extend_add.hpp"
#include "sparse/numeric/factorization.hpp"

namespace frond {

// A step of the whole factorization, with its orders as positions.
template <class T> struct NumberedStep {
  Index number;
  Step<T> step;
};

struct Bytes {
  Offset host = 0, device = 0;
};

template <class T> class TopFronts {
 public:
  // Plans, for a workshop that is the host or is not, and allocates little. The plan must outlive it.
  TopFronts(const RankSymbolic& symbolic, Method method, int rank, int threads, bool on_host);
  bool is_on_host() const { return on_host_; }
  Bytes bytes() const;
  Offset scalars_sent() const;
  // The transport must outlive it. MPI is given the workshop's own memory only if `direct`.
  void allocate(const Communicator& comm, std::unique_ptr<TileOperations<T>> workshop, bool direct);

  // The ranks must agree after each of these, which make room.
  void prepare_to_factor(const PivotRules& rules);
  void prepare_to_solve(Index columns);

  // `entries` are in the plan's order, on the host. copy_update tells whether it could, and must not throw. The status
  // counts each front on one rank. It throws only when all ranks are through.
  FactorStatus factor(const T* entries, const PivotRules& rules,
                      const std::function<bool(Index root, Range rows, Range columns, T* to)>& copy_update);
  void add_steps(Array<NumberedStep<T>>& steps) const;

  // The rows of the fronts that this rank heads: the position of each that is a pivot, and `none` for the others.
  const Array<Index>& positions() const { return positions_; }

  // On vectors with those rows, of which the update rows start as zeros.
  void forward(T* vectors, Index columns, bool transposed);
  void backward(T* vectors, Index columns, bool transposed);

 private:
  struct Top {
    const TopFront& symbolic;
    SharedFront<T> front;
    bool is_held, is_headed;
    Offset panel = 0, first_step = 0;  // in the arrays below
    Index first_row = 0;               // among the vectors
    std::optional<ExtendAddPlan> assembly_plan;
    std::optional<ExtendAdd<T>> assembly;
    Route<T> to_children;

    Offset panels_size() const { return is_held ? front.sides() * front.panel_size() : 0; }
    Offset updates_size() const { return is_held ? front.sides() * front.update_size() : 0; }
  };

  void place_in_storage();
  Array<Run> runs_of_entries() const;
  Route<T> link_children(const Top& top) const;
  void start_front(const Top& top) const;
  void record(const Top& top, const FrontOutcome& outcome, FactorStatus& status) const;
  std::span<const TopChild> children_of(const Top& top) const {
    return {symbolic_.children.data() + top.symbolic.first_child, symbolic_.children.data() + top.symbolic.end_child};
  }

  const RankSymbolic& symbolic_;
  int rank_;
  bool on_host_;
  const Communicator* comm_ = nullptr;
  std::unique_ptr<TileOperations<T>> workshop_;
  std::map<GridShape, std::optional<ProcessGrid>> grids_;

  Offset panels_size_ = 0, steps_size_ = 0, storage_size_ = 0, cutout_size_ = 0, mailbox_size_ = 0;
  // In the workshop. MPI sees the mailbox, which therefore is an allocation of its own.
  std::shared_ptr<T> storage_, cutout_, mailbox_, entries_;
  std::shared_ptr<Run> entry_runs_;
  std::shared_ptr<Index> row_zero_;
  // On the host, unless the workshop has them there.
  std::shared_ptr<T> wire_;
  Array<T> panels_;

  Array<T> sweep_workspace_;
  Array<Step<T>> steps_;
  Array<Index> positions_;
  std::deque<Top> tops_;
  FrontElimination<T> elimination_;
};

}  // namespace frond
