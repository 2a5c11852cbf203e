#pragma once

#include "misc/cuda/device_context.hpp"
#include "sparse/numeric/cuda/kernels.hpp"
#include "sparse/numeric/factorization.hpp"

namespace frond::gpu {

// What a layout asks for, with its index arrays filled in.
template <class T> class DeviceMemory {
 public:
  DeviceMemory(const DeviceContext& context, const Layout& layout)
      : storage_(layout.placement.storage), host_storage_(layout.needed_host_bytes(), layout.threads) {
    for (const Front& front : layout.fronts)
      if (front.rows() > task_size::most_rows)
        fail(ErrorCode::out_of_memory, "a front of ", front.rows(), " rows is too large for the GPU");
    Arena measure;
    layout.take_arrays<T>(measure);
    arrays_ = DeviceArray<std::byte>(measure.used());
    Arena arena(arrays_.data());
    data_ = layout.take_arrays<T>(arena);
    data_.storage = storage_.data(), data_.storage_size = layout.placement.storage;
    data_.host_storage = static_cast<T*>(host_storage_.on_device());
    data_.steps = data_.storage + layout.placement.steps,
    data_.vectors = data_.storage + layout.placement.steps + Offset{data_.n} * solve_columns;
    data_.awaited = layout.awaited_size();

    const auto upload = [&](const auto& from, auto* to) { context.copy(from.data(), from.size(), to); };
    upload(layout.fronts, data_.fronts);
    upload(layout.listed_starts, data_.listed_starts), upload(layout.listed_rows, data_.listed_rows);
    upload(layout.symbolic().update_rows, data_.update_rows),
        upload(layout.symbolic().relative_indices, data_.relative_indices);
    upload(layout.scatter().starts, data_.line_starts), upload(layout.scatter().local, data_.line_rows);
    map_child_rows(data_, layout.symbolic().fronts(), Queue(context.stream(), false));
  }

  const DeviceFronts<T>& data() const { return data_; }

 private:
  DeviceArray<T> storage_;
  PinnedArray host_storage_;
  DeviceArray<std::byte> arrays_;
  DeviceFronts<T> data_{};
};

}  // namespace frond::gpu
