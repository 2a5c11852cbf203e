#include "sparse/numeric/distributed/top_fronts.hpp"

#include <utility>

#include "dense/scalapack/blas.hpp"
#include "dense/scalapack/front_solve.hpp"
#include "misc/executor.hpp"
#include "sparse/numeric/status.hpp"

namespace frond {

template <class T>
TopFronts<T>::TopFronts(const RankSymbolic& symbolic, Method method, int rank, int threads, bool on_host)
    : symbolic_(symbolic), method_(method), rank_(rank), on_host_(on_host) {
  for (const TopFront& given : symbolic.tops) {
    const GridShape& grid = given.shape.grid;
    const bool is_held = grid.holds(rank);
    tops_.push_back(
        Top{given, {given.shape, method, is_held ? rank : grid.first, threads}, is_held, rank == grid.first});
    tops_.back().first_in_panels = panels_size_;
    panels_size_ += tops_.back().panels_size();
  }
  lay_out_tile_memory();
  const auto layout_of = [&](Index k) -> const FrontLayout& { return tops_[k].front; };
  for (Index k = 0; k < std::ssize(tops_); ++k) {
    const ExtendAddPlan& plan = tops_[k].extend_add_plan.emplace(symbolic, k, layout_of, rank);
    slice_size_ = std::max(slice_size_, plan.slice_size);
    mailbox_size_ = std::max(mailbox_size_, plan.mailbox_size);
  }
}

// On the host the memory begins with the panels of all the fronts, and on a GPU with room for one front's at a time.
// An update matrix lasts until its parent is assembled, and takes the first gap that is free for so long. On the host
// that may be in the panels of the fronts after its parent.
template <class T> void TopFronts<T>::lay_out_tile_memory() {
  const auto is_held_top = [](const TopChild& child) { return child.is_top && child.own != none; };
  fronts_size_ = on_host_ ? panels_size_ : 0;
  for (const Top& top : tops_) fronts_size_ = std::max(fronts_size_, top.panels_size());

  // Each update matrix first gets the lowest start that the panels allow.
  for (Top& top : tops_) {
    top.front.panels_start = on_host_ ? top.first_in_panels : 0;
    top.front.updates_start = fronts_size_;
    for (const TopChild& child : children_of(top))
      if (on_host_ && is_held_top(child))
        tops_[child.own].front.updates_start = top.first_in_panels + top.panels_size();
  }

  // It then moves past the other update matrices that are in use.
  std::map<Offset, Offset> in_use;  // maps their starts to their ends
  for (Top& top : tops_) {
    if (top.updates_size() > 0) {
      Offset& start = top.front.updates_start;
      for (const auto& [begin, end] : in_use)
        if (begin < start + top.updates_size()) start = std::max(start, end);
      in_use[start] = start + top.updates_size();
      fronts_size_ = std::max(fronts_size_, start + top.updates_size());
    }
    for (const TopChild& child : children_of(top))
      if (is_held_top(child) && tops_[child.own].updates_size() > 0) in_use.erase(tops_[child.own].front.updates_start);
  }
}

// The entries of A are added as a message is. Each is a segment of its own, in row zero of a column that begins at it.
template <class T> Array<ColumnSegment> TopFronts<T>::segments_of_entries() const {
  Array<ColumnSegment> segments;
  for (const Top& top : tops_)
    for (Index e = top.symbolic.entries.begin; e < top.symbolic.entries.end; ++e) {
      const TopEntry& entry = symbolic_.entries[e];
      segments.push_back({top.front.address_of(entry.side, entry.column).at(entry.row, entry.column), e, 0, 1});
    }
  return segments;
}

template <class T> Route<T> TopFronts<T>::route_to_children(const Top& top) const {
  const int head = top.symbolic.shape.grid.first;
  Links sources, targets;
  for (const TopChild& child : children_of(top)) {
    if (!child.is_top) continue;
    const int child_head = child.shape.grid.first;
    const Index* relative_indices = symbolic_.relative_indices.data() + child.first_relative_index;
    for (Index u = 0; u < child.shape.updates(); ++u) {
      if (rank_ == head) sources[child_head].push_back(top.symbolic.first_head_row + relative_indices[u]);
      if (rank_ == child_head)
        targets[head].push_back(symbolic_.tops[child.own].first_head_row + child.shape.pivots + u);
    }
  }
  return {*comm_, std::move(sources), std::move(targets)};
}

template <class T> Bytes TopFronts<T>::bytes() const {
  const Offset entries = std::ssize(symbolic_.entries);
  Offset segments = entries;
  Offset host_workspace = 0;
  Offset tile_workspace = 0;
  for (const Top& top : tops_) {
    segments += std::ssize(top.extend_add_plan->segments);
    if (!top.is_held) continue;
    host_workspace = std::max(host_workspace, EliminationWorkspace<T>::host_size(top.front));
    tile_workspace = std::max(tile_workspace, TrailingWorkspace<T>::tile_size(top.front));
  }
  constexpr Offset scalar = sizeof(T);
  const Offset segment_bytes = segments * Offset(sizeof(ColumnSegment));
  const Offset in_tiles =
      (fronts_size_ + slice_size_ + mailbox_size_ + tile_workspace + entries) * scalar + segment_bytes;
  const Offset in_host = host_workspace * scalar + segment_bytes;
  if (on_host_) return {in_host + in_tiles, 0};
  return {in_host + (panels_size_ + mailbox_size_) * scalar, in_tiles};
}

template <class T> Offset TopFronts<T>::scalars_sent() const {
  Offset count = 0;
  for (const Top& top : tops_) count += top.extend_add_plan->sent;
  return count;
}

template <class T>
void TopFronts<T>::allocate(const Communicator& comm, std::unique_ptr<TileOperations<T>> operations,
                            bool takes_device_buffers) {
  comm_ = &comm;
  operations_ = std::move(operations);
  const auto typed = [](const std::shared_ptr<void>& memory) { return std::static_pointer_cast<T>(memory); };
  const Offset mailbox_bytes = mailbox_size_ * sizeof(T);
  fronts_ = typed(operations_->allocate(fronts_size_ * sizeof(T)));
  slice_ = typed(operations_->allocate(slice_size_ * sizeof(T)));
  mailbox_ =
      typed(takes_device_buffers ? operations_->allocate_mailbox(mailbox_bytes) : operations_->allocate(mailbox_bytes));
  mpi_mailbox_ = on_host_ || takes_device_buffers ? mailbox_ : typed(operations_->allocate_staging(mailbox_bytes));
  entries_ = typed(operations_->allocate(std::ssize(symbolic_.entries) * sizeof(T)));
  entry_segments_ = copy_to(*operations_, segments_of_entries());
  row_zero_ = copy_to(*operations_, std::array<Index, 1>{});
  host_panels_.resize(on_host_ ? 0 : panels_size_);

  const ExtendAddMemory<T> memory{operations_.get(), fronts_.get(), slice_.get(), mailbox_.get(), mpi_mailbox_.get()};
  for (Top& top : tops_) {
    top.to_children = route_to_children(top);
    top.extend_add.emplace(*top.extend_add_plan, comm, memory);
    if (!top.is_held) continue;
    top.front.operations = operations_.get();
    top.front.tile_memory = fronts_.get();
    top.front.panels = (on_host_ ? fronts_.get() : host_panels_.data()) + top.first_in_panels;
    top.front.steps.reserve(top.symbolic.shape.pivots);
    elimination_.reserve(top.front);
    grids_.try_emplace(top.symbolic.shape.grid);
  }
  for (const Top& top : tops_)
    if (top.is_held) blas::reserve_buffers(top.front.threads);
  operations_->rethrow_failure();
  comm.agree();

  // Making a grid is collective over its ranks, and the map gives all of them the same order.
  for (auto& [shape, grid] : grids_) grid.emplace(comm, shape);
  for (Top& top : tops_)
    if (top.is_held) top.front.grid = &*grids_[top.symbolic.shape.grid];
}

template <class T> void TopFronts<T>::prepare_to_factor(const PivotRules& rules) {
  for (const Top& top : tops_)
    if (top.is_held) elimination_.reserve_for(top.front, rules);
}

template <class T>
FactorStatus TopFronts<T>::factor(const T* entries, const PivotRules& rules,
                                  const std::function<bool(Index, Range, Range, T*)>& copy_update) {
  const SerialBlas serial_blas;
  const auto copy_or_clear = [&](Index root, Range rows, Range columns, T* to) {
    if (!copy_update(root, rows, columns, to)) operations_->clear(to, Offset{rows.size()} * columns.size());
  };
  operations_->copy(entries, std::ssize(symbolic_.entries) * sizeof(T), entries_.get());
  EliminationOutcome total;
  Index not_positive = none;
  bool out_of_memory = false;
  for (Top& top : tops_) {
    if (top.is_held) assemble_entries(top);
    top.extend_add->run(std::ref(copy_or_clear));
    if (!top.is_held) continue;
    const std::optional<EliminationOutcome> outcome = elimination_.factor(top.front, rules);
    if (!outcome) {
      out_of_memory = out_of_memory || top.is_headed;
      continue;
    }
    total.include(*outcome);
    if (outcome->not_positive != none)
      not_positive = first_position_of(not_positive, top.symbolic.first_position + outcome->not_positive);
  }
  operations_->finish();
  operations_->rethrow_failure();
  if (out_of_memory) throw std::bad_alloc();

  dropped_rows_.clear();
  for (const Top& top : tops_)
    if (top.is_headed) list_dropped_rows(top);
  return status_of(total, method_, not_positive);
}

// Clears a front, and adds the entries of A to it.
template <class T> void TopFronts<T>::assemble_entries(const Top& top) const {
  operations_->clear(fronts_.get() + top.front.panels_start, top.panels_size());
  operations_->clear(fronts_.get() + top.front.updates_start, top.updates_size());
  const Range entries = top.symbolic.entries;
  const std::span<const ColumnSegment> segments(entry_segments_.get() + entries.begin, entries.size());
  operations_->add({segments, row_zero_.get(), 1}, entries_.get(), fronts_.get());
}

template <class T> void TopFronts<T>::list_dropped_rows(const Top& top) {
  const PivotSteps<T>& steps = top.front.steps;
  const Index first = top.symbolic.first_head_row;
  for (Index j = 0; j < top.symbolic.shape.pivots; ++j)
    if (is_dropped(steps.d().states[j]))
      dropped_rows_.push_back({{first + steps.order(0)[j], first + steps.order(1)[j]}, first + j});
}

template <class T> void TopFronts<T>::add_steps(Array<NumberedStep<T>>& steps) const {
  for (const Top& top : tops_) {
    if (!top.is_headed) continue;
    for (Index j = 0; j < top.symbolic.shape.pivots; ++j) {
      PivotStep<T> step = top.front.steps[j];
      for (Index& row : step.order) row += top.symbolic.first_position;
      steps.push_back({top.symbolic.first_position + j, step});
    }
  }
}

// Each rank of the grid puts its tiles into a matrix of zeros, and the head gets the sum.
template <class T> FrontFactors<T> TopFronts<T>::gather_front(Index global_front) const {
  const auto is_wanted = [&](const Top& top) { return top.is_held && top.symbolic.global_front == global_front; };
  const auto top = std::ranges::find_if(tops_, is_wanted);
  FrontFactors<T> factors;
  const std::array sides{&factors.l, &factors.m};
  const int held_sides = top == tops_.end() ? 0 : top->front.sides();
  for (int side = 0; side < held_sides; ++side) {
    const BlockCyclicShape& shape = top->front.shape;
    sides[side]->assign(Offset{shape.rows} * shape.pivots, T(0));
    const Columns<T> whole{sides[side]->data(), shape.rows};
    for (Index k = 0; k < shape.pivot_blocks(); ++k) top->front.export_tiles(side, k, whole.from(0, shape.start(k)));
  }
  comm_->agree();
  for (int side = 0; side < held_sides; ++side)
    top->front.grid->all().sum(sides[side]->data(), std::ssize(*sides[side]), 0);
  if (held_sides == 0 || !top->is_headed) return {};
  return factors;
}

template <class T> void TopFronts<T>::prepare_to_solve(Index columns) {
  for (Top& top : tops_) {
    top.to_children.prepare(columns);
    if (top.is_held) reserve(solve_workspace_, front_solve_workspace(top.symbolic.shape, columns));
  }
  reserve(dropped_values_, std::ssize(dropped_rows_) * columns);
}

template <class T>
void TopFronts<T>::forward(T* x, Index columns, bool transposed, const std::function<void()>& add_subtrees) {
  const SerialBlas serial_blas;
  // The stored factors keep what earlier steps put in the row of a dropped step, where L has a unit row. Its column is
  // zero, so no other row depends on it, and it is enough to put its right-hand side back at the end.
  const IndexedRows<T> rows{x, columns};
  const IndexedRows<T> saved{dropped_values_.data(), columns};
  const auto dropped = Index(dropped_rows_.size());
  for (Index k = 0; k < dropped; ++k)
    std::copy_n(rows[dropped_rows_[k].by_position[transposed ? 1 : 0]], columns, saved[k]);

  add_subtrees();
  for (Top& top : tops_) {
    top.to_children.accumulate(x, x);
    if (top.is_held)
      solve_forward(top.front, rows[top.symbolic.first_head_row], columns, transposed, solve_workspace_.data());
  }

  for (Index k = 0; k < dropped; ++k) std::copy_n(saved[k], columns, rows[dropped_rows_[k].by_step]);
}

template <class T> void TopFronts<T>::backward(T* x, Index columns, bool transposed) {
  const SerialBlas serial_blas;
  const IndexedRows<T> rows{x, columns};
  for (auto top = tops_.rbegin(); top != tops_.rend(); ++top) {
    if (top->is_held)
      solve_backward(top->front, rows[top->symbolic.first_head_row], columns, transposed, solve_workspace_.data());
    top->to_children.fetch(x, x);
  }
}

#define INSTANTIATE(T) template class TopFronts<T>;
FROND_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace frond
