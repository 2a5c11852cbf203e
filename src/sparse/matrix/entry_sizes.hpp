// The magnitudes of the entries of A, for the work on them that is done in host memory.
#pragma once

#include "misc/parallel.hpp"
#include "sparse/matrix/pattern.hpp"

namespace frond {

// The scaled matrix has the magnitudes row_scales[i] * sizes[k] * column_scales[j].
struct EntrySizes {
  Array<double> sizes;  // in the pattern's order
  Array<double> row_scales;
  Array<double> column_scales;
};

// Returns |A| v, or |A|^T v, for A as it was given.
inline Array<double> absolute_product(const Pattern& pattern, const EntrySizes& entries, std::span<const double> v,
                                      bool transposed, int threads) {
  const Index* transpose_map = transposed && pattern.n > 0 ? pattern.transpose_map().data() : nullptr;
  Array<double> product(pattern.n);
  parallel_for(threads, pattern.n, 4096, [&](Index i) {
    double sum = 0;
    for (Index k = pattern.starts[i]; k < pattern.starts[i + 1]; ++k)
      sum += entries.sizes[transposed ? transpose_map[k] : k] * v[pattern.columns[k]];
    product[i] = sum;
  });
  return product;
}

}  // namespace frond
