#pragma once

namespace frond {

// For the dense kernels.
enum class InstructionSet { portable, avx2, avx512, neon };

bool processor_runs(InstructionSet set);
InstructionSet best_instruction_set();
const char* name_of(InstructionSet set);

// The height of a strip. That is one register, or two of NEON's.
constexpr int vector_bytes(InstructionSet set) {
  return set == InstructionSet::portable ? 16 : set == InstructionSet::avx512 ? 64 : 32;
}

}  // namespace frond
