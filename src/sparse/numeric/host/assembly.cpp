#include "sparse/numeric/host/assembly.hpp"

#include "sparse/numeric/host/update_slices.hpp"

namespace frond {

template <class F>
void FrontAssembler<F>::assemble_panel(Tile tile, const AssemblyMap& assembly_map, const F* entries) const {
  const Range columns = without_padding(tile.columns);
  const Index height = front_.height();
  for (int side = 0; side < front_.sides(); ++side) {
    // Zero the tile. If it is as wide as the panel, its strips are contiguous.
    const Strips<F> panel = front_.panel[side];
    if (columns.size() == front_.pivots)
      std::fill(panel.at(tile.rows.begin, 0), panel.at(tile.rows.begin + layout_.padded(tile.rows.size()), 0), F(0));
    else
      for (Index row = tile.rows.begin; row < tile.rows.end; row += height)
        std::fill(panel.at(row, columns.begin), panel.at(row, std::min(columns.end, row + height)), F(0));

    // Side 0 takes the column of each pivot's arrowhead, and side 1 its row.
    const Index* starts =
        assembly_map.starts.data() + Offset(side) * symbolic_.n() + symbolic_.tree.first_pivot[index_];
    const Index* local = assembly_map.local.data();
    for (Index j = columns.begin; j < columns.end; ++j)
      for (Index k = starts[j]; k < starts[j + 1]; ++k)
        if (local[k] >= tile.rows.begin && local[k] < tile.rows.end) panel(local[k], j) = entries[k];
  }
  add_children(tile);
  add_slices(tile);
}

template <class F> void FrontAssembler<F>::form_update(Tile tile) const {
  subtract_steps(tile, {0, front_.pivots}, true);
  add_children(tile);
  // Slices go to the panels that eliminate their columns, so the only update matrix to take any is a root's.
  if (storage_of(index_) == UpdateStorage::permanent) add_slices(tile);
}

template <class F> void FrontAssembler<F>::subtract_steps(Tile tile, Range steps, bool overwrite) const {
  for (int side = 0; side < front_.sides(); ++side)
    kernels_.subtract_product(front_.part(side, tile), tile, front_, side, without_padding(steps), overwrite);
}

template <class F> void FrontAssembler<F>::store_slices() const {
  if (storage_of(index_) != UpdateStorage::slices) return;
  const Index height = front_.height();
  for (const UpdateSlice& slice : std::ranges::equal_range(layout_.slices, index_, {}, &UpdateSlice::source))
    for (int side = 0; side < front_.sides(); ++side) {
      const Strips<F> from = memory_.update(index_, side, thread_);
      const Strips<F> to = memory_.stored_slice(slice, side);
      const auto [begin, end] = slice.columns;
      for (Index row = to.first_row; row < symbolic_.updates(index_); row += height)
        std::copy(from.at(row, begin), from.at(row, std::min(end, row + height)), to.at(row, begin));
    }
}

// The extend-add: tile += its part of each child's update matrix on the stack.
template <class F> void FrontAssembler<F>::add_children(Tile tile) const {
  for (const Index child : symbolic_.children_of(index_)) {
    // A front's children are all on the stack, or none is.
    if (storage_of(child) != UpdateStorage::stack) return;
    const Range columns = memory_.update_rows_among(child, front_.pivots, front_.rows, tile.columns);
    if (columns.empty()) continue;
    const Range rows = memory_.update_rows_among(child, front_.pivots, front_.rows, tile.rows);
    for (int side = 0; side < front_.sides(); ++side)
      kernels_.extend_add(front_.part(side, tile), memory_.update(child, side, thread_),
                          {memory_.relative_indices(child), rows, columns});
  }
}

// tile += its part of each slice. An implicit slice is -L(rows, :) D M(columns, :)^T, from the panel of its source.
template <class F> void FrontAssembler<F>::add_slices(Tile tile) const {
  const std::span<const Index> incoming = layout_.incoming_slices[index_];
  if (incoming.empty()) return;
  const auto first_slice_from = [&](Index column) {
    return std::partition_point(incoming.begin(), incoming.end(),
                                [&](Index k) { return layout_.slices[k].first_column < column; });
  };
  const Index first_position = position_of_local_row(symbolic_, index_, tile.rows.begin);
  const Index end_position = position_of_local_row(symbolic_, index_, tile.rows.end);
  Index* relative = memory_.index_workspace(thread_);

  const auto part_in_tile = [&](const UpdateSlice& slice) {
    const Range rows{std::max(update_rows_before(symbolic_, slice.source, first_position), slice.columns.begin),
                     update_rows_before(symbolic_, slice.source, end_position)};
    return Landing{relative, rows, slice.columns};
  };
  const auto index_part = [&](const UpdateSlice& slice, const Landing& part) {
    find_relative_indices(slice.source, part.rows, tile.rows.begin, relative);
    find_relative_indices(slice.source, part.columns, slice.first_column, relative);
  };

  // The product for an implicit slice is put off until the next one is known, so that it can prefetch for that.
  const UpdateSlice* pending = nullptr;
  Landing pending_part{};
  const auto add_pending = [&](const Operands<F>& next) {
    if (!pending) return;
    index_part(*pending, pending_part);
    const Front<F> source = memory_.front(pending->source, thread_);
    for (int side = 0; side < front_.sides(); ++side)
      kernels_.extend_product(front_.part(side, tile), source, side, pending_part, next);
  };

  for (const Index k : std::span(first_slice_from(tile.columns.begin), first_slice_from(tile.columns.end))) {
    const UpdateSlice& slice = layout_.slices[k];
    const Landing part = part_in_tile(slice);
    if (part.rows.empty()) continue;
    if (storage_of(slice.source) == UpdateStorage::slices) {
      index_part(slice, part);
      for (int side = 0; side < front_.sides(); ++side)
        kernels_.extend_add(front_.part(side, tile), memory_.stored_slice(slice, side), part);
    } else {
      add_pending(operands_of(memory_.front(slice.source, thread_), 0, part, {0, symbolic_.pivots(slice.source)}));
      pending = &slice;
      pending_part = part;
    }
  }
  add_pending({});
}

// Sets relative[i] to this front's local row for each update row i of a descendant in `rows`. The search begins at the
// local row `lowest`.
template <class F>
void FrontAssembler<F>::find_relative_indices(Index source, Range rows, Index lowest, Index* relative) const {
  const Index* positions = update_positions(symbolic_, source).data();
  const Index* own_positions = update_positions(symbolic_, index_).data();
  const Index first_pivot = symbolic_.tree.first_pivot[index_];
  const Index pivots = front_.pivots;
  Index i = rows.begin;
  for (; i < rows.end && positions[i] < first_pivot + pivots; ++i) relative[i] = positions[i] - first_pivot;
  // The rest are among this front's update rows. Both lists ascend, so they are merged.
  Index k = std::max(lowest - pivots, 0);
  for (; i < rows.end; ++i) {
    while (own_positions[k] < positions[i]) ++k;
    relative[i] = pivots + k;
    ++k;
  }
}

#define FROND_INSTANTIATE(F) template class FrontAssembler<F>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond
