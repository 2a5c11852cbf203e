#include "dense/cuda/library.hpp"
#include "dense/cuda/tile_operations.hpp"
#include "dense/tile_operations_on.hpp"
#include "misc/cuda/device_executor.cuh"

namespace frond::gpu {
namespace {

template <class T> class CudaTileOperations final : public TileOperationsOn<T, DeviceExecutor> {
 public:
  CudaTileOperations(DeviceContext& context, int threads)
      : TileOperationsOn<T, DeviceExecutor>({context, nullptr}), context_(context), threads_(threads) {}

  std::shared_ptr<void> allocate_staging(Offset bytes) override {
    const auto pinned = std::make_shared<PinnedArray>(bytes, threads_);
    return {pinned, pinned->data()};
  }
  void reserve_operands(Offset rows_plus_columns, Index depth) override {
    reserve(operands_, (rows_plus_columns + 2 * trapezoid_grain) * depth);
    context_.library_stream(streams::main).blas();
  }
  void copy_block(Index rows, Index columns, Columns<T> from, Columns<T> to) override {
    this->attempt([&] { context_.copy_block(rows, columns, from.data, from.leading, to.data, to.leading); });
  }

  // Each call to cuBLAS takes a rectangle that reaches a little above the trapezoid.
  void subtract(const TrapezoidalUpdate<T>& update) override {
    constexpr Index widest = 1024;
    const Columns<T> left{operands_.data(), round_up(update.rows, trapezoid_grain)};
    const Columns<T> right{&left(0, update.depth), round_up(update.columns, trapezoid_grain)};
    copy_block(update.rows, update.depth, update.left, left);
    copy_block(update.columns, update.depth, update.right, right);
    this->finish();
    this->attempt([&] {
      for (const ColumnBand<T>& band : update.bands)
        for (Index j = band.columns.begin; j < band.columns.end && update.first_rows[j] < update.rows; j += widest) {
          const Index i = update.first_rows[j] & -trapezoid_grain;
          DenseLibrary<T>::subtract_product(context_.library_stream(streams::main), update.rows - i,
                                            std::min(widest, band.columns.end - j), update.depth, left.from(i, 0),
                                            right.from(j, 0), false, band.matrix.from(i, j));
        }
    });
  }

 private:
  DeviceContext& context_;
  int threads_;
  DeviceArray<T> operands_;
};

}  // namespace

template <class T> std::unique_ptr<TileOperations<T>> make_cuda_tile_operations(DeviceContext& context, int threads) {
  return std::make_unique<CudaTileOperations<T>>(context, threads);
}

#define FROND_INSTANTIATE(T) \
  template std::unique_ptr<TileOperations<T>> make_cuda_tile_operations<T>(DeviceContext&, int);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::gpu
