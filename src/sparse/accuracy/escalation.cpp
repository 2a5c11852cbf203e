#include "sparse/accuracy/escalation.hpp"

#include "misc/error.hpp"
#include "misc/lists.hpp"
#include "sparse/query/estimates.hpp"
#include "sparse/query/pivot_facts.hpp"

namespace frond {
namespace {

constexpr double harmless_growth = 1e3;

}  // namespace

template <class T>
Escalation<T>::Escalation(Backend<T>& backend, const Pattern& pattern, const Settings& settings, Report& report)
    : pattern_(pattern),
      settings_(settings),
      report_(report),
      system_(backend.make_system(pattern)),
      factors_(backend, *system_, pattern, settings),
      strategy_(system_->values(), factors_, pattern, settings, backend.device().type == Device::Type::gpu),
      rank_(*system_, factors_, strategy_, pattern, settings),
      solver_(*system_, factors_, strategy_, rank_, pattern, settings) {}

// Returns work(), and brings the report up to date with what that did, also if it ends in a refusal.
template <class T> template <class Work> auto Escalation<T>::reporting(Work work) {
  const auto update = [&, count_before = factors_.count()] {
    report_.rank_deficiency = rank_.deficiency();
    if (factors_.count() != count_before && is_factored()) update_report();
  };
  try {
    const auto result = work();
    update();
    return result;
  } catch (const Error&) {
    update();
    throw;
  }
}

template <class T> void Escalation<T>::read(const T* values) {
  rank_.forget();
  report_.rank_deficiency = 0;
  report_.inertia.reset();
  strategy_.read(values);
}

template <class T> void Escalation<T>::analyze(std::shared_ptr<const Analysis> analysis) {
  strategy_.analysis() = std::move(analysis);
  strategy_.plan();
  update_report();
}

template <class T> void Escalation<T>::start_in_single_precision() {
  strategy_.start_in_single_precision();
  analyze(analysis());
}

template <class T> void Escalation<T>::factor() {
  const double setup_before = factors_.setup_seconds();
  strategy_.factor();
  update_report();
  report_.setup_seconds = factors_.setup_seconds() - setup_before;
}

template <class T>
void Escalation<T>::solve(DenseView<const T> b, DenseView<T> x, Operation operation, Offset first_column,
                          SolveReport& report) {
  report = reporting([&] { return solver_.solve(b, x, operation, first_column, report); });
}

// Whether the pivots alone show that A is nonsingular, and give its inertia and determinant.
template <class T> bool Escalation<T>::has_plain_pivots() {
  const FactorStatus& status = factors_.status();
  return pattern_.n == 0 || (!factors_.low_precision() && status.growth < harmless_growth &&
                             status.smallest_pivot > std::pow(epsilon<T>, 0.25) && !rank_.has_suspect_pivots() &&
                             rank_.deficiency() == 0 && !rank_.is_known_singular());
}

// Whether the factors of a nonsingular matrix lose digits of its determinant that better ones would keep: they leave a
// large residual, and one that is not explained by roundoff in the entries.
template <class T> bool Escalation<T>::has_inexact_factors() {
  const double noticeable = 1000 * epsilon<T> * std::sqrt(pattern_.n);
  if (factors_.low_precision()) return true;
  if (factors_.method() == Method::cholesky || rank_.probe().residual < noticeable) return false;
  HostVector<T> b = random_values<T>(pattern_.n, 0), x(pattern_.n);
  for (Index i = 0; i < pattern_.n; ++i) b[i] = T(Wide<T>(b[i]) / rank_.entries().row_scales[i]);
  Refinement<T> trial(*system_, factors_);
  trial.start({.b = system_->bring(b, false), .residuals = Residuals::componentwise}, x, true);
  return !(trial.accuracy().componentwise_error < noticeable);
}

template <class T> Offset Escalation<T>::rank_deficiency() {
  return reporting([&] {
    if (rank_.resolve() == Rank::unclear)
      fail(ErrorCode::inaccurate, rank_.is_known_singular()
                                      ? "the matrix is singular, with no gap that shows its rank"
                                      : "no factors are accurate enough to show whether the matrix is singular");
    return rank_.deficiency();
  });
}

// Those of the dropped pivots come first. Each is zero at the unknowns of the others.
template <class T> void Escalation<T>::null_vectors(Operation operation, Offset first, DenseView<T> vectors) {
  rank_deficiency();
  const Equations<T> equations = factors_.equations_for(operation, Index(vectors.columns));
  const Deflated<T> matrix = rank_.deflated(equations.operation);
  const Array<Index>& order = matrix.a.unknown_order();
  const Array<Index> positions = inverse_permutation(order, 1);
  const Offset columns = vectors.columns, dropped = std::ssize(matrix.dropped_unknowns);
  Array<T> guess(vectors.rows * columns, T(0));
  PerColumn<double> needs_solve{};
  for (Offset c = 0; c < columns; ++c) {
    needs_solve[c] = first + c < dropped;
    if (first + c < dropped)
      guess[positions[matrix.dropped_unknowns[first + c]] * columns + c] = T(1);
    else
      for (Offset p = 0; p < vectors.rows; ++p) guess[p * columns + c] = T(matrix.right[first + c - dropped][order[p]]);
  }

  const ScaledMatrix<T> a(*system_, factors_, {equations.operation, equations.columns});
  const auto v = a.block(), correction = a.block();
  system_->copy(equations.columns, guess.data(), v.get());
  for (int step = 0; step < 2 && first < dropped; ++step) {
    a.combine(needs_solve, v.get(), 0, correction.get());
    a.negated_product(correction.get());
    a.solve(correction.get());
    a.combine(1, correction.get(), 1, v.get());
  }
  Refinement<T> output(*system_, factors_);
  output.start_from(equations, vectors, v.get());
  output.store();
}

template <class T> Inertia Escalation<T>::inertia() {
  if (!factors_.is_self_adjoint())
    fail(ErrorCode::invalid_state, "only a Hermitian or real symmetric matrix has an inertia, and this one is ",
         is_complex<T> && factors_.symmetric() ? "complex symmetric" : "general");
  if (report_.inertia) return *report_.inertia;
  // By Sylvester's law the signs are those of D, but for the pivots that hide null vectors.
  const Offset zero = has_plain_pivots() ? 0 : rank_deficiency();
  const Offset negative =
      factors_.status().negative - (zero > 0 ? count_hidden_as_negative(rank_.deflated(Operation::plain)) : 0);
  return report_.inertia.emplace(Inertia{pattern_.n - negative - zero, negative, zero});
}

template <class T> Determinant<T> Escalation<T>::determinant() {
  while (!has_plain_pivots()) {
    if (rank_deficiency() > 0) return {};
    if (!has_inexact_factors()) break;
    strategy_.begin_detour();
    if (reporting([&] { return strategy_.escalate() || rank_.rescale_by_solution(); })) continue;
    if (strategy_.has_grown(0.7)) strategy_.refuse_growth();
    break;
  }
  return determinant_of(factors_.pivots(), factors_.method(), factors_.tree(), system_->values().sizes());
}

template <class T> double Escalation<T>::condition() {
  if (rank_deficiency() > 0) return HUGE_VAL;
  return Estimates<T>(*system_, factors_, pattern_, settings_.threads).condition();
}

template <class T>
double Escalation<T>::forward_error(DenseView<const T> b, DenseView<const T> x, Operation operation) {
  if (rank_deficiency() > 0) return HUGE_VAL;
  return Estimates<T>(*system_, factors_, pattern_, settings_.threads).forward_error(b, x, operation);
}

template <class T> void Escalation<T>::update_report() {
  const Report& symbolic = factors_.description();
  report_.kind = strategy_.kind();
  report_.method = symbolic.method;
  report_.ordering = strategy_.recipe().ordering;
  report_.device = symbolic.device;
  report_.device_name = symbolic.device_name;
  report_.fronts = symbolic.fronts;
  report_.largest_front = symbolic.largest_front;
  report_.factor_entries = symbolic.factor_entries;
  report_.flops = symbolic.flops;
  report_.host_bytes = symbolic.host_bytes;
  report_.device_bytes = symbolic.device_bytes;
  report_.steps = strategy_.steps();
}

#define INSTANTIATE(T) template class Escalation<T>;
FROND_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace frond
