#include "sparse/numeric/host/solve_sweep.hpp"

namespace frond {
namespace {

constexpr Index block_order = 96;
constexpr Offset least_thread_bytes = 128 << 10;

// Most fronts are tiny, so with one column the rows are moved by plain loops, which cost less than a call.
template <class F, bool one_column> class SolveSweep final : Sweep {
 public:
  SolveSweep(const FrontStorage<F>& storage, const Kernels<F>& kernels, Dispatcher& dispatcher, Direction direction,
             FrontVectors<F> x, bool transposed)
      : storage_(storage),
        symbolic_(storage.symbolic()),
        layout_(storage.layout()),
        schedule_(dispatcher.schedule()),
        kernels_(kernels),
        dispatcher_(dispatcher),
        x_(x.rows.data),
        columns_(x.columns),
        padded_columns_(layout_.padded(x.columns)),
        upward_(direction == Direction::upward),
        conjugate_(is_complex<F> && is_hermitian(storage.method())),
        side_(upward_ == transposed ? sides_of(storage.method()) - 1 : 0) {}

  void sweep() {
    const Offset bytes = layout_.lasting * Offset(sizeof(F)) * ceil_div(step(), 8);
    dispatcher_.run(*this, upward_ ? Direction::upward : Direction::downward,
                    int(std::clamp<Offset>(bytes / least_thread_bytes, 1, schedule_.threads)));
    if (!upward_ || symbolic_.tree.first_pivot.back() == symbolic_.n()) return;
    for (Index root = 0; root < symbolic_.fronts(); ++root)
      if (symbolic_.tree.parent[root] == none)
        add({x_, columns(), update_rows(root)}, update_of(root, 0), {0, symbolic_.updates(root)});
  }

 private:
  // A front and the thread that is at work on it.
  struct Task {
    Index index, pivots, rows;
    bool pivoted;
    Strips<F> factor;
    Rows<F> w;
    Rows<F> x;  // from its first pivot
    int thread;
  };

  // A shared front gathers each block of rows, and then solves for each block.
  Index tasks(Index job) const override {
    const Job& own = schedule_.jobs[job];
    if (!own.shared) return 1;
    const Blocking blocking = blocking_of(own.fronts.begin);
    return blocking.blocks() + (upward_ ? blocking.blocks() : blocking.pivot_blocks());
  }

  void run(Index job, Index number, int thread) noexcept override {
    const Job& own = schedule_.jobs[job];
    if (own.shared) return run_block(task_for(own.fronts.begin, thread), number, dispatcher_.finished(job));
    upward_ ? forward_fronts(own.fronts, thread) : backward_fronts(own.fronts, thread);
  }

  [[gnu::flatten]] void forward_fronts(Range fronts, int thread) const {
    for (Index f = fronts.begin; f < fronts.end; ++f) {
      const Task task = task_for(f, thread);
      const Range pivots{task.factor.first_row, task.pivots}, rows{pivots.begin, task.rows};
      gather_children(task, rows);
      load_steps(task, pivots);
      kernels_.forward(task.factor, {rows, pivots}, {task.w, columns()});
      copy(task.x, task.w, without_padding(pivots));
    }
  }

  [[gnu::flatten]] void backward_fronts(Range fronts, int thread) const {
    for (Index f = fronts.end - 1; f >= fronts.begin; --f) {
      const Task task = task_for(f, thread);
      const Range pivots{task.factor.first_row, task.pivots}, rows{pivots.begin, task.rows};
      gather_solution(task, rows);
      backward(task, {rows, pivots});
      store_steps(task, pivots);
    }
  }

  // The blocks of pivots finish in order, so the count of finished tasks tells which are known.
  void run_block(const Task& task, Index number, const std::atomic<Index>& finished) const {
    const Blocking blocking = blocking_of(task.index);
    const Index blocks = blocking.blocks(), pivot_blocks = blocking.pivot_blocks(), turn = number - blocks;
    if (turn < 0) return upward_ ? gather_children(task, blocking[number]) : gather_solution(task, blocking[number]);
    const auto await = [&](Index known) { wait_for(finished, blocks + known); };
    await(0);

    if (!upward_) {
      const Range steps = blocking[pivot_blocks - 1 - turn];
      backward(task, {{task.pivots, task.rows}, steps});
      for (Index known = 0; known <= turn; ++known) {
        await(std::min(known + 1, turn));
        backward(task, {blocking[pivot_blocks - 1 - known], steps});
      }
      return store_steps(task, steps);
    }

    const Range rows = blocking[turn];
    const auto forward = [&](Range steps) { kernels_.forward(task.factor, {rows, steps}, {task.w, columns()}); };
    if (turn < pivot_blocks) load_steps(task, rows);
    // Only the latest blocks can still be in other threads' hands. The earlier ones are read in one long stretch.
    const Index needed = std::min(turn, pivot_blocks), early = std::clamp(turn + 1 - schedule_.threads, 0, needed);
    for (Index known = 0; known < needed;) {
      const Index begin = blocking[known].begin;
      await(known = std::max(known + 1, early));
      forward({begin, blocking[known - 1].end});
    }
    if (turn >= pivot_blocks) return;
    forward(rows);
    // Until the last block has loaded its steps, the x of a pivoted front holds rows that are still needed.
    if (!task.pivoted)
      copy(task.x, task.w, without_padding(rows));
    else if (turn == pivot_blocks - 1)
      copy(task.x, task.w, {0, task.pivots});
  }

  // w(rows) = the right-hand side and the children's updates. Pivots that were reordered take a detour through x.
  void gather_children(const Task& task, Range rows) const {
    const Range pivots = without_padding({rows.begin, std::min(rows.end, task.pivots)});
    clear(task, rows, pivots);
    copy(task.w, task.x, pivots);
    for (const Index child : symbolic_.children_of(task.index))
      add({task.w.data, step(), storage_.relative_indices(child)}, update_of(child, task.thread),
          storage_.landing_in(child, task.pivots, task.rows, rows));
    if (task.pivoted) copy(task.x, task.w, pivots);
  }

  // w(rows) = D^-1 x at the pivots, and x at the update rows.
  void gather_solution(const Task& task, Range rows) const {
    const Range pivots = without_padding({rows.begin, std::min(rows.end, task.pivots)});
    const BlockDiagonal<F> inverse = storage_.inverse(task.index);
    clear(task, rows, without_padding(rows));
    if (one_column && !task.pivoted)
      for (Index i = pivots.begin; i < pivots.end; ++i) task.w.data[i] = task.x.data[i] * inverse.diagonal[i];
    else
      kernels_.scale_rows(task.w, task.x, pivots, columns(), inverse, conjugate_);
    copy({task.w[task.pivots], step()}, {x_, columns(), update_rows(task.index)},
         without_padding({rows.begin - task.pivots, rows.end - task.pivots}));
  }

  // Zeroes the rows with their padding, perhaps sparing those that are about to be filled.
  void clear(const Task& task, Range rows, Range filled) const {
    const Index end = rows.begin + layout_.padded(rows.size());
    if (one_column || columns() < step() || filled.empty()) return std::fill(task.w[rows.begin], task.w[end], F(0));
    std::fill(task.w[rows.begin], task.w[filled.begin], F(0));
    std::fill(task.w[filled.end], task.w[end], F(0));
  }

  void load_steps(const Task& task, Range steps) const {
    if (task.pivoted) copy(task.w, in_order(task, side_), without_padding(steps));
  }
  void store_steps(const Task& task, Range steps) const { copy(in_order(task, side_), task.w, without_padding(steps)); }
  void backward(const Task& task, Tile tile) const {
    kernels_.backward(task.factor, tile, conjugate_, {task.w, columns()});
  }

  void copy(Rows<F> to, Rows<F> from, Range rows) const {
    if constexpr (one_column)
      for (Index i = rows.begin; i < rows.end; ++i) *to[i] = *from[i];
    else
      kernels_.copy_rows(to, from, rows, columns_);
  }

  void add(Rows<F> to, Rows<F> from, Range rows) const {
    if constexpr (one_column)
      for (Index i = rows.begin; i < rows.end; ++i) *to[i] += *from[i];
    else
      kernels_.add_rows(to, from, rows, columns_);
  }

  Task task_for(Index f, int thread) const {
    return {f,
            symbolic_.pivots(f),
            symbolic_.rows(f),
            storage_.is_pivoted(f),
            storage_.panel(f, side_),
            storage_.vectors(f, step(), thread),
            {x_ + Offset(symbolic_.tree.first_pivot[f]) * columns(), columns()},
            thread};
  }

  Rows<F> in_order(const Task& task, int side) const {
    return {task.x.data, columns(), task.pivoted ? storage_.order(task.index, side) : nullptr};
  }
  Rows<F> update_of(Index f, int thread) const {
    return {storage_.vectors(f, step(), thread)[symbolic_.pivots(f)], step()};
  }
  const Index* update_rows(Index f) const { return symbolic_.update_rows.data() + symbolic_.update_starts[f]; }
  Blocking blocking_of(Index f) const { return {layout_, symbolic_.pivots(f), symbolic_.rows(f), block_order}; }
  Index columns() const { return one_column ? 1 : columns_; }
  Index step() const { return one_column ? 1 : padded_columns_; }

  const FrontStorage<F>& storage_;
  const SymbolicFactorization& symbolic_;
  const Layout& layout_;
  const Schedule& schedule_;
  const Kernels<F>& kernels_;
  Dispatcher& dispatcher_;
  F* x_;
  Index columns_, padded_columns_;
  bool upward_, conjugate_;
  int side_;
};

}  // namespace

template <class F>
void solve_sweep(const FrontStorage<F>& storage, const Kernels<F>& kernels, Dispatcher& dispatcher, Direction direction,
                 FrontVectors<F> x, bool transposed) {
  if (x.columns == 1) SolveSweep<F, true>(storage, kernels, dispatcher, direction, x, transposed).sweep();
  if (x.columns > 1) SolveSweep<F, false>(storage, kernels, dispatcher, direction, x, transposed).sweep();
}

#define FROND_INSTANTIATE(F) \
  template void solve_sweep(const FrontStorage<F>&, const Kernels<F>&, Dispatcher&, Direction, FrontVectors<F>, bool);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond
