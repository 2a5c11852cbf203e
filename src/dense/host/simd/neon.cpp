// Every 64-bit Arm has NEON, so this file opens no target.
#ifdef __aarch64__

#include <arm_neon.h>

#include "dense/host/simd/kernel_set.hpp"
#include "dense/host/simd/two_registers.hpp"

namespace frond {
namespace {

// A product takes as many columns at once as a strip is high. With strips of one register, each load would feed only
// two multiplications in double precision; with strips of two, it feeds four.
struct Neon {
  static constexpr int bytes = vector_bytes(InstructionSet::neon);
  static constexpr int product_strips = 2;  // with three, g++ keeps some of the sums on the stack
  static constexpr int product_columns = 4;
  struct Half {
    static constexpr int bytes = Neon::bytes / 2;
  };
  template <class R> using Registers = simd::TwoRegisters<Neon, R>;
  using HalfWords = simd::VectorOf<std::int32_t, Half::bytes>;
  using Words = simd::Halves<HalfWords>;

  static Words count_into(unsigned filled, int first) {
    return {simd::count_by_table<Neon, HalfWords>(filled, first, 0),
            simd::count_by_table<Neon, HalfWords>(filled, first, Words::half_lanes)};
  }

  static Words select(Words low, Words high, Words choice) {
    const uint8x16x4_t table{uint8x16_t(low.low), uint8x16_t(low.high), uint8x16_t(high.low), uint8x16_t(high.high)};
    return {look_up(table, choice.low), look_up(table, choice.high)};
  }

  // Word k is the bytes 4k to 4k + 3. Those of word -1 come out beyond the table, where the instruction gives zero.
  static HalfWords look_up(uint8x16x4_t table, HalfWords choice) {
    return HalfWords(vqtbl4q_u8(table, uint8x16_t(choice * 0x04040404 + 0x03020100)));
  }
};

}  // namespace

template <class F> const Kernels<F>& neon_kernels() {
  static constexpr simd::KernelSet<Neon, F> kernels;
  return kernels;
}

#define FROND_INSTANTIATE(F) template const Kernels<F>& neon_kernels();
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond

#endif
