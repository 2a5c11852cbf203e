#pragma once

#include "misc/types.hpp"

namespace frond {

// For a pattern that is a block of rows of a larger matrix. Its columns and its transpose map may then name ghosts:
// rows and entries of other blocks, numbered after its own. All the blocks make these calls together.
template <class T> class Ghosts {
 public:
  virtual Index ghost_rows() const = 0;
  virtual Index ghost_entries() const = 0;

  // These two complete an array whose own part is known.
  virtual void fill_rows(double* per_row) = 0;
  virtual void fill_entries(T* values) = 0;
  // A max-reduction over all the blocks, in place.
  virtual void maximum(double* maxima, Index count) = 0;

 protected:
  ~Ghosts() = default;
};

}  // namespace frond
