// Seeded matrices on assembly trees of a chosen shape. They are sparse even where their fronts are large, so that
// checking a solution costs little.
#pragma once

#include <complex>
#include <random>
#include <vector>

#include "dense/pivots.hpp"
#include "sparse/symbolic/symbolic_factorization.hpp"

namespace frond::test {

using Number = std::complex<double>;

struct Variant {
  Method method;
  bool complex;
  bool single;

  double epsilon() const { return single ? 0x1p-23 : 0x1p-52; }
  // A random number, with parts between -1 and 1 that single precision holds exactly.
  Number draw(std::mt19937& random) const;
};

struct FrontShape {
  Index pivots;
  Index parent;
};

struct Shape {
  std::vector<FrontShape> fronts;  // in postorder
  Index unfactored = 0;
  int links = 3;  // how many entries join each position to its own front, and to its ancestors
};

Shape random_shape(Index fronts, Index most_pivots, unsigned seed);

enum class Diagonal {
  dominant,     // and positive
  alternating,  // dominant, with both signs
  paired,       // small, beside a dominant entry that joins positions 2k and 2k + 1 of a front
  weak,         // mostly zero
};

// Row and column i start at position i. Unfactored positions have no entries among themselves.
struct Problem {
  Problem(const Shape& shape, Variant variant, Diagonal kind, unsigned seed = 1);

  Number& diagonal(Index i) { return values[pattern.diagonal[i]]; }
  void clear_row_and_column(Index i);

  Variant variant;
  AssemblyTree tree;
  Pattern pattern;
  std::vector<Number> values;  // one for each of the pattern's entries
};

}  // namespace frond::test
