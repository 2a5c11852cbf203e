#include "sparse/numeric/distributed/top_fronts.hpp"

#include <utility>

#include "dense/scalapack/blas.hpp"
#include "dense/scalapack/front_solve.hpp"
#include "misc/executor.hpp"

namespace frond {

template <class T>
TopFronts<T>::TopFronts(const RankSymbolic& symbolic, Method method, int rank, int threads, bool on_host)
    : symbolic_(symbolic), rank_(rank), on_host_(on_host) {
  for (const TopFront& given : symbolic.tops) {
    const FrontShape& shape = given.shape;
    const bool is_held = shape.grid.holds(rank);
    Top& top = tops_.emplace_back(
        Top{given, {shape, method, is_held ? rank : shape.grid.first, threads}, is_held, rank == shape.grid.first});
    top.panel = std::exchange(panels_size_, panels_size_ + top.panels_size());
    top.first_step = std::exchange(steps_size_, steps_size_ + (is_held ? shape.pivots : 0));
    top.first_row = Index(positions_.size());
    for (Index i = 0; i < shape.rows && top.is_headed; ++i)
      positions_.push_back(i < shape.pivots ? given.first_position + i : none);
  }
  place_in_storage();
  for (Index number = 0; Top & top : tops_) {
    const ExtendAddPlan& made = top.assembly_plan.emplace(
        symbolic, number++, [&](Index k) -> const FrontLayout& { return tops_[k].front; }, rank);
    cutout_size_ = std::max(cutout_size_, made.cutout_size), mailbox_size_ = std::max(mailbox_size_, made.mailbox_size);
  }
}

// The storage begins with all the panels or, away from the host, with room for one at a time. An update matrix lasts
// until its parent is assembled, and takes the first gap that is free so long: on the host, that may be a later panel.
template <class T> void TopFronts<T>::place_in_storage() {
  storage_size_ = on_host_ ? panels_size_ : 0;
  for (const Top& top : tops_) storage_size_ = std::max(storage_size_, top.panels_size());
  for (Top& top : tops_) {
    top.front.panels_start = on_host_ ? top.panel : 0, top.front.updates_start = storage_size_;
    for (const TopChild& child : children_of(top))
      if (on_host_ && child.is_top && child.own != none)
        tops_[child.own].front.updates_start = top.panel + top.panels_size();
  }
  std::map<Offset, Offset> live;
  for (Top& top : tops_) {
    if (Offset& start = top.front.updates_start; top.updates_size() > 0) {
      for (const auto& [begin, end] : live)
        if (begin < start + top.updates_size()) start = std::max(start, end);
      storage_size_ = std::max(storage_size_, live[start] = start + top.updates_size());
    }
    for (const TopChild& child : children_of(top))
      if (child.is_top && child.own != none && tops_[child.own].updates_size() > 0)
        live.erase(tops_[child.own].front.updates_start);
  }
}

// The entries of A are a message of runs of one, all in row zero.
template <class T> Array<Run> TopFronts<T>::runs_of_entries() const {
  Array<Run> runs;
  for (const Top& top : tops_)
    for (Index e = top.symbolic.first_entry; e < top.symbolic.end_entry; ++e) {
      const TopEntry& entry = symbolic_.entries[e];
      runs.push_back({top.front.place_of(entry.side, entry.column).at(entry.row, entry.column), e, 0, 1});
    }
  return runs;
}

// From the rows of a front on its head to the update rows of its top children on theirs.
template <class T> Route<T> TopFronts<T>::link_children(const Top& top) const {
  Links sources, targets;
  for (const TopChild& child : children_of(top))
    for (Index u = 0; u < child.shape.updates() && child.is_top; ++u) {
      if (top.is_headed)
        sources[child.shape.grid.first].push_back(top.first_row + symbolic_.landings[child.landing + u]);
      if (child.shape.grid.first == rank_)
        targets[top.symbolic.shape.grid.first].push_back(tops_[child.own].first_row + child.shape.pivots + u);
    }
  return {*comm_, std::move(sources), std::move(targets)};
}

template <class T> Bytes TopFronts<T>::bytes() const {
  Offset messages = 0, operands = 0, runs = std::ssize(symbolic_.entries);
  for (const Top& top : tops_) {
    runs += std::ssize(top.assembly_plan->runs);
    if (!top.is_held) continue;
    messages = std::max(messages, FrontElimination<T>::host_workspace(top.front));
    operands = std::max(operands, TrailingUpdate<T>::operands(top.front));
  }
  constexpr Offset scalar = sizeof(T), run = sizeof(Run);
  const Offset in_workshop =
      (storage_size_ + cutout_size_ + mailbox_size_ + operands + std::ssize(symbolic_.entries)) * scalar + runs * run;
  const Offset on_host = messages * scalar + runs * run;
  return on_host_ ? Bytes{on_host + in_workshop, 0}
                  : Bytes{on_host + (panels_size_ + mailbox_size_) * scalar, in_workshop};
}

template <class T> Offset TopFronts<T>::scalars_sent() const {
  Offset count = 0;
  for (const Top& top : tops_) count += top.assembly_plan->sent;
  return count;
}

template <class T>
void TopFronts<T>::allocate(const Communicator& comm, std::unique_ptr<TileOperations<T>> workshop, bool direct) {
  comm_ = &comm, workshop_ = std::move(workshop);
  const auto scalars = [&](Offset count) {
    return std::static_pointer_cast<T>(workshop_->allocate(count * sizeof(T)));
  };
  storage_ = scalars(storage_size_), cutout_ = scalars(cutout_size_);
  mailbox_ = direct ? std::static_pointer_cast<T>(workshop_->allocate_mailbox(mailbox_size_ * sizeof(T)))
                    : scalars(mailbox_size_);
  wire_ = on_host_ || direct ? mailbox_
                             : std::static_pointer_cast<T>(workshop_->allocate_staging(mailbox_size_ * sizeof(T)));
  entries_ = scalars(std::ssize(symbolic_.entries));
  entry_runs_ = copy_to(*workshop_, runs_of_entries()), row_zero_ = copy_to(*workshop_, std::array<Index, 1>{});
  panels_.resize(on_host_ ? 0 : panels_size_), steps_.resize(steps_size_);
  for (Top& top : tops_) {
    top.to_children = link_children(top);
    top.assembly.emplace(*top.assembly_plan, comm,
                         Depot<T>{workshop_.get(), storage_.get(), cutout_.get(), mailbox_.get(), wire_.get()});
    if (!top.is_held) continue;
    top.front.workshop = workshop_.get(), top.front.storage = storage_.get();
    top.front.panels = (on_host_ ? storage_.get() : panels_.data()) + top.panel;
    top.front.steps = steps_.data() + top.first_step;
    elimination_.reserve(top.front);
    grids_[top.symbolic.shape.grid];
  }
  for (const Top& top : tops_)
    if (top.is_held) blas::reserve_buffers(top.front.threads);
  workshop_->rethrow_failure();
  comm.agree();
  // In an order that all the ranks share.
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
    if (!copy_update(root, rows, columns, to)) workshop_->clear(to, Offset{rows.size()} * columns.size());
  };
  workshop_->copy(entries, std::ssize(symbolic_.entries) * sizeof(T), entries_.get());
  FactorStatus status{.definite = true};
  bool out_of_memory = false;
  for (Top& top : tops_) {
    if (top.is_held) start_front(top);
    top.assembly->run(std::ref(copy_or_clear));
    if (!top.is_held) continue;
    const FrontOutcome outcome = elimination_.factor(top.front, rules);
    if (top.is_headed) record(top, outcome, status), out_of_memory = out_of_memory || outcome.out_of_memory;
  }
  workshop_->finish(), workshop_->rethrow_failure();
  if (out_of_memory) throw std::bad_alloc();
  return status;
}

