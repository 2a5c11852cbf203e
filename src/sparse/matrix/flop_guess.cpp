#include "sparse/matrix/flop_guess.hpp"

#include <algorithm>
#include <cmath>

#include "sparse/matrix/ball.hpp"

namespace frond {

double guess_flops(const Pattern& pattern) {
  const std::vector<Index> ends = sample_ball(pattern, 1 << 14).level_ends;
  if (ends.size() < 4) return 0;
  // Two levels make a surface, since they alternate on staggered grids.
  const auto surface = [&](std::size_t level) { return (ends[level] - ends[level - 2]) / 2.0; };
  const auto volume = [&](std::size_t level) { return double(ends[level - 1]); };
  const std::size_t outer = ends.size() - 1, inner = std::max<std::size_t>(outer / 2, 2);
  const double exponent = std::log(surface(outer) / surface(inner)) / std::log(volume(outer) / volume(inner));
  // The first separator is about a third of the surface that the whole graph would have, and the work is five times its
  // cube.
  const double separator = surface(outer) * std::pow(pattern.n / volume(outer), std::clamp(exponent, 0.5, 2.0 / 3)) / 3;
  return 5 * std::pow(separator, 3);
}

}  // namespace frond
