// Gives a start to each interval of the stages, whose sizes are known.
#pragma once

#include <span>

#include "sparse/numeric/cuda/fronts.hpp"
#include "sparse/numeric/cuda/stages.hpp"

namespace frond::gpu {

struct Placement {
  Offset storage = 0;
  Offset host_storage = 0;
  Offset steps = 0;  // the start of the sweeps' workspace
  bool moves_factors = false;
};

// The workspace of a stage lies where the factors of later ones will be. It may shift the fronts' update matrices
// within their stages, by multiples of `alignment`.
Placement place_on_device(std::vector<Stage>& stages, std::span<FrontDescriptor> fronts, Offset solve_workspace,
                          Index alignment);

// Keeps within `room` on the device if it can, and puts the rest on the host.
Placement place_within(std::vector<Stage>& stages, Offset solve_workspace, Offset room);

}  // namespace frond::gpu
