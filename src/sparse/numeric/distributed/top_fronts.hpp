// One rank's part of the top fronts, which lie above the subtrees and are shared by grids of ranks.
// allocate, factor, gather_front, forward and backward are collective.
#pragma once

#include <deque>
#include <optional>

#include "dense/scalapack/front_elimination.hpp"
#include "misc/comm/route.hpp"
#include "sparse/numeric/distributed/extend_add.hpp"
#include "sparse/numeric/factorization.hpp"

namespace frond {

// A step of the whole factorization. Its number, its row and its column are all whole positions.
template <class T> struct NumberedStep {
  Index number;
  PivotStep<T> step;
};

struct Bytes {
  Offset host = 0, device = 0;
};

template <class T> class TopFronts {
 public:
  // Lays out the fronts, and allocates little. `on_host` says whether the tile memory will be the host's. The symbolic
  // factorization must outlive this object.
  TopFronts(const RankSymbolic& symbolic, Method method, int rank, int threads, bool on_host);
  bool is_on_host() const { return on_host_; }
  // Estimates the memory that it takes once it is allocated.
  Bytes bytes() const;
  // Counts what this rank sends in the extend-adds of one factorization.
  Offset scalars_sent() const;
  // The communicator must outlive this object. MPI is given tile memory only if `takes_device_buffers`, and otherwise
  // host copies.
  void allocate(const Communicator& comm, std::unique_ptr<TileOperations<T>> operations, bool takes_device_buffers);

  // These allocate workspace, so the ranks must agree after each.
  void prepare_to_factor(const PivotRules& rules);
  void prepare_to_solve(Index columns);

  // `entries` are the values of RankSymbolic::entries, in host memory. copy_update returns whether it could make the
  // copy, and must not throw. The result is this rank's share of the status. A failure is thrown only after the last
  // message, so that no other rank is left waiting.
  FactorStatus factor(const T* entries, const PivotRules& rules,
                      const std::function<bool(Index root, Range rows, Range columns, T* to)>& copy_update);

  // Appends the steps of the fronts that this rank heads.
  void add_steps(Array<NumberedStep<T>>& steps) const;
  // Returns the pivot columns of the top front with this whole number on the head of its grid, and nothing on the other
  // ranks. They are as stored: only the entries under the diagonal have meaning, and dropped rows are not cleared.
  FrontFactors<T> gather_front(Index global_front) const;

  // A solve works on x, which has a row for each of RankSymbolic::head_rows, with its columns adjacent.
  //
  // `forward` takes the right-hand side in the pivot rows, by position, and zeros in the update rows. It calls
  // add_subtrees(), which must add the contributions of the subtrees to x, and leaves L^-1 P x by step.
  void forward(T* x, Index columns, bool transposed, const std::function<void()>& add_subtrees);
  // `backward` takes the pivot rows by step, and leaves the solution in them by position.
  void backward(T* x, Index columns, bool transposed);

 private:
  struct Top {
    const TopFront& symbolic;
    SharedFront<T> front;
    bool is_held;                // this rank is in the front's grid; otherwise it has only a child
    bool is_headed;              // this rank is the head of that grid
    Offset first_in_panels = 0;  // where its panels begin among those of all the fronts
    std::optional<ExtendAddPlan> extend_add_plan;
    std::optional<ExtendAdd<T>> extend_add;
    Route<T> to_children;  // from its head rows to the update rows of its top children

    Offset panels_size() const { return is_held ? front.sides() * front.panel_size() : 0; }
    Offset updates_size() const { return is_held ? front.sides() * front.update_size() : 0; }
  };

  // The head rows that a dropped step eliminates on each side, and the head row of the step itself.
  struct DroppedRow {
    Index by_position[2];
    Index by_step;
  };

  void lay_out_tile_memory();
  Array<ColumnSegment> segments_of_entries() const;
  Route<T> route_to_children(const Top& top) const;
  void assemble_entries(const Top& top) const;
  void list_dropped_rows(const Top& top);
  std::span<const TopChild> children_of(const Top& top) const {
    return std::span(symbolic_.children).subspan(top.symbolic.children.begin, top.symbolic.children.size());
  }

  const RankSymbolic& symbolic_;
  Method method_;
  int rank_;
  bool on_host_;
  const Communicator* comm_ = nullptr;
  std::unique_ptr<TileOperations<T>> operations_;
  std::map<GridShape, std::optional<ProcessGrid>> grids_;

  // These sizes count scalars.
  Offset panels_size_ = 0, fronts_size_ = 0, slice_size_ = 0, mailbox_size_ = 0;

  // These arrays are in tile memory; see ExtendAddMemory. The mailbox is allocated by itself because MPI may see it.
  std::shared_ptr<T> fronts_, slice_, mailbox_;
  std::shared_ptr<T> entries_;
  std::shared_ptr<ColumnSegment> entry_segments_;
  std::shared_ptr<Index> row_zero_;

  std::shared_ptr<T> mpi_mailbox_;
  Array<T> host_panels_;  // holds the factors, unless the tile memory is the host's
  Array<T> solve_workspace_;
  Array<DroppedRow> dropped_rows_;
  Array<T> dropped_values_;  // keeps those rows of the right-hand side during a forward solve
  std::deque<Top> tops_;
  FrontElimination<T> elimination_;
};

}  // namespace frond
