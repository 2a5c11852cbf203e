// Solutions of a singular system for the part of b that is in its range.
#pragma once

#include "sparse/accuracy/singular/null_space.hpp"
#include "sparse/accuracy/singular/parts.hpp"

namespace frond {

// How much of b a solve may leave out. The second limit catches what the first cannot see: rows whose units make them
// negligible, and a load at one point of a large body.
struct Allowance {
  double as_given = HUGE_VAL, at_worst = HUGE_VAL;

  bool covers(Share share) const { return share.as_given <= as_given && share.at_worst <= at_worst; }
  bool is_limited() const { return as_given < HUGE_VAL; }
};

// The shift, relative to the largest entry off the diagonal. It stands well above roundoff, and far below most
// eigenvalues that are not zero.
template <class T> const double relative_shift = std::pow(epsilon<T>, 0.75);

template <class T> class LeastSquares {
 public:
  using Vector = HostVector<Wide<T>>;

  // In the equilibrated system: op(A) x = in_range.
  struct Solution {
    Vector x, in_range;
    Share share;  // the share of b that is left out; zero if that is only roundoff
    bool has_converged = false;
  };

  // The factors either show the null spaces in `matrix`, or are those of A plus a small multiple of the identity, whose
  // equilibrated diagonal is `shifts`. The parts must outlive it.
  LeastSquares(Deflated<T> matrix, std::optional<HostVector<double>> shifts, const Parts& parts, double tolerance,
               Allowance allowance);

  // Leaves out the shortest vector in the caller's units or, should that fail, in the equilibrated system. Stops early,
  // without converging, once the share is seen to exceed the allowance. Where the null vectors are too many to store,
  // `is_patient` lets it iterate for hundreds of solves.
  Solution solve(const Vector& b, bool is_patient, SolveReport& report) const;
  bool stores_null_vectors() const { return !shifts_ && std::ssize(left_) == matrix_.nullity(); }
  // Whether the stored null vectors make up nearly all of x, in both units.
  bool is_swamped(const Vector& x, const Array<double>& unknown_scales) const;

 private:
  // The inner product in which the part left out is orthogonal to the range.
  struct Metric {
    std::vector<double> weights, reciprocals;
    Basis<Wide<T>> left_null_vectors;  // those that are stored, times the reciprocals
  };

  Metric metric_for(std::vector<double> weights) const;
  Solution solve_in(const Metric& metric, const Vector& b, int steps, SolveReport& report) const;
  Vector project_on_null_vectors(const Metric& metric, const Vector& r, double negligible, const Vector& b,
                                 int& steps) const;
  Vector project_by_shift(Vector r, double negligible, double x_size) const;
  bool is_left_null_vector(const Vector& d, double roundoffs) const;

  Deflated<T> matrix_, adjoint_;
  std::optional<HostVector<double>> shifts_;
  const Parts& parts_;
  double tolerance_;
  Allowance allowance_;
  Basis<Wide<T>> left_, right_;    // the null vectors that are stored
  std::array<Metric, 2> metrics_;  // the caller's and the equilibrated one
  bool metrics_differ_ = false;
};

}  // namespace frond
