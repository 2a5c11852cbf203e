// The part of a factorization on a GPU that does not depend on the values of A, and that factorizations share.
#pragma once

#include <array>
#include <memory>
#include <mutex>

#include "misc/cuda/device_context.hpp"
#include "misc/cuda/shared_device_array.hpp"
#include "sparse/numeric/cuda/program.hpp"

namespace frond::gpu {

// The programs of one layout. The triangular solves have one for each range of right-hand sides: a single column, up to
// task_size::narrow_columns, and up to solve_columns.
enum class ProgramKind {
  factor,
  factor_whole_fronts,
  forward_vector,
  backward_vector,
  forward_narrow,
  backward_narrow,
  forward_wide,
  backward_wide,
};
constexpr int program_kinds = int(ProgramKind::backward_wide) + 1;

// A program whose tasks lie on the device.
struct DeviceProgram {
  std::vector<Launch> launches;
  SharedDeviceArray<Task> tasks;
};

// A layout with its index arrays and its programs on one device. The first factorization to need one of these makes it
// with its own context, and waits for the upload, so any stream may read the result. Any threads may use the object at
// once, and it may be destroyed wherever a SharedDeviceArray may.
class SharedLayout {
 public:
  explicit SharedLayout(DeviceLayout layout) : layout_(std::move(layout)) {}

  const DeviceLayout& layout() const { return layout_; }
  FrontIndices indices(const DeviceContext& context) const;
  const DeviceProgram& program(ProgramKind kind, const DeviceContext& context) const;
  // Makes the programs of the solves of one column. Both are listed before either is uploaded, so the host's work
  // overlaps whatever is still running on the context's stream.
  void prepare_vector_solves(const DeviceContext& context) const;

 private:
  struct Slot {
    std::mutex mutex;
    std::optional<DeviceProgram> program;
  };

  DeviceLayout layout_;
  mutable std::mutex indices_mutex_;
  mutable SharedDeviceArray<std::byte> index_memory_;
  mutable std::optional<FrontIndices> indices_;
  mutable std::array<Slot, program_kinds> programs_;
};

// Returns a layout for the request from the cache of the symbolic factorization, or makes one and leaves it there. A
// layout without a limit serves every request that it fits. One that was made under a limit serves those that it fits
// and that have little more room. Makes no CUDA call, but may free what the cache held before.
std::shared_ptr<const SharedLayout> find_layout(int device, const SymbolicFactorization& symbolic,
                                                const AssemblyMap& assembly_map, const LayoutRequest& request);

}  // namespace frond::gpu
