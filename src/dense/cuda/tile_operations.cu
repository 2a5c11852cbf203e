#include "dense/cuda/library.hpp"
#include "dense/cuda/tile_operations.hpp"
#include "dense/tile_operations_on.hpp"
#include "misc/cuda/device_executor.cuh"

namespace frond::gpu {
namespace {

template <class T> class CudaWorkshop final : public TileOperationsOn<T, DeviceExecutor> {
 public:
  CudaWorkshop(DeviceContext& context, int threads)
      : TileOperationsOn<T, DeviceExecutor>({context, nullptr}), context_(context), threads_(threads) {}

  std::shared_ptr<void> allocate_staging(Offset bytes) override {
    const auto pinned = std::make_shared<PinnedArray>(bytes, threads_);
    return {pinned, pinned->data()};
  }
  void reserve_products(Offset lines, Index depth) override {
    reserve(operands_, (lines + 2 * staircase_grain) * depth);
    context_.library_stream(streams::main).blas();
  }
  void copy_block(Index rows, Index columns, Columns<T> from, Columns<T> to) override {
    this->attempt([&] { context_.copy_block(rows, columns, from.data, from.leading, to.data, to.leading); });
  }

  // Each call to cuBLAS takes a rectangle that reaches a little above the stairs.
  void subtract(const TrapezoidalUpdate<T>& product) override {
    constexpr Index widest = 1024;
    const Columns<T> left{operands_.data(), round_up(product.rows, staircase_grain)},
        right{&left(0, product.depth), round_up(product.columns, staircase_grain)};
    copy_block(product.rows, product.depth, product.left, left);
    copy_block(product.columns, product.depth, product.right, right);
    this->finish();
    this->attempt([&] {
      for (const Band<T>& band : product.bands)
        for (Index j = band.columns.begin; j < band.columns.end && product.tops[j] < product.rows; j += widest) {
          const Index i = product.tops[j] & -staircase_grain;
          DenseLibrary<T>::subtract_product(context_.library_stream(streams::main), product.rows - i,
                                            std::min(widest, band.columns.end - j), product.depth, left.from(i, 0),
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
  return std::make_unique<CudaWorkshop<T>>(context, threads);
}

#define FROND_INSTANTIATE(T) \
  template std::unique_ptr<TileOperations<T>> make_cuda_tile_operations<T>(DeviceContext&, int);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::gpu
