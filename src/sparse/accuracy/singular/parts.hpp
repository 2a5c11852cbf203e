// Sizes of vectors against b, taken in each connected part of A by itself, so that a large b in one part hides nothing
// in another. A row that its diagonal dominates, as a penalty does, counts only with the share of its b that it passes
// on. Vectors are given in the equilibrated system, and are measured there and in the caller's units.
#pragma once

#include <array>

#include "sparse/accuracy/singular/host_vectors.hpp"
#include "sparse/matrix/values.hpp"

namespace frond {

// The size of a vector over that of b, in the worst part.
struct Share {
  double as_given = 0;  // in the 2-norm and the caller's units
  double at_worst = 0;  // in the 2-norm or the 1-norm, in the caller's units or equilibrated
};

// How far a solution x, with the residual r, leaves it open that b is outside the range, in the worst part.
struct InconsistencyBound {
  double residual = 0;  // |r| / |b|
  double bound = 0;     // (|r| + roundoff |A| |x|) / |b|, which bounds the share outside should A be singular
};

class Parts {
 public:
  // Finds the parts of A, or of its transpose. Only the first rank has any, but the results of measures reach all.
  Parts(const Pattern& pattern, const EntrySizes& entries, bool transposed);

  template <class W>
  InconsistencyBound inconsistency_bound(const HostVector<W>& b, const HostVector<W>& x, const HostVector<W>& r,
                                         double roundoff) const;
  template <class W> Share share(const HostVector<W>& vector, const HostVector<W>& b) const;
  // Returns for each row the power of two near the size of b in its part, or zero if that is zero.
  template <class W> std::vector<double> sizes_of(const HostVector<W>& b) const;

  // The largest entry over all the parts, with each row counted by what it passes on.
  template <class W> double largest_passed_on(const HostVector<W>& v, bool as_given = false) const {
    return largest_entry(weighted(v, weights_[as_given]));
  }

  // The share of a row's b that it passes on, in the caller's units.
  double passed_on(Index row) const { return weights_[1][row] / given_units_[row]; }
  // What turns an entry of an equilibrated b into the caller's units.
  const std::vector<double>& given_units() const { return given_units_; }

 private:
  template <class W> std::vector<double> largest(const HostVector<W>& v, const std::vector<double>& weights) const;

  std::vector<Index> part_;  // the part of each row
  Index count_ = 0;
  std::vector<double> given_units_;
  std::array<std::vector<double>, 2> weights_;  // the rows' weights: equilibrated, and in the caller's units
  std::vector<double> heaviest_;                // the largest weight of each part, in the caller's units
};

}  // namespace frond
