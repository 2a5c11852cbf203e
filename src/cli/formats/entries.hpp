// A matrix as a file gives it, whatever the format.
#pragma once

#include <complex>
#include <cstdint>
#include <frond/matrix.hpp>
#include <optional>
#include <string>
#include <vector>

#include "misc/array.hpp"
#include "misc/scalar.hpp"
#include "misc/types.hpp"

namespace frond::cli {

enum class Symmetry { general, symmetric, skew_symmetric, hermitian };

struct Entries {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  Symmetry symmetry = Symmetry::general;  // unless general, an entry (i, j) stands for (j, i) too
  bool complex = false;
  // A dense matrix has no indices. Its values fill the columns, or their part in the lower triangle, in turn.
  bool dense = false;
  // The indices count from 1, so that the library's messages agree with the file.
  Array<Index> row;
  Array<Index> column;
  // A complex value takes two elements: its real part, and then its imaginary part.
  Array<double> values;

  int parts() const { return complex ? 2 : 1; }
  std::int64_t count() const { return std::ssize(values) / parts(); }
  void resize(std::int64_t count);
  void add(std::int64_t i, std::int64_t j, std::complex<double> value);

  template <class T> T value(std::int64_t k) const {
    if constexpr (is_complex<T>)
      return T(complex ? std::complex(values[2 * k], values[2 * k + 1]) : values[k]);
    else
      return T(values[k]);
  }
};

// What a reader is asked for. It refuses a file of another shape at the line that gives the shape.
struct Wanted {
  std::optional<std::int64_t> rows;   // asks for right-hand sides with so many rows; if empty, for a square matrix
  bool own_right_hand_sides = false;  // asks also for the right-hand sides that the matrix's file may hold
};

// What a reader returns.
struct Contents {
  Entries matrix;
  std::optional<Entries> right_hand_sides;
  std::vector<std::string> warnings;
};

// Throws unless a matrix of this shape, with so many entries, is what is wanted and fits the indices and the memory.
void check_shape(const Entries& shape, std::int64_t count, const Wanted& wanted);

// How many values a dense matrix of this shape has.
std::int64_t dense_count(const Entries& shape);

// Converts the matrix to "prepared" triplets, which the library takes: all of the matrix, or the upper triangle of a
// symmetric or Hermitian one.
void prepare_triplets(Entries& a, int threads);
Storage storage_of(const Entries& prepared);

// Returns the whole matrix in dense form, column by column.
Entries to_dense(Entries a);

}  // namespace frond::cli
