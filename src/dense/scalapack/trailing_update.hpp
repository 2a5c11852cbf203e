#pragma once

#include "dense/scalapack/shared_front.hpp"

namespace frond {

// How many steps one product takes, but for the end of a pair.
inline Index product_depth(const FrontShape& shape) { return 2 * shape.block; }

// side -= side(:, steps) * (other side(:, steps) * D)^T, for steps that part no pair.
//
// Their columns are broadcast along the rows of the grid and then, transposed, along its columns (van de Geijn and
// Watts, "SUMMA: scalable universal matrix multiplication algorithm"). Each rank's workshop then makes its product.
template <class T> class TrailingUpdate {
 public:
  // In scalars: on the host, and in the workshop.
  static Offset messages(const SharedFront<T>& front);
  static Offset operands(const SharedFront<T>& front);
  // Makes the workspace fit a front.
  void reserve(const SharedFront<T>& front);

  // Of the later pivot columns, by steps that end with a block.
  void update_panel(const SharedFront<T>& front, Index begin, Index end);
  // Of the update matrix, by all the steps.
  void update_rest(const SharedFront<T>& front);

 private:
  class Product;

  std::shared_ptr<void> messages_;
  Offset messages_size_ = 0;
  Array<Index> tops_;
  Array<Band<T>> bands_;
};

}  // namespace frond
