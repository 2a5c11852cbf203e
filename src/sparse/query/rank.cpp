#include "sparse/query/rank.hpp"

#include "misc/error.hpp"

namespace frond {

template <class T> bool has_plain_pivots(CheckedFactorization<T>& a) {
  constexpr double harmless_growth = 1e3;
  const FactorStatus& status = a.factors.status();
  return a.factors.n() == 0 || (!a.factors.low_precision() && status.growth < harmless_growth &&
                                status.smallest_pivot > std::pow(epsilon<T>, 0.25) && !a.rank.has_suspect_pivots() &&
                                a.rank.deficiency() == 0 && !a.rank.is_known_singular());
}

template <class T> Offset rank_deficiency_of(CheckedFactorization<T>& a) {
  if (a.rank.resolve() == RankVerdict::unclear)
    fail(ErrorCode::inaccurate, a.rank.is_known_singular()
                                    ? "the matrix is singular, with no gap that shows its rank"
                                    : "no factors are accurate enough to show whether the matrix is singular");
  return a.rank.deficiency();
}

namespace {

// Returns a block like w with the null vectors that are stored, and a unit vector for each that a dropped pivot gives.
template <class T> Array<T> first_guess(const Deflated<T>& matrix, Offset first, Offset columns) {
  const Array<Index>& order = matrix.a.unknown_order();
  const Array<Index> positions = inverse_permutation(order, 1);
  Array<T> guess(order.size() * columns, T(0));
  for (Offset c = 0; c < columns; ++c) {
    if (first + c < matrix.dropped) {
      guess[positions[matrix.dropped_unknowns[first + c]] * columns + c] = T(1);
      continue;
    }
    const HostVector<Wide<T>>& stored = matrix.right[first + c - matrix.dropped];
    for (Offset p = 0; p < std::ssize(order); ++p) guess[p * columns + c] = T(stored[order[p]]);
  }
  return guess;
}

}  // namespace

// The vectors of the dropped pivots come first. Each is zero at the unknowns of the others.
template <class T>
void write_null_vectors(CheckedFactorization<T>& a, Operation operation, Offset first, DenseView<T> vectors) {
  const Equations<T> equations = a.factors.equations_for(operation, Index(vectors.columns));
  const Deflated<T> matrix = a.rank.deflated(equations.operation);
  const ScaledMatrix<T> scaled(*a.system, a.factors, {equations.operation, equations.columns});
  const auto v = scaled.block(), correction = scaled.block();
  const Array<T> guess = a.context.comm.is_first() ? first_guess(matrix, first, vectors.columns) : Array<T>();
  a.system->copy_from_host(equations.columns, guess.data(), v.get());

  // v -= M A v completes a unit vector, and a second step refines it.
  PerColumn<double> needs_solve{};
  for (Offset c = 0; c < vectors.columns; ++c) needs_solve[c] = first + c < matrix.dropped;
  for (int step = 0; step < 2 && first < matrix.dropped; ++step) {
    scaled.combine(needs_solve, v.get(), 0, correction.get());
    scaled.negated_product(correction.get());
    scaled.solve(correction.get());
    scaled.combine(1, correction.get(), 1, v.get());
  }
  Refinement<T> output(*a.system, a.factors);
  output.start_from(equations, vectors, [&](T* w) { a.system->copy(equations.columns, v.get(), w); });
  output.store();
}

#define INSTANTIATE(T)                                          \
  template bool has_plain_pivots(CheckedFactorization<T>&);     \
  template Offset rank_deficiency_of(CheckedFactorization<T>&); \
  template void write_null_vectors(CheckedFactorization<T>&, Operation, Offset, DenseView<T>);
FROND_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace frond
