// The benchmark's own matrix, product and backward error. They do not use the solver, whose results they check.
#pragma once

#include <vector>

#include "cli/formats/entries.hpp"

namespace frond::cli {

// A CSR matrix that counts from 0, with sorted rows, no duplicates and every diagonal entry. It holds the upper
// triangle unless the storage is full.
template <class T> struct SortedRows {
  SortedRows(const Entries& prepared, int threads);

  // Replaces A by D A D, where D = diag(d).
  void rescale(const std::vector<double>& d, int threads);
  void multiply(const T* x, T* product) const;
  // Returns the largest |b - Ax| / (|A| 1 max|x| + |b|) over all rows and all `count` columns, or 1 if a residual is
  // not finite.
  double backward_error(const T* x, const T* b, int count, int threads) const;

  Index n;
  Storage storage;
  Array<Index> starts;
  Array<Index> columns;
  Array<T> values;
};

}  // namespace frond::cli
