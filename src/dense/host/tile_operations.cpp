#include "dense/host/tile_operations.hpp"

#include "dense/host/kernels.hpp"
#include "dense/tile_operations_on.hpp"
#include "misc/host_executor.hpp"

namespace frond {
namespace {

template <class T> class HostWorkshop final : public TileOperationsOn<T, HostExecutor> {
 public:
  explicit HostWorkshop(int threads) : TileOperationsOn<T, HostExecutor>(HostExecutor(threads)), threads_(threads) {}

  std::shared_ptr<void> allocate_staging(Offset bytes) override { return this->allocate(bytes); }
  void reserve_products(Offset lines, Index depth) override {
    reserve(operands_, (lines + 2 * staircase_grain) * depth);
    if (depth > std::ssize(ones_)) states_.assign(depth, PivotState::single), ones_.assign(depth, T(1));
  }
  void copy_block(Index rows, Index columns, Columns<T> from, Columns<T> to) override {
    copy_columns(rows, columns, from, to);
  }

  // The kernel sees a symmetric front with D = I, whose first rows are the right operand and whose later ones the left.
  void subtract(const TrapezoidalUpdate<T>& product) override {
    constexpr Index tile_rows = 12 * staircase_grain;
    const Index first_row = round_up(product.columns, height_), tiles = ceil_div(product.rows, tile_rows);
    Front<T> operands{Method::ldlt};
    operands.panel[0] = Strips<T>::rectangle(operands_.data(), height_, product.depth, 0, 0);
    operands.d = {states_.data(), ones_.data(), ones_.data()};
    parallel_ranges(threads_, product.columns, tile_rows, [&](Index begin, Index end, int /*thread*/) {
      fill_strips(product.right, {begin, end}, product.depth, 0, operands.panel[0]);
    });
    parallel_for(threads_, tiles, 1, [&](Index tile) {
      const Index begin = (tiles - 1 - tile) * tile_rows, end = std::min(begin + tile_rows, product.rows);
      fill_strips(product.left, {begin, end}, product.depth, first_row, operands.panel[0]);
      for (const Band<T>& band : product.bands) {
        const auto target = Strips<T>::column_major(band.matrix.data, band.matrix.leading, first_row);
        const auto run = [&](Index top, Range columns) {
          kernels_.subtract_product(target, {{first_row + top, first_row + end}, columns}, operands, 0,
                                    {0, product.depth}, false);
        };
        Index column = band.columns.begin;
        while (column < band.columns.end && product.tops[column] < begin + height_) column += height_;
        run(begin, {band.columns.begin, column});
        for (; column < band.columns.end && product.tops[column] < end; column += height_)
          run(product.tops[column] & -height_, {column, column + height_});
      }
    });
  }

 private:
  void fill_strips(Columns<T> from, Range rows, Index depth, Index shift, const Strips<T>& strips) const {
    for (Index i = rows.begin; i < rows.end; i += height_) {
      T* to = strips.at(shift + i, 0);
      if (i + height_ <= rows.end) {
        kernels_.copy_rows({to, height_}, {&from(i, 0), from.leading}, {0, depth}, height_);
      } else {
        std::fill_n(to, height_ * depth, T(0));
        copy_columns(rows.end - i, depth, from.from(i, 0), {to, height_});
      }
    }
  }

  const Kernels<T>& kernels_ = kernels_for<T>(best_instruction_set());
  Index height_ = vector_bytes(best_instruction_set()) / sizeof(T);
  int threads_;
  Array<T> operands_, ones_;
  Array<PivotState> states_;
};

}  // namespace

template <class T> std::unique_ptr<TileOperations<T>> make_host_tile_operations(int threads) {
  return std::make_unique<HostWorkshop<T>>(threads);
}

#define INSTANTIATE(T) template std::unique_ptr<TileOperations<T>> make_host_tile_operations<T>(int);
FROND_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace frond
