#include "sparse/numeric/cuda/front_reader.hpp"

#include <algorithm>

namespace frond::gpu {
namespace {

// Inverts a lower triangular matrix in place, from its last column to its first:
//   [a 0; b C]^-1 = [1/a 0; -C^-1 b / a  C^-1].
template <class T> void invert_lower(Index order, Columns<T> block) {
  std::vector<Wide<T>> product(order);
  for (Index j = order - 1; j >= 0; --j) {
    std::fill(product.begin() + j, product.end(), Wide<T>(0));
    for (Index l = j + 1; l < order; ++l)
      for (Index i = l; i < order; ++i) product[i] += Wide<T>(block(i, l)) * Wide<T>(block(l, j));
    const Wide<T> inverse = Wide<T>(1) / Wide<T>(block(j, j));
    block(j, j) = T(inverse);
    for (Index i = j + 1; i < order; ++i) block(i, j) = T(-product[i] * inverse);
  }
}

}  // namespace

template <class T>
FrontReader<T>::FrontReader(const DeviceContext& context, const DeviceLayout& layout, const DeviceFronts<T>& data,
                            Pivots<T> pivots)
    : context_(context), layout_(layout), data_(data), pivots_(std::move(pivots)) {
  is_position_dropped_.fill(std::vector<bool>(data.n));
  for (Index step = 0; step < data.factored; ++step) {
    if (!is_dropped(pivots_.states[step])) continue;
    is_position_dropped_[0][pivots_.rows[step]] = true;
    is_position_dropped_[1][pivots_.columns[step]] = true;
  }
}

template <class T> FrontFactors<T> FrontReader<T>::read(Index front) const {
  const Range pieces = layout_.pieces_of(front);
  FrontFactors<T> factors;
  factors.l = read_side(pieces, 0);
  if (layout_.method == Method::lu) factors.m = read_side(pieces, 1);
  return factors;
}

// Joins the pieces of L, or on side 1 of M, and clears the rows that were dropped.
template <class T> std::vector<T> FrontReader<T>::read_side(Range pieces, int side) const {
  const FrontDescriptor& last = layout_.descriptor(pieces.end - 1);
  const Index first_pivot = layout_.descriptor(pieces.begin).first_pivot;
  const Index pivots = last.first_pivot + last.pivots - first_pivot;
  const Index rows = pivots + last.updates;
  const std::vector<Index>& order = side == 0 ? pivots_.rows : pivots_.columns;
  const Index* update_rows = layout_.symbolic().update_rows.data() + last.update_rows;

  std::vector<T> entries(Offset{rows} * pivots, T(0));
  const Columns<T> whole{entries.data(), rows};
  for (Index p = pieces.begin; p < pieces.end; ++p) {
    const FrontDescriptor& piece = layout_.descriptor(p);
    const Index begin = piece.first_pivot - first_pivot;
    const std::vector<T> piece_entries = read_piece(piece, side);
    const Columns<const T> part{piece_entries.data(), piece.rows()};
    for (Index j = 0; j < piece.pivots; ++j) {
      whole(begin + j, begin + j) = T(1);
      if (is_dropped(pivots_.states[piece.first_pivot + j])) continue;
      for (Index i = begin + j + 1; i < rows; ++i) {
        const Index position = i < pivots ? order[first_pivot + i] : update_rows[i - pivots];
        if (is_position_dropped_[side][position]) continue;
        // The pivots of later pieces are update rows of this one, which it holds by position and not by step.
        const bool is_later_pivot = i >= begin + piece.pivots && i < pivots;
        whole(i, begin + j) = part(is_later_pivot ? position - piece.first_pivot : i - begin, j);
      }
    }
  }
  return entries;
}

// Downloads one panel, inverts its diagonal blocks back, and divides each column by its diagonal entry. Only the
// entries below the diagonal of the result have meaning.
template <class T> std::vector<T> FrontReader<T>::read_piece(const FrontDescriptor& piece, int side) const {
  const Index rows = piece.rows();
  std::vector<T> entries(Offset{rows} * piece.pivots);
  const Columns<T> panel{entries.data(), rows};
  for (Index j = 0; j < piece.pivots; j = piece.band_end(j)) {
    const Columns<T> band = factor_of(data_, piece, side, j).from(j, j);
    context_.copy_block(rows - j, piece.band_end(j) - j, band.data, band.leading, &panel(j, j), rows);
  }
  context_.finish();

  // The stored inverses have a row and a column of zeros at each dropped step.
  for (Index j = 0; j < piece.pivots; ++j)
    if (is_dropped(pivots_.states[piece.first_pivot + j])) panel(j, j) = T(1);
  for (Index j = 0; j < piece.pivots; j += kernel_size::inverse_width)
    invert_lower(std::min(kernel_size::inverse_width, piece.pivots - j), panel.from(j, j));

  for (Index j = 0; j < piece.pivots; ++j) {
    const Wide<T> inverse = Wide<T>(1) / Wide<T>(panel(j, j));
    for (Index i = j + 1; i < rows; ++i) panel(i, j) = T(Wide<T>(panel(i, j)) * inverse);
  }
  return entries;
}

#define FROND_INSTANTIATE(T) template class FrontReader<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::gpu
