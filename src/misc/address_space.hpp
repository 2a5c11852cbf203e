// A probe of the process's free address space.
#pragma once

#include <sys/mman.h>

#include <cstddef>

namespace frond {

// Whether the process's limits would let it map so many more bytes now. The probe touches no memory.
inline bool has_address_space(std::size_t bytes) {
  void* trial = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (trial == MAP_FAILED) return false;
  munmap(trial, bytes);
  return true;
}

}  // namespace frond
