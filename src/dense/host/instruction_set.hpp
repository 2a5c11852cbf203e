#pragma once

namespace frond {

// The instruction sets for which the dense kernels are compiled.
enum class InstructionSet { portable, avx2, avx512, neon };

bool processor_runs(InstructionSet set);
InstructionSet best_instruction_set();
const char* name_of(InstructionSet set);

// Returns the bytes in one column of a strip, which fill one register, or two of NEON's.
constexpr int vector_bytes(InstructionSet set) {
  if (set == InstructionSet::portable) return 16;
  return set == InstructionSet::avx512 ? 64 : 32;
}

}  // namespace frond
