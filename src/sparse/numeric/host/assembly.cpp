#include "sparse/numeric/host/assembly.hpp"

#include "sparse/numeric/host/parcels.hpp"

namespace frond {

template <class F>
void Assembly<F>::assemble_panel(Tile tile, const AssemblyMap& assembly_map, const F* entries) const {
  const Range columns = without_padding(tile.columns);
  const Index height = front_.height();
  for (int side = 0; side < front_.sides(); ++side) {
    const Strips<F> panel = front_.panel[side];
    if (columns.size() == front_.pivots)
      std::fill(panel.at(tile.rows.begin, 0), panel.at(tile.rows.begin + layout_.padded(tile.rows.size()), 0), F(0));
    else
      for (Index row = tile.rows.begin; row < tile.rows.end; row += height)
        std::fill(panel.at(row, columns.begin), panel.at(row, std::min(columns.end, row + height)), F(0));

    const Index* starts =
        assembly_map.starts.data() + Offset(side) * symbolic_.n() + symbolic_.tree.first_pivot[index_];
    const Index* local = assembly_map.local.data();
    for (Index j = columns.begin; j < columns.end; ++j)
      for (Index k = starts[j]; k < starts[j + 1]; ++k)
        if (local[k] >= tile.rows.begin && local[k] < tile.rows.end) panel(local[k], j) = entries[k];
  }
  add_children(tile);
  add_parcels(tile);
}

template <class F> void Assembly<F>::form_update(Tile tile) const {
  subtract_steps(tile, {0, front_.pivots}, true);
  add_children(tile);
  if (layout_.places[index_].fate == Fate::lasting) add_parcels(tile);
}

template <class F> void Assembly<F>::subtract_steps(Tile tile, Range steps, bool overwrite) const {
  for (int side = 0; side < front_.sides(); ++side)
    kernels_.subtract_product(front_.part(side, tile), tile, front_, side, without_padding(steps), overwrite);
}

template <class F> void Assembly<F>::ship() const {
  if (layout_.places[index_].fate != Fate::shipped) return;
  const Index height = front_.height();
  for (const Parcel& parcel : std::ranges::equal_range(layout_.parcels, index_, {}, &Parcel::source))
    for (int side = 0; side < front_.sides(); ++side) {
      const Strips<F> from = storage_.update(index_, side, thread_), to = storage_.shipped(parcel, side);
      const auto [begin, end] = parcel.columns;
      for (Index row = to.first_row; row < symbolic_.updates(index_); row += height)
        std::copy(from.at(row, begin), from.at(row, std::min(end, row + height)), to.at(row, begin));
    }
}

// A front's children are all on the stack, or none is.
template <class F> void Assembly<F>::add_children(Tile tile) const {
  for (const Index child : symbolic_.children_of(index_)) {
    if (layout_.places[child].fate != Fate::stacked) return;
    const Range columns = storage_.landing_in(child, front_.pivots, front_.rows, tile.columns);
    if (columns.empty()) continue;
    const Range rows = storage_.landing_in(child, front_.pivots, front_.rows, tile.rows);
    for (int side = 0; side < front_.sides(); ++side)
      kernels_.extend_add(front_.part(side, tile), storage_.update(child, side, thread_),
                          {storage_.relative_indices(child), rows, columns});
  }
}

template <class F> void Assembly<F>::add_parcels(Tile tile) const {
  const std::span<const Index> inputs = layout_.inputs[index_];
  if (inputs.empty()) return;
  const auto from = [&](Index column) {
    return std::partition_point(inputs.begin(), inputs.end(),
                                [&](Index k) { return layout_.parcels[k].first_column < column; });
  };
  const Index first = position_of(symbolic_, index_, tile.rows.begin),
              end = position_of(symbolic_, index_, tile.rows.end);
  Index* landing = storage_.landing(thread_);

  const auto landing_of = [&](const Parcel& parcel) {
    const Range rows{std::max(updates_before(symbolic_, parcel.source, first), parcel.columns.begin),
                     updates_before(symbolic_, parcel.source, end)};
    return Landing{landing, rows, parcel.columns};
  };
  const auto locate_all = [&](const Parcel& parcel, const Landing& part) {
    locate(parcel.source, part.rows, tile.rows.begin, landing);
    locate(parcel.source, part.columns, parcel.first_column, landing);
  };

  // Each product waits until the next is known, and prefetches for it.
  const Parcel* waiting = nullptr;
  Landing waiting_part{};
  const auto multiply = [&](const Operands<F>& next) {
    if (!waiting) return;
    locate_all(*waiting, waiting_part);
    const Front<F> source = storage_.front(waiting->source, thread_);
    for (int side = 0; side < front_.sides(); ++side)
      kernels_.extend_product(front_.part(side, tile), source, side, waiting_part, next);
  };
  for (const Index k : std::span(from(tile.columns.begin), from(tile.columns.end))) {
    const Parcel& parcel = layout_.parcels[k];
    const Landing part = landing_of(parcel);
    if (part.rows.empty()) continue;
    if (layout_.places[parcel.source].fate == Fate::shipped) {
      locate_all(parcel, part);
      for (int side = 0; side < front_.sides(); ++side)
        kernels_.extend_add(front_.part(side, tile), storage_.shipped(parcel, side), part);
    } else {
      multiply(operands_of(storage_.front(parcel.source, thread_), 0, part, {0, symbolic_.pivots(parcel.source)}));
      waiting = &parcel, waiting_part = part;
    }
  }
  multiply({});
}

// Finds the local rows of some update rows of a descendant. None lies before `first_row`.
template <class F> void Assembly<F>::locate(Index source, Range rows, Index first_row, Index* landing) const {
  const Index *positions = update_rows_of(symbolic_, source).data(), *own = update_rows_of(symbolic_, index_).data();
  const Index first_pivot = symbolic_.tree.first_pivot[index_], pivots = front_.pivots;
  Index i = rows.begin;
  for (; i < rows.end && positions[i] < first_pivot + pivots; ++i) landing[i] = positions[i] - first_pivot;
  for (Index k = std::max(first_row - pivots, 0); i < rows.end; ++i, ++k) {
    while (own[k] < positions[i]) ++k;
    landing[i] = pivots + k;
  }
}

#define FROND_INSTANTIATE(F) template class Assembly<F>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond
