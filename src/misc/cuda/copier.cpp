#include "misc/cuda/copier.hpp"

#include <cstring>
#include <map>
#include <mutex>
#include <vector>

namespace frond {
namespace {

constexpr std::size_t shortest_staged = 2 << 20;
constexpr std::size_t chunk = 4 << 20;
constexpr std::size_t part_of_thread = 128 << 10;

cudaMemoryType type_of(const void* data) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, data), "locate an array");
  return attributes.type;
}

// The pinned buffers that no copier is using. There are as many as there have been long copies at one time.
class BufferPool {
 public:
  // The pool is never destroyed, since CUDA may shut down first.
  static BufferPool& instance() {
    static auto* const pool = new BufferPool;
    return *pool;
  }

  std::unique_ptr<PinnedArray> borrow(int device, int threads) {
    std::unique_ptr<PinnedArray> buffers = take_idle(device);
    if (buffers && type_of(buffers->data()) == cudaMemoryTypeHost) return buffers;
    if (buffers) {
      // The application has reset the device, which unpinned the buffers. Unpinning them again leaves an error.
      buffers.reset();
      cudaGetLastError();
    }
    return std::make_unique<PinnedArray>(2 * chunk, threads);
  }

  void give_back(int device, std::unique_ptr<PinnedArray> buffers) {
    const std::scoped_lock lock(mutex_);
    idle_[device].push_back(std::move(buffers));
  }

 private:
  std::unique_ptr<PinnedArray> take_idle(int device) {
    const std::scoped_lock lock(mutex_);
    std::vector<std::unique_ptr<PinnedArray>>& idle = idle_[device];
    if (idle.empty()) return nullptr;
    std::unique_ptr<PinnedArray> buffers = std::move(idle.back());
    idle.pop_back();
    return buffers;
  }

  std::mutex mutex_;
  std::map<int, std::vector<std::unique_ptr<PinnedArray>>> idle_;  // by device
};

}  // namespace

Copier::~Copier() {
  if (buffers_) cudaStreamSynchronize(stream_);
}

void Copier::finish() {
  check(cudaStreamSynchronize(stream_), "finish its work");
  if (buffers_) BufferPool::instance().give_back(device_, std::move(buffers_));
}

void Copier::copy(const void* from, std::size_t bytes, void* to) {
  if (bytes >= shortest_staged) {
    const auto* source = static_cast<const std::byte*>(from);
    const std::pair types{type_of(from), type_of(to)};
    if (types == std::pair{cudaMemoryTypeUnregistered, cudaMemoryTypeDevice})
      return upload(source, bytes, static_cast<std::byte*>(to));
    if (types == std::pair{cudaMemoryTypeDevice, cudaMemoryTypeUnregistered})
      return download(source, bytes, static_cast<std::byte*>(to));
  }
  if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_), "copy");
}

void Copier::upload(const std::byte* from, std::size_t bytes, std::byte* to) {
  for (std::size_t turn = 0, done = 0; done < bytes; ++turn, done += chunk) {
    const std::size_t size = std::min(chunk, bytes - done);
    copied_[turn % 2].wait();
    copy_on_host(from + done, size, buffer(turn));
    check(cudaMemcpyAsync(to + done, buffer(turn), size, cudaMemcpyHostToDevice, stream_), "upload");
    copied_[turn % 2].record(stream_);
  }
}

void Copier::download(const std::byte* from, std::size_t bytes, std::byte* to) {
  const auto start = [&](std::size_t turn) {
    const std::size_t done = turn * chunk;
    if (done >= bytes) return;
    check(cudaMemcpyAsync(buffer(turn), from + done, std::min(chunk, bytes - done), cudaMemcpyDeviceToHost, stream_),
          "download");
    copied_[turn % 2].record(stream_);
  };
  start(0);
  for (std::size_t turn = 0, done = 0; done < bytes; ++turn, done += chunk) {
    start(turn + 1);
    copied_[turn % 2].wait();
    copy_on_host(buffer(turn), std::min(chunk, bytes - done), to + done);
  }
}

void Copier::copy_on_host(const std::byte* from, std::size_t bytes, std::byte* to) const {
  parallel_ranges(threads_, bytes, part_of_thread, [&](std::size_t begin, std::size_t end, int /*thread*/) {
    std::memcpy(to + begin, from + begin, end - begin);
  });
}

std::byte* Copier::buffer(std::size_t turn) {
  if (!buffers_) buffers_ = BufferPool::instance().borrow(device_, threads_);
  return buffers_->data() + turn % 2 * chunk;
}

}  // namespace frond
