// Checks the shape of a matrix from a file, and converts it between dense and sparse, and one triangle and both.
#include "cli/formats/entries.hpp"

#include <algorithm>
#include <limits>

#include "cli/limits.hpp"
#include "misc/parallel.hpp"

namespace frond::cli {
namespace {

using Value = std::complex<double>;

Entries empty_like(const Entries& a) { return {a.rows, a.columns, a.symmetry, a.complex, false, {}, {}, {}}; }

// Converts a dense matrix to the triplets of its nonzero values.
Entries to_sparse(const Entries& a) {
  Entries sparse = empty_like(a);
  const int skipped_diagonal = a.symmetry == Symmetry::skew_symmetric ? 1 : 0;
  for (std::int64_t j = 1, k = 0; j <= a.columns; ++j)
    for (std::int64_t i = a.symmetry == Symmetry::general ? 1 : j + skipped_diagonal; i <= a.rows; ++i)
      if (const auto value = a.value<Value>(k++); value != 0.0) sparse.add(i, j, value);
  return sparse;
}

// Refuses a symmetric matrix that stores both (i, j) and (j, i). Some writers mean them as one entry, and some mean
// them to be summed.
void refuse_both_triangles(const Entries& a) {
  std::vector<std::pair<Index, Index>> upper;
  for (std::int64_t k = 0; k < a.count(); ++k)
    if (a.row[k] < a.column[k]) upper.emplace_back(a.row[k], a.column[k]);
  if (upper.empty()) return;
  std::sort(upper.begin(), upper.end());
  for (std::int64_t k = 0; k < a.count(); ++k) {
    const Index i = a.row[k];
    const Index j = a.column[k];
    if (i > j && std::binary_search(upper.begin(), upper.end(), std::pair(j, i)))
      reject("the header declares a symmetry, but both triangles are stored: (", i, ", ", j, ") and (", j, ", ", i,
             "). Keep one triangle, or declare the matrix general");
  }
}

bool has_lower_entry(const Entries& a) {
  return !std::equal(a.row.begin(), a.row.end(), a.column.begin(), std::less_equal());
}

// The value at (j, i) that goes with this one at (i, j).
Value transposed_value(Value value, Symmetry symmetry) {
  if (symmetry == Symmetry::skew_symmetric) return -value;
  return symmetry == Symmetry::hermitian ? std::conj(value) : value;
}

void add_other_triangle(Entries& a) {
  for (std::int64_t k = 0, count = a.count(); k < count; ++k)
    if (a.row[k] != a.column[k]) a.add(a.column[k], a.row[k], transposed_value(a.value<Value>(k), a.symmetry));
  a.symmetry = Symmetry::general;
}

// Converts a dense matrix to triplets, or checks the triangles of one that is triplets already.
void make_triplets(Entries& a) {
  if (a.dense)
    a = to_sparse(a);
  else if (a.symmetry != Symmetry::general && has_lower_entry(a))
    refuse_both_triangles(a);
}

}  // namespace

void Entries::resize(std::int64_t count) {
  if (!dense) {
    row.resize(count);
    column.resize(count);
  }
  values.resize(count * parts());
}

void Entries::add(std::int64_t i, std::int64_t j, std::complex<double> value) {
  row.push_back(Index(i));
  column.push_back(Index(j));
  values.push_back(value.real());
  if (complex) values.push_back(value.imag());
}

std::int64_t dense_count(const Entries& shape) {
  if (shape.symmetry == Symmetry::general) return shape.rows * shape.columns;
  return shape.rows * (shape.rows + (shape.symmetry == Symmetry::skew_symmetric ? -1 : 1)) / 2;
}

void check_shape(const Entries& shape, std::int64_t count, const Wanted& wanted) {
  constexpr std::int64_t limit = std::numeric_limits<Index>::max() - 1;
  constexpr double solver_bytes_per_row = 200;  // the least that the solver needs, which is for a diagonal matrix
  const std::string size = join(shape.rows, " by ", shape.columns);
  if (std::min({shape.rows, shape.columns, count}) < 0) reject("a size is negative");
  if (std::max({shape.rows, shape.columns, count}) > limit)
    reject("the matrix is too large: the limit is ", limit, " rows, columns or entries");
  if (shape.rows != shape.columns && (!wanted.rows || shape.symmetry != Symmetry::general))
    reject("the matrix is ", size, ", which is not square");
  if (wanted.rows && shape.rows != *wanted.rows)
    reject("the right-hand side is ", size, ", but the matrix has ", *wanted.rows, " rows");

  const double value_bytes = 8.0 * shape.parts();
  const double bytes =
      wanted.rows ? value_bytes * double(shape.rows * shape.columns) : solver_bytes_per_row * double(shape.rows);
  require_memory(bytes + double(count) * (value_bytes + 2 * sizeof(Index)),
                 join("a matrix of ", size, " with ", count, " entries"));
}

void prepare_triplets(Entries& a, int threads) {
  make_triplets(a);
  if (a.symmetry == Symmetry::skew_symmetric) add_other_triangle(a);
  if (a.symmetry == Symmetry::general) return;
  const bool conjugate = a.symmetry == Symmetry::hermitian && a.complex;
  parallel_for(threads, a.count(), 1 << 16, [&](std::int64_t k) {
    if (a.row[k] <= a.column[k]) return;
    std::swap(a.row[k], a.column[k]);
    if (conjugate) a.values[2 * k + 1] = -a.values[2 * k + 1];
  });
}

Storage storage_of(const Entries& prepared) {
  if (prepared.symmetry == Symmetry::general) return Storage::full;
  return prepared.symmetry == Symmetry::hermitian && prepared.complex ? Storage::hermitian_upper
                                                                      : Storage::symmetric_upper;
}

Entries to_dense(Entries a) {
  if (a.dense && a.symmetry == Symmetry::general) return a;
  make_triplets(a);
  if (a.symmetry != Symmetry::general) add_other_triangle(a);
  Entries dense = empty_like(a);
  dense.dense = true;
  dense.values.assign(a.rows * a.columns * a.parts(), 0.0);
  for (std::int64_t k = 0; k < a.count(); ++k)
    for (int part = 0; part < a.parts(); ++part)
      dense.values[((a.column[k] - 1) * a.rows + a.row[k] - 1) * a.parts() + part] += a.values[k * a.parts() + part];
  return dense;
}

}  // namespace frond::cli
