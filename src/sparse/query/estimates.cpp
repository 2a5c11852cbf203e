#include "sparse/query/estimates.hpp"

#include <utility>

#include "misc/parallel.hpp"

namespace frond {
namespace {

// Infinite if an entry is not finite.
template <class T> double largest_magnitude(const Array<T>& v) {
  double largest = 0;
  for (const T entry : v)
    largest = std::isnan(magnitude(entry)) ? HUGE_VAL : std::max<double>(largest, magnitude(entry));
  return largest;
}

}  // namespace

template <class T>
Estimates<T>::Estimates(System<T>& system, Factors<T>& factors, const Pattern& pattern, int threads)
    : system_(system),
      factors_(factors),
      pattern_(pattern),
      threads_(threads),
      entries_(system.values().sizes()),
      solver_(system, factors) {}

template <class T> double Estimates<T>::condition() {
  const double norm = largest_magnitude(absolute_product(Array<double>(pattern_.n, 1), Operation::plain));
  return std::max(inverse_norm(Array<double>(pattern_.n, norm), Operation::plain), 1.0);
}

template <class T> double Estimates<T>::forward_error(DenseView<const T> b, DenseView<const T> x, Operation operation) {
  const Index n = pattern_.n;
  if (n == 0) return 0;
  const bool plain = operation == Operation::plain;
  const Array<Index>& order = plain ? factors_.tree().row_order : factors_.tree().column_order;
  const Array<double>& scales = plain ? entries_.row_scales : entries_.column_scales;
  const auto column_x = system_.allocate(1), column_r = system_.allocate(1);
  Array<T> given_b(n), given_x(n), r(n);
  // The largest over the columns, each divided by its max|x|.
  Array<double> b_sizes(n, 0), x_sizes(n, 0), weights(n, 0);
  for (Offset c = 0; c < b.columns; ++c) {
    system_.copy(1, system_.bring({x.data + c * x.leading_dimension, n}, false).data, column_x.get());
    const Equations<T> equations{operation, 1, system_.bring({b.data + c * b.leading_dimension, n}, false)};
    system_.residual(equations, column_x.get(), column_r.get());
    system_.copy(1, equations.b.data, given_b.data());
    system_.copy(1, column_x.get(), given_x.data());
    system_.copy(1, column_r.get(), r.data());
    const double norm = largest_magnitude(given_x), residual = largest_magnitude(r);
    if (norm == 0 && residual == 0) continue;
    if (!std::isnormal(norm) || residual == HUGE_VAL) return HUGE_VAL;
    for (Index i = 0; i < n; ++i) {
      b_sizes[i] = std::max(b_sizes[i], magnitude(given_b[i]) / norm);
      x_sizes[i] = std::max(x_sizes[i], magnitude(given_x[i]) / norm);
      weights[order[i]] = std::max(weights[order[i]], magnitude(r[i]) / scales[order[i]] / norm);
    }
  }
  const Array<double> products = absolute_product(x_sizes, operation);
  for (Index i = 0; i < n; ++i)
    weights[i] += (pattern_.starts[i + 1] - pattern_.starts[i] + 1.0) * epsilon<T> / 2 * (products[i] + b_sizes[i]);
  return inverse_norm(weights, operation);
}

template <class T> Array<double> Estimates<T>::absolute_product(const Array<double>& v, Operation operation) const {
  Array<double> product(pattern_.n);
  parallel_for(threads_, pattern_.n, 4096, [&](Index i) {
    double sum = 0;
    for (Index k = pattern_.starts[i]; k < pattern_.starts[i + 1]; ++k)
      sum += entries_.sizes[operation == Operation::plain ? k : pattern_.mirror()[k]] * v[pattern_.columns[k]];
    product[i] = sum;
  });
  return product;
}

template <class T> void Estimates<T>::solve(Array<T>& v, Operation operation, bool conjugated) {
  solver_.start({operation, 1, system_.bring(v, conjugated)}, v, true);
  SolveReport unused;
  solver_.improve({1000 * epsilon<T>}, unused);
  solver_.store();
}

// It is the 1-norm of B = diag(weights) op(A)^-H: the largest |B v|_1 found by steepest ascent over the unit vectors.
// Conjugating op(A) changes no magnitude, so either transpose serves.
template <class T> double Estimates<T>::inverse_norm(const Array<double>& weights, Operation operation) {
  const Index n = pattern_.n;
  const bool plain = operation == Operation::plain;
  const Operation forward = plain ? operation : factors_.reverse(),
                  backward = plain ? factors_.reverse() : Operation::plain;
  const double heaviest = largest_magnitude(weights);
  if (heaviest == 0) return 0;
  Array<T> v(n, T(Real<T>(1.0 / n)));
  // Returns |B v|_1, and leaves in v the gradient's right-hand side.
  const auto apply = [&] {
    solve(v, backward, factors_.reverse() == Operation::transpose);
    double sum = 0;
    for (Index i = 0; i < n; ++i) {
      const Real<T> size = magnitude(v[i]);
      sum += weights[i] * size;
      v[i] = (size > 0 ? v[i] / size : T(1)) * Real<T>(weights[i] / heaviest);
    }
    return std::isnan(sum) ? HUGE_VAL : sum;
  };

  constexpr int most_ascents = 4;
  double estimate = apply();
  for (Index ascent = 0, vertex = none; ascent < most_ascents && estimate < HUGE_VAL; ++ascent) {
    solve(v, forward, false);
    const auto steepest = Index(std::ranges::max_element(v, {}, magnitude<T>) - v.begin());
    if (std::exchange(vertex, steepest) == steepest) break;
    std::ranges::fill(v, T(0));
    v[vertex] = T(1);
    const double found = apply();
    if (found <= estimate) break;
    estimate = found;
  }
  // A vector that catches the matrices which defeat the ascent.
  for (Index i = 0; i < n; ++i) v[i] = T(Real<T>((i % 2 == 0 ? 1 : -1) * (1 + i / double(n)) / (1.5 * n)));
  return std::max(estimate, apply());
}

#define INSTANTIATE(T) template class Estimates<T>;
FROND_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace frond
