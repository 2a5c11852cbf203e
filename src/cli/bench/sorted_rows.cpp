// Converts triplets to CSR, and computes products and backward errors with plain loops.
#include "cli/bench/sorted_rows.hpp"

#include <atomic>
#include <limits>
#include <numeric>

#include "cli/limits.hpp"
#include "misc/parallel.hpp"

namespace frond::cli {
namespace {

constexpr int row_grain = 1 << 10;
constexpr int entry_grain = 1 << 16;

struct RowItem {
  Index column;
  Index entry;  // its index among the triplets; `none` for the zero that is added on the diagonal
  bool operator<(RowItem other) const { return column != other.column ? column < other.column : entry < other.entry; }
};

struct ItemsByRow {
  Array<Offset> starts;
  Array<RowItem> items;
};

// A counting sort of the entries by row, which adds a diagonal item to each row. The order inside a row is not fixed.
ItemsByRow bucket_by_row(const Entries& a, int threads) {
  ItemsByRow buckets{Array<Offset>(a.rows + 1, 1), Array<RowItem>(a.count() + a.rows)};
  Array<Offset>& starts = buckets.starts;
  starts[0] = 0;
  parallel_for(threads, a.count(), entry_grain, [&](Offset k) { ++std::atomic_ref(starts[a.row[k]]); });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Array<Offset> next = starts;
  parallel_for(threads, Index(a.rows), row_grain, [&](Index i) { buckets.items[next[i]++] = {i, none}; });
  parallel_for(threads, a.count(), entry_grain, [&](Offset k) {
    const Offset slot = std::atomic_ref(next[a.row[k] - 1])++;
    buckets.items[slot] = {a.column[k] - 1, Index(k)};
  });
  return buckets;
}

template <class T> T transposed_value(T value, Storage storage) {
  if constexpr (is_complex<T>)
    if (storage == Storage::hermitian_upper) return std::conj(value);
  return value;
}

// Calls visit(i, j, value) on each entry of the whole matrix, even if only one triangle is stored.
template <class T, class Visit> void for_each_entry(const SortedRows<T>& a, Visit visit) {
  for (Index i = 0; i < a.n; ++i)
    for (Index k = a.starts[i]; k < a.starts[i + 1]; ++k) {
      visit(i, a.columns[k], a.values[k]);
      if (a.storage != Storage::full && a.columns[k] != i)
        visit(a.columns[k], i, transposed_value(a.values[k], a.storage));
    }
}

// The backward error of one solution. `row_sums` holds the sums of the rows of |A|.
template <class T> double column_error(const SortedRows<T>& a, const Array<double>& row_sums, const T* x, const T* b) {
  Array<T> product(a.n);
  a.multiply(x, product.data());
  double x_norm = 0;
  double worst = 0;
  for (Index i = 0; i < a.n; ++i) x_norm = std::max(x_norm, std::abs(x[i]));
  for (Index i = 0; i < a.n; ++i) {
    const double residual = std::abs(b[i] - product[i]);
    if (!std::isfinite(residual)) return 1;
    if (residual > 0) worst = std::max(worst, residual / (row_sums[i] * x_norm + std::abs(b[i])));
  }
  return worst;
}

}  // namespace

template <class T>
SortedRows<T>::SortedRows(const Entries& prepared, int threads)
    : n(Index(prepared.rows)), storage(storage_of(prepared)), starts(n + 1, 0) {
  if (prepared.count() + n > std::numeric_limits<Index>::max())
    reject("the matrix has too many entries for 32-bit offsets");
  ItemsByRow buckets = bucket_by_row(prepared, threads);
  RowItem* items = buckets.items.data();
  const auto starts_new_column = [&](Index i, Offset p) {
    return p == buckets.starts[i] || items[p].column != items[p - 1].column;
  };

  // Sort each row and count its distinct columns, then sum the duplicates.
  parallel_for(threads, n, row_grain, [&](Index i) {
    std::sort(items + buckets.starts[i], items + buckets.starts[i + 1]);
    for (Offset p = buckets.starts[i]; p < buckets.starts[i + 1]; ++p) starts[i + 1] += starts_new_column(i, p);
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  columns.resize(starts[n]);
  values.resize(starts[n]);
  parallel_for(threads, n, row_grain, [&](Index i) {
    Index k = starts[i] - 1;
    for (Offset p = buckets.starts[i]; p < buckets.starts[i + 1]; ++p) {
      if (starts_new_column(i, p)) {
        ++k;
        columns[k] = items[p].column;
        values[k] = 0;
      }
      if (items[p].entry != none) values[k] += prepared.value<T>(items[p].entry);
    }
  });
}

template <class T> void SortedRows<T>::rescale(const std::vector<double>& d, int threads) {
  parallel_for(threads, n, row_grain, [&](Index i) {
    for (Index k = starts[i]; k < starts[i + 1]; ++k) values[k] *= d[i] * d[columns[k]];
  });
}

template <class T> void SortedRows<T>::multiply(const T* x, T* product) const {
  std::fill_n(product, n, T());
  for_each_entry(*this, [&](Index i, Index j, T value) { product[i] += value * x[j]; });
}

template <class T> double SortedRows<T>::backward_error(const T* x, const T* b, int count, int threads) const {
  Array<double> row_sums(n, 0.0);
  for_each_entry(*this, [&](Index i, Index /*j*/, T value) { row_sums[i] += std::abs(value); });
  std::vector<double> errors(count);
  parallel_for(threads, count, 1, [&](Offset k) { errors[k] = column_error(*this, row_sums, x + k * n, b + k * n); });
  return *std::max_element(errors.begin(), errors.end());
}

template struct SortedRows<double>;
template struct SortedRows<std::complex<double>>;

}  // namespace frond::cli
