// The null spaces of A, as one set of factors shows them.
//
// A matrix is singular if changing each entry by two roundoffs of itself would make it so. For a pair of approximate
// null vectors that change is |u^H A v| / (|u|^T |A| |v|), to first order, whatever the scaling.
//
// Each dropped pivot stands for a pair of null vectors, which a solve gives and which are never stored. Others hide
// behind pivots that roundoff has left nonzero. Inverse iteration finds those, and they are stored.
#pragma once

#include "sparse/accuracy/singular/host_operator.hpp"

namespace frond {

enum class RankVerdict {
  full,
  deficient,        // and the null spaces are known
  too_many_hidden,  // singular, but more pivots must be dropped to tell by how much
  wrongly_dropped,  // a dropped pivot is not null
  unclear,          // the factors are too inaccurate to tell
};

// Each stored null vector costs about ten solves, so past the first number a factorization that drops them is cheaper.
// The second is the last resort.
constexpr Index few_hidden = 12, most_hidden_of_all = 100;

// op(A) without its null spaces, where it has an inverse.
template <class T> struct Deflated {
  using Vector = HostVector<Wide<T>>;

  HostOperator<T> a;
  Basis<Wide<T>> left, right;                              // the stored null vectors
  Index dropped = 0;                                       // the count of dropped pivots
  std::vector<Index> dropped_equations, dropped_unknowns;  // those of the dropped pivots, on the first rank

  Deflated adjoint() const { return {a.adjoint(), right, left, dropped, dropped_unknowns, dropped_equations}; }
  Index nullity() const { return Index(right.size()) + dropped; }

  Vector solve(Vector b) const { return orthogonalized(a.solve(orthogonalized(std::move(b), left)), right); }
  // A step of iterative refinement on op(A) v = 0.
  Vector refined(const Vector& v) const { return difference(v, solve(a.product(v))); }
  // Returns the null vector with the given values at the dropped unknowns.
  Vector null_vector(const Vector& values) const;
  // Returns what a solve leaves of b in the dropped equations: the product of each one's left null vector with b.
  Vector dropped_residuals(const Vector& b) const;
};

// Fills in the null spaces of a matrix that is not transposed, storing at most `most_hidden` pairs. `entries` are its
// own.
template <class T>
RankVerdict find_null_spaces(Deflated<T>& matrix, const Pattern& pattern, const EntrySizes& entries, double growth,
                             Index most_hidden);

// Returns how many negative eigenvalues the factors of a Hermitian matrix have in place of its stored null vectors.
template <class T> Index count_hidden_as_negative(const Deflated<T>& matrix);

}  // namespace frond
