// Where a process runs, in a form that can be sent as it is.
#pragma once

#include <array>
#include <cstring>

#include "misc/types.hpp"

namespace frond {

// What names a solver's GPU, in the order of precedence.
enum class GpuRule { option, data, application, launcher, communicator, first };

struct GpuChoice {
  int device = none;
  GpuRule rule = GpuRule::first;
};

// Whether MPI is given device buffers, or why not.
enum class DeviceMessages { not_needed, switched_off, not_offered, garbled, direct };

// Cut short if need be.
struct ShortText {
  std::array<char, 256> letters{};

  ShortText() = default;
  ShortText(const char* text) { std::strncpy(letters.data(), text, letters.size() - 1); }
  const char* text() const { return letters.data(); }
};

struct DeviceState {
  ShortText name;
  std::array<unsigned char, 16> uuid{};  // schedulers renumber devices, so only this tells whether two are the same
  std::size_t free_bytes = 0;
};

struct RankPlacement {
  ShortText host;
  int cores = 0, threads = 0;
  bool is_pinned = false;  // to one core, while the node has more for each rank

  GpuChoice gpu;
  ShortText why_no_gpu;
  DeviceState device;
  int sharers = 0;  // the ranks on that GPU
  DeviceMessages messages = DeviceMessages::not_needed;
};

}  // namespace frond
