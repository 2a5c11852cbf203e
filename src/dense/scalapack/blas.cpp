#include "dense/scalapack/blas.hpp"

#include <array>
#include <atomic>

#include "misc/address_space.hpp"
#include "misc/error.hpp"

// Only OpenBLAS has these. A buffer that is freed stays mapped, for the next call from any thread.
extern "C" {
[[gnu::weak]] void* blas_memory_alloc(int position);
[[gnu::weak]] void blas_memory_free(void* buffer);
}

namespace frond::blas {
namespace {

// A buffer has 128 MiB and a few pages on x86-64, and less on most other processors.
constexpr std::size_t buffer_bytes = std::size_t{129} << 20;

// OpenBLAS prints a warning when its table of buffers overflows. That has 50 places or more.
constexpr int most_buffers = 24;

std::atomic<int> reserved_buffers = 0;

// The first buffer is needed. The others only bring speed, so they leave at least as much free as all of them take.
bool has_room_for_buffer(int number) { return has_address_space((number == 0 ? 1 : number + 2) * buffer_bytes); }

}  // namespace

void reserve_buffers(int threads) {
  const int wanted = std::min(threads, most_buffers);
  if (!blas_memory_alloc || wanted <= reserved_buffers) return;
  std::array<void*, most_buffers> buffers{};
  int count = 0;
  for (; count < wanted && (count < reserved_buffers || has_room_for_buffer(count)); ++count)
    buffers[count] = blas_memory_alloc(0);
  for (int k = 0; k < count; ++k) blas_memory_free(buffers[k]);
  reserved_buffers = count;
  if (count == 0)
    fail(ErrorCode::out_of_memory, "out of address space: OpenBLAS needs ", buffer_bytes, " bytes for its buffer");
}

int most_callers(int threads) { return blas_memory_alloc ? std::clamp<int>(reserved_buffers, 1, threads) : threads; }

}  // namespace frond::blas