template <class T> void TopFronts<T>::start_front(const Top& top) const {
  const SharedFront<T>& front = top.front;
  workshop_->clear(storage_.get() + front.panels_start, top.panels_size());
  workshop_->clear(storage_.get() + front.updates_start, top.updates_size());
  const Runs runs{
      {entry_runs_.get() + top.symbolic.first_entry, entry_runs_.get() + top.symbolic.end_entry}, row_zero_.get(), 1};
  workshop_->add(runs, entries_.get(), storage_.get());
}

template <class T> void TopFronts<T>::record(const Top& top, const FrontOutcome& outcome, FactorStatus& status) const {
  status.growth = std::max(status.growth, outcome.growth);
  if (const Index position = top.symbolic.first_position + outcome.not_positive; outcome.not_positive != none)
    status.not_positive = status.not_positive == none ? position : std::min(status.not_positive, position);
  for (Index j = 0; j < top.symbolic.shape.pivots && outcome.not_positive == none; ++j) {
    const Step<T>& step = top.front.steps[j];
    status.null += step.state == PivotState::null;
    status.failed += step.state == PivotState::failed;
    const Step<T>& next = top.front.steps[j + (step.state == PivotState::pair_first)];
    status.smallest_pivot = std::min<double>(status.smallest_pivot,
                                             pivot_size(step.state, step.diagonal, &step.subdiagonal, &next.diagonal));
    status.negative += negative_eigenvalues(step.state, step.diagonal, &step.subdiagonal, &next.diagonal);
    status.definite = status.definite && step.state == PivotState::single && real_part(step.diagonal) > 0 &&
                      step.diagonal == T(real_part(step.diagonal));
  }
}

template <class T> void TopFronts<T>::add_steps(Array<NumberedStep<T>>& steps) const {
  for (const Top& top : tops_)
    for (Index j = 0; j < top.symbolic.shape.pivots && top.is_headed; ++j) {
      steps.push_back({top.symbolic.first_position + j, top.front.steps[j]});
      for (Index& row : steps.back().step.order) row += top.symbolic.first_position;
    }
}

template <class T> void TopFronts<T>::prepare_to_solve(Index columns) {
  for (Top& top : tops_) {
    top.to_children.prepare(columns);
    if (top.is_held) reserve(sweep_workspace_, sweep_workspace(top.symbolic.shape, columns));
  }
}

template <class T> void TopFronts<T>::forward(T* vectors, Index columns, bool transposed) {
  const SerialBlas serial_blas;
  for (Top& top : tops_) {
    top.to_children.accumulate(vectors, vectors);
    if (top.is_held)
      sweep_forward(top.front, vectors + Offset{top.first_row} * columns, columns, transposed, sweep_workspace_.data());
  }
}

template <class T> void TopFronts<T>::backward(T* vectors, Index columns, bool transposed) {
  const SerialBlas serial_blas;
  for (auto top = tops_.rbegin(); top != tops_.rend(); ++top) {
    if (top->is_held)
      sweep_backward(top->front, vectors + Offset{top->first_row} * columns, columns, transposed,
                     sweep_workspace_.data());
    top->to_children.fetch(vectors, vectors);
  }
}

#define INSTANTIATE(T) template class TopFronts<T>;
FROND_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace frond
