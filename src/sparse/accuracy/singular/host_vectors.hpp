// Single vectors in host memory, for the rare work on matrices that are singular or nearly so.
#pragma once

#include <algorithm>
#include <random>
#include <vector>

#include "misc/scalar.hpp"

namespace frond {

template <class W> using HostVector = std::vector<W>;
template <class W> using Basis = std::vector<HostVector<W>>;  // orthonormal

// Real, of either sign and between a half and one, so that no entry is negligible.
template <class T> HostVector<T> random_values(std::size_t count, unsigned seed) {
  std::mt19937 bits(count + seed);
  HostVector<T> values(count);
  for (T& value : values) {
    const double uniform = double(bits()) * 0x1p-32;
    value = T(Real<T>(uniform < 0.5 ? uniform - 1 : uniform));
  }
  return values;
}

// u^H v
template <class W> W dot(const HostVector<W>& u, const HostVector<W>& v) {
  W sum(0);
  for (std::size_t i = 0; i < u.size(); ++i) sum += conjugate(u[i]) * v[i];
  return sum;
}

// y += weight u
template <class W> void add_multiple(std::type_identity_t<W> weight, const HostVector<W>& u, HostVector<W>& y) {
  for (std::size_t i = 0; i < u.size(); ++i) y[i] += weight * u[i];
}

template <class W> HostVector<W> difference(HostVector<W> y, const HostVector<W>& u) {
  add_multiple(-1, u, y);
  return y;
}

// Entry by entry.
template <class W, class Weights> HostVector<W> weighted(HostVector<W> v, const Weights& weights) {
  for (std::size_t i = 0; i < v.size(); ++i) v[i] = v[i] * weights[i];
  return v;
}

template <class W> HostVector<W> conjugated(HostVector<W> v) {
  for (W& entry : v) entry = conjugate(entry);
  return v;
}

// Infinite if an entry is not finite.
template <class W> double largest_entry(const HostVector<W>& v) {
  double largest = 0;
  for (const W entry : v)
    largest = std::isnan(rough_magnitude(entry)) ? HUGE_VAL : std::max(largest, rough_magnitude(entry));
  return largest;
}

// The 2-norm, free of overflow.
template <class W> double length(const HostVector<W>& v) {
  const double largest = largest_entry(v);
  if (!std::isnormal(largest)) return largest;
  double sum = 0;
  for (const double reciprocal = 1 / largest; const W entry : v)
    sum += real_part(conjugate(entry * reciprocal) * (entry * reciprocal));
  return largest * std::sqrt(sum);
}

// Returns the length that it had.
template <class W> double normalize(HostVector<W>& v) {
  const double before = length(v);
  if (std::isnormal(before))
    for (const double reciprocal = 1 / before; W & entry : v) entry = entry * reciprocal;
  return before;
}

// Gram-Schmidt, twice over, since v may lie almost wholly in the span.
template <class W> HostVector<W> orthogonalized(HostVector<W> v, const Basis<W>& basis) {
  for (int pass = 0; pass < 2; ++pass)
    for (const HostVector<W>& q : basis) add_multiple(-dot(q, v), q, v);
  return v;
}

template <class W> void extend(Basis<W>& basis, HostVector<W> v) {
  v = orthogonalized(std::move(v), basis);
  normalize(v);
  basis.push_back(std::move(v));
}

}  // namespace frond
