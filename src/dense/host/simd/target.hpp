// How the kernels are compiled for an instruction set that the rest of the build does not assume.
//
// A source file includes this header, opens the target, and only then includes kernel_set.hpp. Everything in between is
// a template on that file's own instruction set, so the linker cannot hand its code to another file. That would not
// hold for shared inline functions, which is why the other headers of this folder include nothing that is not here.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include "dense/host/kernels.hpp"

#define FROND_PRAGMA(text) _Pragma(#text)
#define FROND_UNROLL _Pragma("GCC unroll 16")

#ifdef __clang__
#define FROND_BEGIN_TARGET(features) \
  FROND_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define FROND_END_TARGET _Pragma("clang attribute pop")
#else
#define FROND_BEGIN_TARGET(features) _Pragma("GCC push_options") FROND_PRAGMA(GCC target(features))
#define FROND_END_TARGET _Pragma("GCC pop_options")
#endif

namespace frond {

// spreadings[bits][k] counts the bits below bit k that are set, or is -1 if bit k is not set.
inline constexpr auto spreadings = [] {
  std::array<std::array<std::int32_t, 8>, 256> table{};
  for (int bits = 0; bits < 256; ++bits) {
    int set_below = 0;
    for (int bit = 0; bit < 8; ++bit) {
      const int is_set = bits >> bit & 1;
      table[bits][bit] = is_set ? set_below : -1;
      set_below += is_set;
    }
  }
  return table;
}();

// Data that streams from memory is prefetched this many bytes ahead of its use.
constexpr Offset prefetch_lead = 4096;

inline void prefetch(const void* address) { __builtin_prefetch(address, 0, 2); }

template <class F> const Kernels<F>& portable_kernels();
template <class F> const Kernels<F>& avx2_kernels();
template <class F> const Kernels<F>& avx512_kernels();
template <class F> const Kernels<F>& neon_kernels();

}  // namespace frond
