// The memory of a host factorization, and views of each front in it.
#pragma once

#include <bit>
#include <span>

#include "dense/host/eliminator.hpp"
#include "sparse/numeric/host/layout.hpp"

namespace frond {

// The lengths of the arrays of scalars.
struct StorageSizes {
  Offset shared, stack, workspace, private_part;

  StorageSizes(const Layout& layout, Method method)
      : shared(sides_of(method) * layout.shared),
        stack(sides_of(method) * layout.stack),
        workspace(method == Method::cholesky
                      ? 0
                      : eliminator_workspace(std::min(layout.padded(layout.most_pivots), largest_tile), layout.height)),
        private_part(stack + workspace) {}

  Offset bytes(Index n, int scalar_bytes, int threads) const {
    return (shared + threads * private_part + 4 * Offset(n)) * scalar_bytes +
           n * Offset(2 * sizeof(Index) + sizeof(PivotState));
  }
};

template <class F> class FrontStorage {
 public:
  FrontStorage(const SymbolicFactorization& symbolic, const Layout& layout, Method method)
      : symbolic_(symbolic),
        layout_(layout),
        method_(method),
        sizes_(layout, method),
        shared_(sizes_.shared),
        private_(layout.threads() * sizes_.private_part),
        diagonals_(4 * Offset(symbolic.n())),
        orders_(2 * Offset(symbolic.n())),
        landings_(Offset(layout.threads()) * layout.most_rows),
        states_(symbolic.n()),
        pivoted_(symbolic.fronts(), 0) {
    for (int side = 0; side < sides_of(method); ++side)
      std::fill_n(shared_.data() + side * layout.shared, layout.margin(), F(0));
  }

  const SymbolicFactorization& symbolic() const { return symbolic_; }
  const Layout& layout() const { return layout_; }
  Method method() const { return method_; }

  // The thread is the one that runs the front's job.
  Front<F> front(Index f, int thread) const {
    const Index pivots = symbolic_.pivots(f), last = sides_of(method_) - 1;
    const Offset first = symbolic_.tree.first_pivot[f], n = symbolic_.n();

    F* diagonal = diagonals_.data() + first;
    return {method_,
            pivots,
            symbolic_.rows(f),
            {panel(f, 0), panel(f, last)},
            {update(f, 0, thread, pivots), update(f, last, thread, pivots)},
            {order(f, 0), order(f, 1)},
            {states_.data() + first, diagonal, diagonal + 2 * n},
            inverse(f)};
  }

  Strips<F> panel(Index f, int side) const {
    const Place& place = layout_.places[f];
    return strips(shared_.data() + side * layout_.shared + place.panel, place.panel_strips,
                  -layout_.padding(symbolic_.pivots(f)), 0);
  }

  Index* order(Index f, int side) const {
    return orders_.data() + Offset(side) * symbolic_.n() + symbolic_.tree.first_pivot[f];
  }

  BlockDiagonal<F> inverse(Index f) const {
    const Offset first = symbolic_.tree.first_pivot[f], n = symbolic_.n();
    return {states_.data() + first, diagonals_.data() + n + first, diagonals_.data() + 3 * n + first};
  }

  // Unless a front is pivoted, its steps are 1x1 and in their given order.
  bool is_pivoted(Index f) const { return pivoted_[f] != 0; }
  void set_pivoted(Index f, bool pivoted) const { pivoted_[f] = char(pivoted); }

  // With its rows and columns numbered from `first`.
  Strips<F> update(Index f, int side, int thread, Index first = 0) const {
    const Place& place = layout_.places[f];
    F* base =
        place.fate == Fate::lasting ? shared_.data() + side * layout_.shared : stack(thread) + side * layout_.stack;
    return strips(base + place.update, 0, first, first);
  }

  Strips<F> shipped(const Parcel& parcel, int side) const {
    return Strips<F>::rectangle(shared_.data() + side * layout_.shared + parcel.start, layout_.height,
                                parcel.columns.size(), parcel.columns.begin & -layout_.height, parcel.columns.begin);
  }

  // Room for an index for each row of any front.
  Index* landing(int thread) const { return landings_.data() + Offset(thread) * layout_.most_rows; }

  // The right-hand sides of a front, which take the place of the update matrices once those are spent.
  Rows<F> vectors(Index f, Offset step, int thread) const {
    const Place& place = layout_.places[f];
    F* base = place.vectors_on_stack ? stack(thread) : shared_.data() + layout_.lasting;
    return {base + (place.vector_row + layout_.padding(symbolic_.pivots(f))) * step, step};
  }

  std::span<F> workspace(int thread) const { return {stack(thread) + sizes_.stack, std::size_t(sizes_.workspace)}; }

  const Index* relative_indices(Index child) const {
    return symbolic_.relative_indices.data() + symbolic_.update_starts[child];
  }

  // The update rows of a child that land in these rows of its parent.
  Range landing_in(Index child, Index parent_pivots, Index parent_order, Range rows) const {
    const Index *landing = relative_indices(child), count = symbolic_.updates(child);
    const auto first_from = [&](Index row) {
      if (row <= 0) return 0;
      if (row >= parent_order) return count;
      if (row == parent_pivots) return layout_.places[child].parent_pivots;
      return Index(std::lower_bound(landing, landing + count, row) - landing);
    };
    return {first_from(rows.begin), first_from(rows.end)};
  }

 private:
  F* stack(int thread) const { return private_.data() + thread * sizes_.private_part; }

  Strips<F> strips(F* data, Index list, Index first_row, Index first_column) const {
    return {data,
            layout_.strip_starts.data() + list,
            layout_.height,
            std::countr_zero(unsigned(layout_.height)),
            first_row,
            first_column,
            0};
  }

  const SymbolicFactorization& symbolic_;
  const Layout& layout_;
  Method method_;
  StorageSizes sizes_;
  // Views are writable, as those of a span are.
  mutable Array<F> shared_, private_, diagonals_;
  mutable Array<Index> orders_, landings_;
  mutable Array<PivotState> states_;
  mutable Array<char> pivoted_;
};

}  // namespace frond
