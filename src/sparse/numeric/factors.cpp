#include "sparse/numeric/factors.hpp"

#include <malloc.h>

#include "misc/stopwatch.hpp"

namespace frond {
namespace {

template <class... Arrays> Offset bytes_of(const Arrays&... arrays) {
  return (Offset(arrays.size() * sizeof(typename Arrays::value_type)) + ...);
}

}  // namespace

template <class T> void Factors<T>::release() {
  factorization_.reset();
  description_.reset();
  status_ = {};
}

template <class T> void Factors<T>::set_tree(AssemblyTree tree) {
  const Stopwatch stopwatch;
  const Traced traced(monitor_, "index maps");
  release();
  assembly_map_ = {};
  symbolic_ = symbolic_factorization(pattern_, std::move(tree), threads_);
  setup_seconds_ += stopwatch.seconds();
}

template <class T> void Factors<T>::set_method(Method method, bool low_precision, bool whole_front) {
  if (whole_front != whole_front_ && !factorization_) description_.reset();
  whole_front_ = whole_front;
  if (method == method_ && low_precision == low_precision_) return;
  release();
  if (symmetric() != (method != Method::lu)) assembly_map_ = {};
  method_ = method, low_precision_ = low_precision;
}

template <class T> FactorSpec Factors<T>::spec() {
  if (assembly_map_.starts.empty()) assembly_map_ = make_assembly_map(pattern_, symbolic_, symmetric(), threads_);
  // The mirror entries, and a second order, serve only a matrix that is stored in full.
  const bool full = pattern_.conventions.storage == Storage::full;
  const Offset shared =
      bytes_of(pattern_.starts, pattern_.columns, pattern_.diagonal, pattern_.sources, pattern_.source_starts,
               tree().row_order, assembly_map_.starts, assembly_map_.sources) +
      (full ? bytes_of(pattern_.mirrors->entries, tree().column_order) : 0);
  return {symbolic_, assembly_map_, method_, low_precision_, shared, false, monitor_, whole_front_};
}

template <class T> const Report& Factors<T>::description() {
  if (description_) return *description_;
  const Cost cost = cost_of(symbolic_, symmetric());
  Report report;
  report.method = method_;
  report.fronts = symbolic_.fronts();
  report.largest_front = cost.largest_front;
  report.factor_entries = cost.factor_entries;
  report.flops = cost.flops;

  const AssemblyMap& lines = spec().assembly_map;
  report.host_bytes =
      bytes_of(pattern_.starts, pattern_.columns, pattern_.mirrors->entries, pattern_.diagonal, pattern_.sources,
               pattern_.source_starts, symbolic_.update_rows, symbolic_.relative_indices, tree().row_order,
               tree().column_order, lines.starts, lines.local, lines.sources);
  // The values as given and as packed; for each row two vectors, two positions, three scales and two sums.
  const std::size_t system_bytes =
      (pattern_.entries() + lines.sources.size() * (low_precision_ ? 3 : 2) / 2) * sizeof(T) +
      pattern_.n * (2 * sizeof(T) + 2 * sizeof(Index) + 5 * sizeof(double));
  backend_.describe(spec(), Offset(system_bytes), report);
  return description_.emplace(std::move(report));
}

template <class T> const FactorStatus& Factors<T>::factor(const PivotRules& rules, double shift) {
  if (pattern_.n == 0) return status_;
  if (factorization_ && !factorization_->accepts(rules)) release();
  if (!factorization_) set_method(method_, low_precision_, rules.whole_front);
  if (!factorization_) {
    const Stopwatch stopwatch;
    const Traced traced(monitor_, "allocation");
    // The analysis has freed much, in pieces that are too small for the factors.
    constexpr Index few_entries = 1 << 20;
    if (description().device == Device::cpu() && pattern_.entries() > few_entries) malloc_trim(0);
    system_.set_order(symbolic_, spec().assembly_map);
    factorization_ = backend_.make_factorization(spec());
    if (!backend_.reads_scatter_later()) assembly_map_ = {};
    setup_seconds_ += stopwatch.seconds();
  }
  monitor_->report(Phase::factorization);
  const Traced traced(monitor_, "factorization");
  ++count_;
  rules_ = rules;
  shift_ = shift;
  status_ = factorization_->factor(system_.pack(method_, shift), rules);
  return status_;
}

template <class T> void Factors<T>::apply(const Equations<T>& equations, T* w) {
  const Traced traced(monitor_, "sweeps");
  ++applications_;
  applied_columns_ += equations.columns;
  const bool transposed = !symmetric() && equations.operation != Operation::plain;
  factorization_->solve(w, equations.columns, transposed);
}

#define INSTANTIATE(T) template class Factors<T>;
FROND_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace frond
