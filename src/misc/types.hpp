// The integer types that the whole library uses.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define FROND_HOST_DEVICE __host__ __device__
#else
#define FROND_HOST_DEVICE
#endif

namespace frond {

using Index = std::int32_t;   // a row, a front, or an entry of A
using Offset = std::int64_t;  // a count of, or a place among, the factors' entries or the fronts' rows

// The index that stands for no row, front or entry.
constexpr Index none = -1;

template <class I> FROND_HOST_DEVICE constexpr I ceil_div(I count, decltype(+count) size) {
  return (count + size - 1) / size;
}
template <class I> FROND_HOST_DEVICE constexpr I round_up(I count, decltype(+count) size) {
  return ceil_div(count, size) * size;
}

}  // namespace frond
