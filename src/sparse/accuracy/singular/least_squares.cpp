#include "sparse/accuracy/singular/least_squares.hpp"

#include <utility>

namespace frond {
namespace {

// The hidden null vectors, and those of the dropped pivots if they are few. One long vector may dominate all of the
// latter, so each is refined again when the others have been taken from it.
template <class T> Basis<Wide<T>> stored_null_vectors(const Deflated<T>& matrix) {
  constexpr Index few = 24;
  Basis<Wide<T>> basis = matrix.right;
  for (Index k = 0; k < matrix.dropped && matrix.dropped <= few; ++k) {
    HostVector<Wide<T>> unit(matrix.a.comm(), matrix.dropped);
    if (!unit.empty()) unit[k] = 1;
    HostVector<Wide<T>> v = matrix.null_vector(unit);
    for (int step = 0; step < 2; ++step) v = matrix.refined(orthogonalized(std::move(v), basis));
    extend(basis, std::move(v));
  }
  return basis;
}

}  // namespace

template <class T>
LeastSquares<T>::LeastSquares(Deflated<T> matrix, std::optional<HostVector<double>> shifts, const Parts& parts,
                              double tolerance, Allowance allowance)
    : matrix_(std::move(matrix)),
      adjoint_(matrix_.adjoint()),
      shifts_(std::move(shifts)),
      parts_(parts),
      tolerance_(tolerance),
      allowance_(allowance),
      left_(stored_null_vectors(adjoint_)),
      right_(stored_null_vectors(matrix_)) {
  metrics_ = {metric_for(parts.given_units()), metric_for(std::vector<double>(parts.given_units().size(), 1))};
  metrics_differ_ = matrix_.a.comm().on_any(metrics_[0].weights != metrics_[1].weights);
}

template <class T> auto LeastSquares<T>::metric_for(std::vector<double> weights) const -> Metric {
  const std::size_t rows = weights.size();
  const double lightest = rows > 0 ? std::ranges::min(weights) : 1;
  Metric metric{std::move(weights), std::vector<double>(rows), {}};
  for (std::size_t i = 0; i < rows; ++i) {
    metric.weights[i] /= lightest;
    metric.reciprocals[i] = 1 / metric.weights[i];
  }
  for (const Vector& u : left_) extend(metric.left_null_vectors, weighted(u, metric.reciprocals));
  return metric;
}

// The parts are independent, so each is solved at the size of one, where the roundoff of no other can harm it.
template <class T>
auto LeastSquares<T>::solve(const Vector& b, bool is_patient, SolveReport& report) const -> Solution {
  const std::vector<double> sizes = parts_.sizes_of(b);
  Vector unit_b = b;
  for (std::size_t i = 0; i < b.size(); ++i) unit_b[i] = sizes[i] > 0 ? b[i] / sizes[i] : 0;

  const int steps = !is_patient ? 8 : allowance_.is_limited() ? 500 : 20'000;
  Solution best = solve_in(metrics_[0], unit_b, steps, report);
  // In graded units, what is roundoff of b as a whole may be much more than that in its own rows.
  const bool leaves_only_roundoff = best.share.as_given > 0 && best.share.as_given <= tolerance_;
  if ((!best.has_converged || leaves_only_roundoff) && (is_patient || stores_null_vectors()) && !shifts_ &&
      metrics_differ_) {
    Solution other = solve_in(metrics_[1], unit_b, steps, report);
    // Where any amount may go, only the caller's units give a least-squares solution.
    const bool serves =
        other.has_converged && (allowance_.is_limited() || other.share.as_given < std::sqrt(epsilon<T>));
    if (serves || (!best.has_converged && !other.has_converged && !(best.share.at_worst <= other.share.at_worst)))
      best = std::move(other);
  }
  best.x = weighted(std::move(best.x), sizes);
  best.in_range = weighted(std::move(best.in_range), sizes);
  return best;
}

// Iterative refinement on the part of each residual that is in the range. Projecting each one also spreads over all
// rows the roundoff that a solve gathers in the dropped equations, as a floating body's supports gather its loads.
template <class T>
auto LeastSquares<T>::solve_in(const Metric& metric, const Vector& b, int steps, SolveReport& report) const
    -> Solution {
  const double aim = std::max(tolerance_ / 16, 2.0 * epsilon<T>);
  const bool may_cut_short = steps > 100 && allowance_.is_limited();
  Solution solution{matrix_.a.zeros()};
  Vector left_out = matrix_.a.zeros();
  Vector r = b;  // b - left_out - A x
  const double given_b_size = parts_.largest_passed_on(b, true), b_size = parts_.largest_passed_on(b);
  double before = HUGE_VAL, x_size = b_size;
  for (int step = 0;; ++step) {
    const Vector outside = shifts_ ? project_by_shift(r, aim * x_size, x_size)
                                   : project_on_null_vectors(metric, r, aim * x_size, b, steps);
    add_multiple(1, outside, left_out);
    solution.share = parts_.share(left_out, b);
    if (!allowance_.covers(solution.share)) return solution;
    add_multiple(1, orthogonalized(matrix_.solve(difference(std::move(r), outside)), right_), solution.x);
    solution.in_range = matrix_.a.product(solution.x);
    r = difference(difference(b, left_out), solution.in_range);
    report.refinement_steps = std::max(report.refinement_steps, step);

    x_size = std::max(parts_.largest_passed_on(solution.x), b_size);
    solution.has_converged = parts_.largest_passed_on(r) <= tolerance_ * x_size;
    const double left =
        std::max(parts_.largest_passed_on(r) / x_size, parts_.largest_passed_on(r, true) / given_b_size);
    if (!(left > aim && 2 * left < before) || steps <= 0) break;
    before = left;
  }
  // A shift that is too large takes eigenvalues for zeros. One that is too small for some rows lets their x grow
  // instead.
  if (shifts_ && !(is_left_null_vector(left_out, 1000) && relative_shift<T> * x_size < 0.01 * b_size))
    solution.has_converged = false;

  // The rest of r is left out too if it is roundoff of a b that is mostly out of range, or if an allowance covers what
  // the iteration had no steps left to spread.
  const bool is_cut_short = steps <= 0 && may_cut_short;
  const double harmless = aim * parts_.largest_passed_on(solution.x);
  const bool is_roundoff_of_b = solution.has_converged && parts_.largest_passed_on(r) > harmless;
  add_multiple(1, r, is_cut_short || is_roundoff_of_b ? left_out : solution.in_range);
  solution.share = largest_entry(left_out) <= harmless ? Share() : parts_.share(left_out, b);
  solution.has_converged = (solution.has_converged || is_cut_short) && allowance_.covers(solution.share);
  return solution;
}

// With M = A + S, the product S M^-1 keeps a null vector and shrinks any other eigenvector by the shift over its
// eigenvalue. It keeps only a few digits of the first, so the projection is repeated on what it has missed, until that
// is too little to swamp the next solve.
template <class T> auto LeastSquares<T>::project_by_shift(Vector r, double negligible, double x_size) const -> Vector {
  constexpr int most_powers = 12;
  const double harmless = 100 * largest_entry(*shifts_) * x_size;
  Vector outside = matrix_.a.zeros();
  for (double size = HUGE_VAL, before = HUGE_VAL; size > harmless && (before == HUGE_VAL || 4 * size < before);) {
    Vector missed = weighted(matrix_.a.solve(r), *shifts_);
    for (int power = 1;
         power < most_powers && largest_entry(missed) > negligible / 4 && !is_left_null_vector(missed, 64); ++power)
      missed = weighted(matrix_.a.solve(missed), *shifts_);
    if (largest_entry(missed) <= negligible / 4) break;
    add_multiple(1, missed, outside);
    add_multiple(-1, missed, r);
    before = std::exchange(size, largest_entry(missed));
  }
  return outside;
}

// Whether a part of b is orthogonal to the range, in the caller's units and within so many roundoffs of the largest
// entry.
template <class T> bool LeastSquares<T>::is_left_null_vector(const Vector& d, double roundoffs) const {
  const std::vector<double>& weights = metrics_[0].weights;
  const Vector u = weighted(weighted(d, weights), weights);
  const double times_largest_entry = largest_entry(weighted(weighted(u, *shifts_), weights)) / relative_shift<T>;
  return largest_entry(weighted(adjoint_.a.product(u), weights)) <= roundoffs * epsilon<T> * times_largest_entry;
}

// The projection of r on the left null vectors N. For those that are not stored, conjugate gradients on N^H N y = N^H r
// approach it from below (Craig, 1955), until what would stay in the dropped equations is negligible.
template <class T>
auto LeastSquares<T>::project_on_null_vectors(const Metric& metric, const Vector& r, double negligible, const Vector& b,
                                              int& steps) const -> Vector {
  Vector outside = matrix_.a.zeros();
  const Vector measured = weighted(r, metric.weights);
  for (const Vector& q : metric.left_null_vectors) add_multiple(dot(q, measured), q, outside);
  outside = weighted(std::move(outside), metric.reciprocals);
  if (stores_null_vectors()) return outside;

  Vector left = matrix_.dropped_residuals(difference(r, outside)), direction = left;
  for (double square = real_part(dot(left, left)); largest_entry(left) > negligible && steps > 0; --steps) {
    const Vector image =
        orthogonalized(weighted(adjoint_.null_vector(direction), metric.reciprocals), metric.left_null_vectors);
    const double stride = square / real_part(dot(image, image));
    const Vector change = weighted(image, metric.reciprocals);
    add_multiple(stride, change, outside);
    if (!allowance_.covers(parts_.share(outside, b))) break;
    add_multiple(-stride, matrix_.dropped_residuals(change), left);
    const double before = std::exchange(square, real_part(dot(left, left)));
    for (std::size_t k = 0; k < left.size(); ++k) direction[k] = left[k] + direction[k] * (square / before);
  }
  return outside;
}

template <class T> bool LeastSquares<T>::is_swamped(const Vector& x, const Array<double>& unknown_scales) const {
  constexpr double most_of_it = 10;
  const Vector rest = orthogonalized(x, right_);
  return !(parts_.largest_passed_on(x) <= most_of_it * parts_.largest_passed_on(rest)) &&
         !(largest_entry(weighted(x, unknown_scales)) <= most_of_it * largest_entry(weighted(rest, unknown_scales)));
}

#define INSTANTIATE(T) template class LeastSquares<T>;
FROND_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace frond
