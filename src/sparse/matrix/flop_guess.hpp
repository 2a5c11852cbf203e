#pragma once

#include "sparse/matrix/pattern.hpp"

namespace frond {

// Guesses the flops of a Cholesky factorization after nested dissection, to within a factor of ten or so on a mesh,
// from how fast the surface of a small ball in the graph grows with its volume.
double guess_flops(const Pattern& pattern);
}  // namespace frond
