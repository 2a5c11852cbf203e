// Copies of column-major matrices in strips, on which the host's kernels can work.
#pragma once

#include "dense/columns.hpp"
#include "dense/host/kernels.hpp"
#include "dense/pivot_steps.hpp"
#include "misc/executor.hpp"

namespace frond {

// Returns the height of the strips of the best kernels that the processor runs.
template <class F> Index best_strip_height() { return vector_bytes(best_instruction_set()) / Index(sizeof(F)); }

// Calls body(strip, rows) for each strip that holds some of the rows, with its first row and the rows that it holds.
template <class F, class Body> void for_each_strip(const Strips<F>& matrix, Range rows, Body body) {
  const auto height = Index(matrix.step);
  for (Index strip = rows.begin - (rows.begin - matrix.first_row) % height; strip < rows.end; strip += height)
    body(strip, Range{std::max(strip, rows.begin), std::min(strip + height, rows.end)});
}

// to(rows, columns) = from. Where the rows fill only part of a strip, its other rows become zero.
template <class F>
void pack_strips(const Kernels<F>& kernels, Columns<F> from, Range rows, Range columns, const Strips<F>& to) {
  const auto height = Index(to.step);
  for_each_strip(to, rows, [&](Index strip, Range held) {
    const Columns<F> source = from.from(held.begin - rows.begin, 0);
    F* target = to.at(strip, columns.begin);
    if (held.size() < height) std::fill_n(target, Offset{height} * columns.size(), F(0));
    kernels.copy_rows({target + (held.begin - strip), height}, {source.data, source.leading}, {0, columns.size()},
                      held.size());
  });
}

// to = from(rows, columns)
template <class F>
void unpack_strips(const Kernels<F>& kernels, const Strips<F>& from, Range rows, Range columns, Columns<F> to) {
  for_each_strip(from, rows, [&](Index strip, Range held) {
    const Columns<F> target = to.from(held.begin - rows.begin, 0);
    F* source = from.at(strip, columns.begin) + (held.begin - strip);
    kernels.copy_rows({target.data, target.leading}, {source, from.step}, {0, columns.size()}, held.size());
  });
}

// A front without an update matrix that owns its memory, for an Eliminator to factor. It has the strips of the best
// kernels. The two sides of LU take turns strip by strip, so that the diagonal block is one piece of memory.
template <class F> class PackedPanel {
 public:
  static Index padded(Index rows) { return round_up(rows, best_strip_height<F>()); }
  // Returns the scalars that a panel of this shape takes.
  static Offset size(Method method, Index pivots, Index rows) {
    return Offset{padded(pivots) + padded(rows - pivots)} * sides_of(method) * padded(pivots);
  }

  void reserve(Method method, Index pivots, Index rows) {
    frond::reserve(scalars_, size(method, pivots, rows));
    steps_.reserve(pivots);
  }

  // Takes a shape for which room has been reserved. The entries are then undefined.
  void reshape(Method method, Index pivots, Index rows) {
    const Index height = best_strip_height<F>();
    const Index width = padded(pivots);
    const Index first = pivots - width;
    front_ = {.method = method, .pivots = pivots, .rows = rows, .d = steps_.d(), .inverse = steps_.inverse()};
    for (int side = 0; side < 2; ++side) {
      F* data = scalars_.data() + Offset{side % front_.sides()} * width * height;
      front_.panel[side] = Strips<F>::rectangle(data, height, front_.sides() * width, first, first);
      front_.order[side] = steps_.order(side);
    }
  }

  const HostFront<F>& front() const { return front_; }
  PivotSteps<F>& steps() { return steps_; }
  // Returns the pivot rows, with their padding, as the Eliminator names a block.
  Range pivot_block() const { return {front_.first_row(), front_.pivots}; }
  // Returns the memory that holds the pivot rows of all the sides.
  std::span<F> diagonal_block() {
    return {scalars_.data(), std::size_t(size(front_.method, front_.pivots, front_.pivots))};
  }

 private:
  HostFront<F> front_{};
  Array<F> scalars_;
  PivotSteps<F> steps_;
};

}  // namespace frond
