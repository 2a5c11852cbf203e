#pragma once

#include "sparse/numeric/cuda/program.hpp"
#include "sparse/numeric/cuda/tuning.hpp"

namespace frond::gpu {

FROND_HOST_DEVICE constexpr bool is_backward(Action action) { return action >= Action::backward_updates; }

// The block of a panel that one product of a triangular solve reads. It has `outputs` rows and `depth` columns in the
// forward solve, and `depth` rows and `outputs` columns in the backward one.
struct ProductShape {
  Index first_row, first_column, outputs, depth;
  bool diagonal;  // the block is lower triangular, and the product is assigned instead of subtracted

  FROND_HOST_DEVICE ProductShape(Action action, const FrontDescriptor& front, Index begin)
      : first_row(begin),
        first_column(begin),
        diagonal(action == Action::forward_diagonal || action == Action::backward_diagonal) {
    depth = front.pivots - begin < kernel_size::inverse_width ? front.pivots - begin : kernel_size::inverse_width;
    outputs = depth;
    if (action == Action::forward_below) {
      first_row += depth;
      outputs = front.rows() - first_row;
    }
    if (action == Action::backward_left) {
      first_column = 0;
      outputs = begin;
    }
    if (action == Action::backward_updates) {
      first_row = front.pivots;
      outputs = front.pivots;
      depth = front.updates;
    }
  }
};

}  // namespace frond::gpu
