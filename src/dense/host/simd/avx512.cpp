#ifdef __x86_64__

#include <immintrin.h>

#include "dense/host/simd/target.hpp"

FROND_BEGIN_TARGET("avx512f,avx512dq,avx2,fma")

#include "dense/host/simd/kernel_set.hpp"

namespace frond {
namespace {

struct Avx512 {
  static constexpr int bytes = vector_bytes(InstructionSet::avx512);
  static constexpr int product_strips = 3;
  static constexpr int product_columns = 8;
  template <class R> using Registers = simd::OneRegister<Avx512, R>;
  using Words = simd::VectorOf<std::int32_t, bytes>;

  static Words count_into(unsigned filled, int first) {
    const Words counting = Words{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} + first;
    return Words(_mm512_mask_expand_epi32(_mm512_set1_epi32(-1), __mmask16(filled), __m512i(counting)));
  }

  static Words select(Words low, Words high, Words choice) {
    const __mmask16 chosen = _mm512_cmpge_epi32_mask(__m512i(choice), _mm512_setzero_si512());
    return Words(_mm512_maskz_permutex2var_epi32(chosen, __m512i(low), __m512i(choice), __m512i(high)));
  }
};

}  // namespace

template <class F> const Kernels<F>& avx512_kernels() {
  static constexpr simd::KernelSet<Avx512, F> kernels;
  return kernels;
}

#define FROND_INSTANTIATE(F) template const Kernels<F>& avx512_kernels();
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond

FROND_END_TARGET

#endif
