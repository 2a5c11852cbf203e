#include "sparse/accuracy/singular/parts.hpp"

#include <numeric>

#include "sparse/matrix/value_passes.hpp"

namespace frond {
namespace {

// Joins rows by the entries that are not zero. Returns the lowest row of each row's part.
std::vector<Index> lowest_connected_rows(const Pattern& pattern, const EntrySizes& entries) {
  std::vector<Index> leader(pattern.n);
  std::iota(leader.begin(), leader.end(), 0);
  const auto find = [&](Index row) {
    for (; leader[row] != row; row = leader[row]) leader[row] = leader[leader[row]];
    return row;
  };
  for (Index i = 0; i < pattern.n; ++i)
    for (Index k = pattern.starts[i]; k < pattern.starts[i + 1]; ++k) {
      if (entries.sizes[k] == 0 || leader[i] == leader[pattern.columns[k]]) continue;
      const Index own = find(i), other = find(pattern.columns[k]);
      leader[std::max(own, other)] = std::min(own, other);
    }
  for (Index i = 0; i < pattern.n; ++i) leader[i] = leader[leader[i]];
  return leader;
}

double ratio(double above, double below) { return above == 0 ? 0 : above < HUGE_VAL ? above / below : HUGE_VAL; }

}  // namespace

Parts::Parts(const Pattern& pattern, const EntrySizes& entries, bool transposed)
    : part_(lowest_connected_rows(pattern, entries)), given_units_(pattern.n) {
  for (Index i = 0; i < pattern.n; ++i) part_[i] = part_[i] == i ? count_++ : part_[part_[i]];

  // The entry of a left null vector at row j is at most the rest of column j over its diagonal, times the largest
  // entry.
  const Array<double>& scales = transposed ? entries.column_scales : entries.row_scales;
  std::vector<double> scaled_rest(pattern.n, 0), given_rest(pattern.n, 0);
  for (Index i = 0; i < pattern.n; ++i)
    for (Index k = pattern.starts[i]; k < pattern.starts[i + 1]; ++k) {
      if (k == pattern.diagonal[i]) continue;
      const Index row = transposed ? pattern.columns[k] : i, column = transposed ? i : pattern.columns[k];
      given_rest[column] += entries.sizes[k];
      scaled_rest[column] += entries.sizes[k] * scales[row];
    }
  const auto passed_on = [](double rest, double diagonal) { return 2 * rest >= diagonal ? 1 : 2 * rest / diagonal; };
  weights_.fill(std::vector<double>(pattern.n));
  heaviest_.assign(count_, 0);
  for (Index i = 0; i < pattern.n; ++i) {
    const double diagonal = entries.sizes[pattern.diagonal[i]];
    given_units_[i] = 1 / scales[i];
    weights_[0][i] = passed_on(scaled_rest[i], diagonal * scales[i]);
    weights_[1][i] = passed_on(given_rest[i], diagonal) * given_units_[i];
    heaviest_[part_[i]] = std::max(heaviest_[part_[i]], weights_[1][i]);
  }
}

template <class W>
std::vector<double> Parts::largest(const HostVector<W>& v, const std::vector<double>& weights) const {
  std::vector<double> sizes(count_, 0);
  for (std::size_t i = 0; i < v.size(); ++i)
    if (const double size = rough_magnitude(v[i]) * weights[i]; !(size <= sizes[part_[i]]))
      sizes[part_[i]] = std::isnan(size) ? HUGE_VAL : size;
  return sizes;
}

template <class W>
InconsistencyBound Parts::inconsistency_bound(const HostVector<W>& b, const HostVector<W>& x, const HostVector<W>& r,
                                              double roundoff) const {
  const std::vector<double> x_sizes = largest(x, weights_[0]);
  InconsistencyBound worst;
  for (const bool given : {false, true}) {
    const std::vector<double> b_sizes = largest(b, weights_[given]), r_sizes = largest(r, weights_[given]);
    for (Index p = 0; p < count_; ++p) {
      worst.residual = std::max(worst.residual, ratio(r_sizes[p], b_sizes[p]));
      worst.bound =
          std::max(worst.bound, ratio(r_sizes[p] + roundoff * x_sizes[p] * (given ? heaviest_[p] : 1), b_sizes[p]));
    }
  }
  return b.comm().from_first(worst);
}

template <class W> Share Parts::share(const HostVector<W>& vector, const HostVector<W>& b) const {
  struct Sums {
    double of_squares = 0, of_sizes = 0;
  };
  Share worst;
  for (const bool given : {false, true}) {
    const std::vector<double>& weights = weights_[given];
    const std::vector<double> units = largest(b, weights);  // dividing by these keeps the squares in range
    std::vector<Sums> above(count_), below(count_);
    const auto add = [&](Sums& sums, std::size_t i, W entry) {
      const double size = ratio(modulus(entry) * weights[i], units[part_[i]]);
      sums.of_squares += size * size;
      sums.of_sizes += size;
    };
    for (std::size_t i = 0; i < b.size(); ++i) {
      if (units[part_[i]] == 0) continue;
      add(above[part_[i]], i, vector[i]);
      add(below[part_[i]], i, b[i]);
    }
    for (Index p = 0; p < count_; ++p) {
      const double of_length = std::sqrt(ratio(above[p].of_squares, below[p].of_squares));
      if (given) worst.as_given = std::max(worst.as_given, of_length);
      worst.at_worst = std::max({worst.at_worst, of_length, ratio(above[p].of_sizes, below[p].of_sizes)});
    }
  }
  return b.comm().from_first(worst);
}

template <class W> std::vector<double> Parts::sizes_of(const HostVector<W>& b) const {
  const std::vector<double> passed_on = largest(b, weights_[0]), whole = largest(b, std::vector<double>(b.size(), 1));
  std::vector<double> sizes(b.size());
  for (std::size_t i = 0; i < b.size(); ++i) {
    const double size =
        passed_on[part_[i]] > 0 ? std::max(passed_on[part_[i]], 0x1p-60 * whole[part_[i]]) : whole[part_[i]];
    sizes[i] = size > 0 ? 1 / scale_for(size, false) : 0;
  }
  return sizes;
}

#define INSTANTIATE(W)                                                                               \
  template InconsistencyBound Parts::inconsistency_bound(const HostVector<W>&, const HostVector<W>&, \
                                                         const HostVector<W>&, double) const;        \
  template Share Parts::share(const HostVector<W>&, const HostVector<W>&) const;                     \
  template std::vector<double> Parts::sizes_of(const HostVector<W>&) const;
INSTANTIATE(double)
INSTANTIATE(Complex<double>)

}  // namespace frond
