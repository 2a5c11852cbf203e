#include "sparse/accuracy/singular/singular_block.hpp"

namespace frond {

template <class T>
SingularBlock<T>::SingularBlock(System<T>& system, Factors<T>& factors, RankSearch<T>& rank, Refinement<T>& refinement,
                                const Equations<T>& equations)
    : system_(system), factors_(factors), rank_search_(rank), refinement_(refinement), equations_(equations) {
  equations_.residuals = Residuals::normwise;
  T* w = refinement.borrow_workspace();
  system.load(equations_, w);
  b_ = fetch(w, &order(true));
  system.residual(equations_, refinement.x(), w);
  const std::vector<Vector> residuals = fetch(w, &order(true));
  x_ = fetch(refinement.x(), nullptr);

  constexpr double roundoff = 8 * epsilon<T>;  // two, of a typical equilibrated row's sum
  const Array<double>& unknown_scales = scales(false);
  for (Index c = 0; c < equations.columns; ++c) {
    for (std::size_t j = 0; j < x_[c].size(); ++j) x_[c][j] = x_[c][j] / unknown_scales[j];
    const InconsistencyBound own =
        rank.parts(equations.operation).inconsistency_bound(b_[c], x_[c], residuals[c], roundoff);
    inconsistency_bound_ = {std::max(inconsistency_bound_.residual, own.residual),
                            std::max(inconsistency_bound_.bound, own.bound)};
  }
}

template <class T>
auto SingularBlock<T>::project(DenseView<T> solution, bool is_accurate, bool is_patient, SolveReport& report)
    -> Projection {
  const LeastSquares<T>& least_squares = rank_search_.least_squares(equations_.operation);
  const Index n = own_rows(), columns = equations_.columns;

  Projection projection;
  for (Index c = 0; c < columns && projection.is_allowed && projection.has_converged; ++c) {
    auto found = least_squares.solve(b_[c], is_patient, report);
    projection.is_allowed = rank_search_.allowance().covers(found.share);
    if (projection.is_allowed && is_accurate && !least_squares.is_swamped(x_[c], scales(false))) continue;
    if (!projection.is_allowed || found.share.as_given > projection.share.as_given) projection.share = found.share;
    projection.has_converged = projection.has_converged && found.has_converged;
    x_[c] = std::move(found.x);
    b_[c] = std::move(found.in_range);
  }
  if (!projection.is_allowed || !projection.has_converged) return projection;

  Array<T> guess(Offset{n} * columns);
  in_range_.resize(guess.size());
  const Array<Index>& unknown_order = order(false);
  const Array<double>& equation_scales = scales(true);
  for (Offset c = 0; c < columns; ++c)
    for (Offset i = 0; i < n; ++i) {
      guess[i * columns + c] = T(x_[c][unknown_order[i]]);
      in_range_[i + c * n] = conjugate_if(equations_.b.conjugated, T(b_[c][i] / equation_scales[i]));
    }
  equations_.b = system_.bring({in_range_.data(), n, columns}, equations_.b.conjugated);
  refinement_.start_from(equations_, solution, [&](T* w) { system_.copy_from_host(columns, guess.data(), w); });
  return projection;
}

template <class T> double SingularBlock<T>::miss_of_penalties(const Pattern& pattern) const {
  const Parts& parts = rank_search_.parts(equations_.operation);
  const EntrySizes& entries = rank_search_.entries();
  double worst = 0;
  for (Index i = 0; i < pattern.n; ++i) {
    if (parts.passed_on(i) == 0 || parts.passed_on(i) > epsilon<T> / 100) continue;
    const double diagonal = entries.row_scales[i] * entries.sizes[pattern.diagonal[i]] * entries.column_scales[i];
    for (Index c = 0; c < equations_.columns; ++c)
      if (const double prescribed = magnitude(b_[c][i]); prescribed > 0)
        worst = std::max(worst, std::abs(diagonal * magnitude(x_[c][i]) / prescribed - 1));
  }
  return factors_.comm().from_first(worst);
}

// `order` gives the row of the result for each row of the block. Null leaves them in place.
template <class T>
auto SingularBlock<T>::fetch(const T* block, const Array<Index>* order) const -> std::vector<Vector> {
  const Offset n = own_rows(), columns = equations_.columns;
  Array<T> host(n * columns);
  system_.copy_to_host(equations_.columns, block, host.data());
  std::vector<Vector> vectors(columns, Vector(factors_.comm(), n));
  for (Offset p = 0; p < n; ++p)
    for (Offset c = 0; c < columns; ++c) vectors[c][order ? (*order)[p] : p] = Wide<T>(host[p * columns + c]);
  return vectors;
}

template <class T> const Array<Index>& SingularBlock<T>::order(bool of_equations) const {
  return of_equations == (equations_.operation == Operation::plain) ? factors_.tree().row_order
                                                                    : factors_.tree().column_order;
}

template <class T> const Array<double>& SingularBlock<T>::scales(bool of_equations) const {
  return of_equations == (equations_.operation == Operation::plain) ? rank_search_.entries().row_scales
                                                                    : rank_search_.entries().column_scales;
}

#define INSTANTIATE(T) template class SingularBlock<T>;
FROND_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace frond
