#ifdef __x86_64__

#include <immintrin.h>

#include "dense/host/simd/target.hpp"

FROND_BEGIN_TARGET("avx2,fma")

#include "dense/host/simd/kernel_set.hpp"

namespace frond {
namespace {

struct Avx2 {
  static constexpr int bytes = vector_bytes(InstructionSet::avx2);
  static constexpr int product_strips = 3;
  static constexpr int product_columns = 4;
  template <class R> using Registers = simd::OneRegister<Avx2, R>;
  using Words = simd::VectorOf<std::int32_t, bytes>;

  static Words count_into(unsigned filled, int first) { return simd::count_by_table<Avx2>(filled, first); }

  static Words select(Words low, Words high, Words choice) {
    const auto from_low = Words(_mm256_permutevar8x32_epi32(__m256i(low), __m256i(choice)));
    const auto from_high = Words(_mm256_permutevar8x32_epi32(__m256i(high), __m256i(choice)));
    return (from_low & ((choice >> 3) == 0)) | (from_high & ((choice >> 3) == 1));
  }
};

}  // namespace

template <class F> const Kernels<F>& avx2_kernels() {
  static constexpr simd::KernelSet<Avx2, F> kernels;
  return kernels;
}

#define FROND_INSTANTIATE(F) template const Kernels<F>& avx2_kernels();
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond

FROND_END_TARGET

#endif
