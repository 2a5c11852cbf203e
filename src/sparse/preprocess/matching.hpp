// Maximum-product matching: large pivots, and a scaling that makes them the largest entries of their rows and columns.
// The symmetric form follows Duff and Pralet, "Strategies for scaling and pivoting for sparse symmetric indefinite
// problems" (2005).
#pragma once

#include <span>

#include "sparse/matrix/pattern.hpp"

namespace frond {

struct Matching {
  Array<Index> columns;         // unless symmetric: the column for the diagonal of each row. Empty if all stay.
  Array<Index> partners;        // if symmetric: the row to make a 2x2 pivot with each row, or `none`. Empty if all are.
  Array<double> column_scales;  // powers of two
  Index unmatched_row = none;   // if the nonzero entries make the matrix structurally singular
};

// `sizes` are the magnitudes of the pattern's entries. Scales stay within 2^(+-scale_range).
Matching maximum_product_matching(const Pattern& pattern, std::span<const double> sizes, bool symmetric,
                                  int scale_range, int threads);

}  // namespace frond
