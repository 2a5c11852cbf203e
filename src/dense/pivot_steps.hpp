// The record of the pivots of a front or of a block: which rows each step eliminates, and its part of D.
#pragma once

#include <span>

#include "dense/block_diagonal.hpp"
#include "misc/array.hpp"

namespace frond {

// One step, in the form that messages carry.
template <class F> struct PivotStep {
  Index order[2];  // the row and the column that it eliminates
  PivotState state;
  F diagonal;
  F subdiagonal;  // zero except at the first step of a pair
};

// Owns the arrays in which the kernels read and write steps. Its views are writable, as those of a span are.
template <class F> class PivotSteps {
 public:
  // Makes room for so many steps. The contents are then undefined.
  void reserve(Index count) {
    if (count <= capacity_) return;
    orders_.assign(2 * Offset{count}, 0);
    states_.assign(count, PivotState::single);
    scalars_.assign(4 * Offset{count}, F(0));
    capacity_ = count;
  }

  Index* order(int side) const { return orders_.data() + Offset{side} * capacity_; }
  BlockDiagonal<F> d() const { return {states_.data(), scalars(0), scalars(1)}; }
  BlockDiagonal<F> inverse() const { return {states_.data(), scalars(2), scalars(3)}; }

  PivotStep<F> operator[](Index j) const {
    const F subdiagonal = states_[j] == PivotState::pair_first ? d().subdiagonal[j] : F(0);
    return {{order(0)[j], order(1)[j]}, states_[j], d().diagonal[j], subdiagonal};
  }

  // Sets the steps from `first` on, and inverts their pivots. The given steps count their rows from `first` too.
  void assign(Index first, std::span<const PivotStep<F>> steps, bool hermitian) {
    Index j = first;
    for (const PivotStep<F>& step : steps) {
      for (int side = 0; side < 2; ++side) order(side)[j] = first + step.order[side];
      states_[j] = step.state;
      d().diagonal[j] = step.diagonal;
      d().subdiagonal[j] = step.subdiagonal;
      ++j;
    }
    invert_pivots(d(), {first, j}, hermitian, inverse());
  }

 private:
  F* scalars(int array) const { return scalars_.data() + Offset{array} * capacity_; }

  Index capacity_ = 0;
  mutable Array<Index> orders_;
  mutable Array<PivotState> states_;
  mutable Array<F> scalars_;
};

}  // namespace frond
