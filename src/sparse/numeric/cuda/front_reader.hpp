#pragma once

#include <array>
#include <vector>

#include "misc/cuda/device_context.hpp"
#include "sparse/numeric/cuda/device_layout.hpp"
#include "sparse/numeric/factorization.hpp"

namespace frond::gpu {

// Brings the factors of one front to the host, in the form of Factorization::front. The stored form differs from it:
// diagonal blocks are inverted, D is part of U and of the Cholesky factor, and a front may be cut into pieces.
template <class T> class FrontReader {
 public:
  // The reader is valid until the next factorization. The references must outlive it.
  FrontReader(const DeviceContext& context, const DeviceLayout& layout, const DeviceFronts<T>& data, Pivots<T> pivots);

  // The front is numbered as in the symbolic factorization that the layout was given.
  FrontFactors<T> read(Index front) const;

 private:
  std::vector<T> read_side(Range pieces, int side) const;
  std::vector<T> read_piece(const FrontDescriptor& piece, int side) const;

  const DeviceContext& context_;
  const DeviceLayout& layout_;
  const DeviceFronts<T>& data_;
  Pivots<T> pivots_;
  std::array<std::vector<bool>, 2> is_position_dropped_;  // as a row, and as a column
};

}  // namespace frond::gpu
