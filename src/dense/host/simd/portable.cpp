#include "dense/host/simd/kernel_set.hpp"

namespace frond {
namespace {

struct Portable {
  static constexpr int bytes = vector_bytes(InstructionSet::portable);
  static constexpr int product_strips = 4;
  static constexpr int product_columns = 2;
  template <class R> using Registers = simd::OneRegister<Portable, R>;
  using Words = simd::VectorOf<std::int32_t, bytes>;

  static Words count_into(unsigned filled, int first) { return simd::count_by_table<Portable>(filled, first); }

  static Words select(Words low, Words high, Words choice) {
    const std::int32_t words[] = {0, low[0], low[1], low[2], low[3], high[0], high[1], high[2], high[3]};
    return Words{words[choice[0] + 1], words[choice[1] + 1], words[choice[2] + 1], words[choice[3] + 1]};
  }
};

}  // namespace

template <class F> const Kernels<F>& portable_kernels() {
  static constexpr simd::KernelSet<Portable, F> kernels;
  return kernels;
}

#define FROND_INSTANTIATE(F) template const Kernels<F>& portable_kernels();
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond
