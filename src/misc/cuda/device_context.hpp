#pragma once

#include <array>
#include <optional>

#include "misc/cuda/copier.hpp"
#include "misc/cuda/device_guard.hpp"
#include "misc/cuda/lane.hpp"
#include "misc/cuda/lanes.hpp"

namespace frond {

// One solver's hold on a GPU, so that each calling thread has streams and handles of its own. It is created, used
// and destroyed under a DeviceGuard for its device.
class DeviceContext {
 public:
  DeviceContext(int device, int threads) : device_(device), copier_(lane(lanes::main).stream(), threads) {}

  int device() const { return device_; }
  // All of a solver's work starts from this stream and ends on it.
  const Stream& stream() const { return lanes_.front()->stream(); }  // NOLINT(bugprone-unchecked-optional-access)

  Lane& lane(int index) {
    std::optional<Lane>& lane = lanes_.at(index);
    return lane ? *lane : lane.emplace(int(index >= lanes::first_urgent) + int(index == lanes::critical));
  }

  // As Copier::copy, on the stream.
  template <class T> void copy(const T* from, std::size_t count, T* to) const {
    copier_.copy(from, count * sizeof(T), to);
  }
  // Of column-major arrays with these leading dimensions.
  template <class T> void copy_block(int rows, int columns, const T* from, int from_step, T* to, int to_step) const {
    if (rows <= 0 || columns <= 0) return;
    check(cudaMemcpy2DAsync(to, to_step * sizeof(T), from, from_step * sizeof(T), rows * sizeof(T), columns,
                            cudaMemcpyDefault, stream()),
          "copy");
  }
  template <class Host> DeviceArray<typename Host::value_type> upload(const Host& host) const {
    DeviceArray<typename Host::value_type> array(host.size());
    copy(host.data(), host.size(), array.data());
    return array;
  }
  void finish() const { check(cudaStreamSynchronize(stream()), "finish its work"); }

 private:
  int device_;
  std::array<std::optional<Lane>, lanes::count> lanes_;
  mutable Copier copier_;
};

}  // namespace frond
