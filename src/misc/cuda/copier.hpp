#pragma once

#include <array>
#include <optional>

#include "misc/cuda/pinned_array.hpp"

namespace frond {

// Copies between any two memories, in a stream's order. The driver moves pageable memory at a few GB/s, so long copies
// go through pinned buffers that all threads fill or drain. A short copy may outlast the call, so both arrays must stay
// until the stream has passed it.
class Copier {
 public:
  Copier(cudaStream_t stream, int threads) : stream_(stream), threads_(threads) {}
  Copier(Copier&&) = delete;
  ~Copier();

  void copy(const void* from, std::size_t bytes, void* to);

 private:
  void upload(const std::byte* from, std::size_t bytes, std::byte* to);
  void download(const std::byte* from, std::size_t bytes, std::byte* to);
  void copy_on_host(const std::byte* from, std::size_t bytes, std::byte* to) const;
  std::byte* buffer(std::size_t turn);

  cudaStream_t stream_;
  int threads_;
  std::optional<PinnedArray> buffers_;
  std::array<Event, 2> copied_;
};

}  // namespace frond
