#pragma once

#include <memory>

#include "misc/monitor.hpp"
#include "sparse/numeric/cuda/shared_layout.hpp"
#include "sparse/numeric/factorization.hpp"

namespace frond::gpu {

// Allocates the factors and the workspace that the layout asks for. The layout must be one for the context's device.
// The context must outlive the result, which is used and destroyed under a DeviceGuard for that device.
template <class F>
std::unique_ptr<Factorization<F>> make_cuda_factorization(DeviceContext& context,
                                                          std::shared_ptr<const SharedLayout> layout,
                                                          const Monitor* monitor = nullptr);

}  // namespace frond::gpu
