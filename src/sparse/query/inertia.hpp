// The inertia of a Hermitian or real symmetric matrix.
#pragma once

#include "misc/error.hpp"
#include "sparse/query/rank.hpp"

namespace frond {

template <class T> Inertia inertia_of(CheckedFactorization<T>& a) {
  if (!a.factors.is_self_adjoint())
    fail(ErrorCode::invalid_state, "only a Hermitian or real symmetric matrix has an inertia, and this one is ",
         is_complex<T> && a.factors.symmetric() ? "complex symmetric" : "general");
  if (a.inertia) return *a.inertia;
  // By Sylvester's law the signs are those of D, but for the pivots that hide null vectors.
  const Offset zero = has_plain_pivots(a) ? 0 : rank_deficiency_of(a);
  const Offset hidden_as_negative = zero > 0 ? count_hidden_as_negative(a.rank.deflated(Operation::plain)) : 0;
  const Offset negative = a.factors.status().negative - hidden_as_negative;
  return a.inertia.emplace(Inertia{a.factors.n() - negative - zero, negative, zero});
}

}  // namespace frond
