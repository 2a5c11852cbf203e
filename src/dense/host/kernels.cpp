#include "dense/host/kernels.hpp"

#include "dense/host/simd/target.hpp"

namespace frond {

bool processor_runs(InstructionSet set) {
#ifdef __x86_64__
  if (set == InstructionSet::avx512) return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq");
  if (set == InstructionSet::avx2) return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#elif defined(__aarch64__)
  if (set == InstructionSet::neon) return true;
#endif
  return set == InstructionSet::portable;
}

InstructionSet best_instruction_set() {
  for (const InstructionSet set : {InstructionSet::avx512, InstructionSet::avx2, InstructionSet::neon})
    if (processor_runs(set)) return set;
  return InstructionSet::portable;
}

const char* name_of(InstructionSet set) {
  constexpr std::array names{"portable", "AVX2", "AVX-512", "NEON"};
  return names[int(set)];
}

template <class F> const Kernels<F>& kernels_for([[maybe_unused]] InstructionSet set) {
#ifdef __x86_64__
  if (set == InstructionSet::avx512) return avx512_kernels<F>();
  if (set == InstructionSet::avx2) return avx2_kernels<F>();
#elif defined(__aarch64__)
  if (set == InstructionSet::neon) return neon_kernels<F>();
#endif
  return portable_kernels<F>();
}

#define FROND_INSTANTIATE(F) template const Kernels<F>& kernels_for(InstructionSet);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond
