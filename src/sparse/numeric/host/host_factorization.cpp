#include "sparse/numeric/host/host_factorization.hpp"

#include "sparse/numeric/host/dropped_steps.hpp"
#include "sparse/numeric/host/factor_sweep.hpp"
#include "sparse/numeric/host/solve_sweep.hpp"

namespace frond {
namespace {

template <class F> class HostFactorization final : public Factorization<F> {
 public:
  HostFactorization(const SymbolicFactorization& symbolic, const AssemblyMap& assembly_map, Method method, int threads,
                    InstructionSet set, const Monitor* monitor)
      : symbolic_(symbolic),
        kernels_(kernels_for<F>(set)),
        layout_(symbolic, method, sizeof(F), vector_bytes(set) / sizeof(F), threads),
        storage_(symbolic, layout_, method),
        dispatcher_(layout_.solving, threads, monitor),
        sweep_(storage_, assembly_map, kernels_, threads, monitor) {}

  FactorStatus factor(const F* entries, const PivotRules& rules) override {
    dropped_.clear();
    const FactorStatus status = sweep_.factor(entries, rules);
    if (status.null + status.failed > 0) dropped_.find(storage_);
    return status;
  }

  void forward(F* x, Index columns, bool transposed) override {
    const int side = transposed ? sides_of(storage_.method()) - 1 : 0;
    dropped_.pass_through(side, x, columns, [&] {
      solve_sweep(storage_, kernels_, dispatcher_, Direction::upward, {{x, columns}, columns}, transposed);
    });
  }

  void backward(F* x, Index columns, bool transposed) override {
    solve_sweep(storage_, kernels_, dispatcher_, Direction::downward, {{x, columns}, columns}, transposed);
  }

  Pivots<F> pivots() const override {
    const auto steps = std::size_t(symbolic_.fronts() > 0 ? symbolic_.tree.first_pivot[symbolic_.fronts()] : 0);
    Pivots<F> pivots{std::vector<Index>(steps), std::vector<Index>(steps), std::vector<PivotState>(steps),
                     std::vector<F>(steps), std::vector<F>(steps)};
    parallel_for(dispatcher_.team(), symbolic_.fronts(), 1024, [&](Index f) {
      const Front<F> front = storage_.front(f, 0);
      const Index first = symbolic_.tree.first_pivot[f];
      for (Index j = 0; j < front.pivots; ++j) {
        pivots.rows[first + j] = first + front.order[0][j];
        pivots.columns[first + j] = first + front.order[1][j];
        pivots.states[first + j] = front.d.states[j];
        pivots.diagonal[first + j] = front.d.diagonal[j];
        if (front.d.states[j] == PivotState::pair_first) pivots.subdiagonal[first + j] = front.d.subdiagonal[j];
      }
    });
    return pivots;
  }

  FrontFactors<F> front(Index front) const override {
    return {unit_trapezoid(front, 0), storage_.method() == Method::lu ? unit_trapezoid(front, 1) : std::vector<F>()};
  }

  void copy_update(Index root, Range rows, Range columns, F* to) const override {
    F* const origin = to - rows.begin - Offset{columns.begin} * rows.size();
    copy_side(storage_.update(root, 0, 0), rows, columns, 0,
              [&](Index i, Index j) -> F& { return origin[i + Offset{j} * rows.size()]; });
    if (storage_.method() == Method::lu)
      copy_side(storage_.update(root, 1, 0), columns, rows, 1,
                [&](Index i, Index j) -> F& { return origin[j + Offset{i} * rows.size()]; });
  }

 private:
  // Copies a front's columns of L or, from side 1, of M.
  std::vector<F> unit_trapezoid(Index front, int side) const {
    const Index pivots = symbolic_.pivots(front);
    const Offset rows = symbolic_.rows(front);
    const Strips<F> panel = storage_.panel(front, side);
    const PivotState* states = storage_.inverse(front).states;
    const Index* update_rows = symbolic_.update_rows.data() + symbolic_.update_starts[front];

    std::vector<F> trapezoid(rows * pivots, F(0));
    for (Index i = 0; i < rows; ++i) {
      if (i < pivots) trapezoid[i + i * rows] = F(1);
      const bool dropped = i < pivots ? is_dropped(states[i]) : dropped_.contains(side, update_rows[i - pivots]);
      if (dropped) continue;
      for (Index j = 0; j < std::min(i, pivots); ++j) trapezoid[i + j * rows] = panel(i, j);
    }
    return trapezoid;
  }

  // Of the entries that lie at least `below` under the diagonal.
  template <class Target>
  void copy_side(const Strips<F>& side, Range rows, Range columns, Index below, Target target) const {
    const Index height = layout_.height, first = rows.begin & -height;
    parallel_ranges(dispatcher_.team(), rows.end - first, 8 * height, [&](Index begin, Index end, int /*thread*/) {
      begin += first, end += first;
      for (Index j = columns.begin; j < std::min(columns.end, end); ++j)
        for (Index strip = std::max(begin, j & -height); strip < end; strip += height) {
          const F* from = side.at(strip, j);
          for (Index i = std::max({strip, rows.begin, j + below}), stop = std::min(strip + height, end); i < stop; ++i)
            target(i, j) = from[i - strip];
        }
    });
  }

  const SymbolicFactorization& symbolic_;
  const Kernels<F>& kernels_;

  Layout layout_;
  FrontStorage<F> storage_;
  Dispatcher dispatcher_;  // of the solves
  FactorSweep<F> sweep_;
  DroppedSteps<F> dropped_;
};

}  // namespace

template <class F>
std::unique_ptr<Factorization<F>> make_host_factorization(const SymbolicFactorization& symbolic,
                                                          const AssemblyMap& assembly_map, Method method, int threads,
                                                          InstructionSet set, const Monitor* monitor) {
  return std::make_unique<HostFactorization<F>>(symbolic, assembly_map, method, threads, set, monitor);
}

Offset host_factorization_bytes(const SymbolicFactorization& symbolic, Method method, int scalar_bytes, int threads) {
  const Layout layout(symbolic, method, scalar_bytes, vector_bytes(best_instruction_set()) / scalar_bytes, threads);
  return StorageSizes(layout, method).bytes(symbolic.n(), scalar_bytes, layout.threads()) + layout.bytes();
}

#define FROND_INSTANTIATE(F)                                                                                           \
  template std::unique_ptr<Factorization<F>> make_host_factorization(const SymbolicFactorization&, const AssemblyMap&, \
                                                                     Method, int, InstructionSet, const Monitor*);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond
