#pragma once

#include "sparse/numeric/cuda/program.hpp"
#include "sparse/numeric/cuda/tuning.hpp"

namespace frond::gpu {

FROND_HOST_DEVICE constexpr bool is_backward(Action action) { return action >= Action::backward_updates; }

// The part of a panel that a sweep's product reads: `outputs` by `depth`, or the transpose of that going backward.
struct ProductShape {
  Index first_row, first_column, outputs, depth;
  bool diagonal;  // lower triangular, and the product is assigned instead of subtracted

  FROND_HOST_DEVICE ProductShape(Action action, const FrontDescriptor& front, Index begin)
      : first_row(begin),
        first_column(begin),
        diagonal(action == Action::forward_diagonal || action == Action::backward_diagonal) {
    outputs = depth =
        front.pivots - begin < kernel_size::inverse_width ? front.pivots - begin : kernel_size::inverse_width;
    if (action == Action::forward_below) {
      first_row += depth;
      outputs = front.rows() - first_row;
    }
    if (action == Action::backward_left) {
      first_column = 0;
      outputs = begin;
    }
    if (action == Action::backward_updates) {
      first_row = outputs = front.pivots;
      depth = front.updates;
    }
  }
};

}  // namespace frond::gpu
