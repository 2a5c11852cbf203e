#pragma once

#include <array>
#include <memory>

#include "misc/cuda/pinned_array.hpp"

namespace frond {

// Copies between any two memories, in a stream's order. The driver moves pageable memory at a few GB/s, so long copies
// go through two pinned buffers that all threads fill or drain. Pinning takes as long as a small factorization, so a
// copier borrows the buffers from a pool that the process keeps, and returns them in finish().
class Copier {
 public:
  // The stream's device must be current whenever the copier is used or destroyed.
  Copier(int device, cudaStream_t stream, int threads) : device_(device), stream_(stream), threads_(threads) {}
  Copier(Copier&&) = delete;
  ~Copier();

  // A short copy may outlast the call, so both arrays must stay until the stream has passed it.
  void copy(const void* from, std::size_t bytes, void* to);
  // Waits for all the work on the stream.
  void finish();

 private:
  void upload(const std::byte* from, std::size_t bytes, std::byte* to);
  void download(const std::byte* from, std::size_t bytes, std::byte* to);
  void copy_on_host(const std::byte* from, std::size_t bytes, std::byte* to) const;
  std::byte* buffer(std::size_t turn);

  int device_;
  cudaStream_t stream_;
  int threads_;
  std::unique_ptr<PinnedArray> buffers_;  // null unless borrowed
  std::array<Event, 2> copied_;           // each follows the latest transfer through one buffer
};

}  // namespace frond
