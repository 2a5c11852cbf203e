// Where one rank's part of a shared front lies in its workshop, by local rows and columns.
//
// Each side has a rectangular panel of pivot columns, as ScaLAPACK needs. Its update matrix is kept in bands of
// columns, each from about its diagonal down. What lies above the diagonal has no meaning.
#pragma once

#include <vector>

#include "dense/scalapack/block_cyclic.hpp"
#include "dense/tile_operations.hpp"

namespace frond {

class FrontLayout {
 public:
  // Entry (i, j) lies at origin + i + j * leading.
  struct Place {
    Offset origin;
    Index leading;

    Offset at(Index i, Index j) const { return origin + i + Offset{j} * leading; }
  };

  FrontLayout(const FrontShape& shape, int sides, int rank)
      : shape(shape),
        down(Axis::down(shape, rank)),
        across(Axis::across(shape, rank)),
        sides_(sides),
        band_width_(round_up(4 * shape.block, staircase_grain)) {
    for (Index first = across.pivots(); first < across.size(); first = band_end(first)) {
      const Index top = down.pivots() + ((top_of(first) - down.pivots()) & -staircase_grain), rows = down.size() - top;
      bands_.push_back({update_size_ - top - Offset{first} * leading(rows), leading(rows)});
      const Index columns = band_end(first) - first;
      update_size_ += first + columns < across.size() ? Offset{leading(rows)} * columns : size(rows, columns);
    }
  }

  int sides() const { return sides_; }
  int other(int side) const { return sides_ - 1 - side; }
  bool has_diagonal(Index block) const { return down.owns(block) && across.owns(block); }
  // The first row on or under the diagonal.
  Index top_of(Index column) const { return down.local(across.global(column)); }

  // Of one side.
  Offset panel_size() const { return size(down.size(), across.pivots()); }
  Offset update_size() const { return update_size_; }
  Index panel_leading() const { return leading(down.size()); }

  // Good for the columns up to band_end(column).
  Place place_of(int side, Index column) const {
    if (column < across.pivots()) return {panels_start + side * panel_size(), panel_leading()};
    const Place& band = bands_[(column - across.pivots()) / band_width_];
    return {updates_start + side * update_size_ + band.origin, band.leading};
  }
  Index band_end(Index column) const {
    const Index pivots = across.pivots();
    return column < pivots ? pivots : std::min(pivots + round_up(column - pivots + 1, band_width_), across.size());
  }

  FrontShape shape;
  Axis down, across;
  Offset panels_start = 0, updates_start = 0;

 private:
  // An odd number of cache lines, so that a row does not fall into a few sets of the cache.
  static Index leading(Index rows) { return (ceil_div(rows + staircase_grain, 8) | 1) * 8; }
  static Offset size(Index rows, Index columns) {
    return columns > 0 ? Offset{leading(rows)} * (columns + staircase_grain) : 0;
  }

  int sides_;
  Index band_width_;
  std::vector<Place> bands_;
  Offset update_size_ = 0;
};

}  // namespace frond
