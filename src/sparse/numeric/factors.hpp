#pragma once

#include "sparse/accuracy/settings.hpp"
#include "sparse/numeric/backend.hpp"

namespace frond {

// One solver's plan, and the factors made by it. Each is rebuilt only when what it depends on changes.
template <class T> class Factors {
 public:
  Factors(Backend<T>& backend, System<T>& system, const Pattern& pattern, const Settings& settings)
      : backend_(backend), system_(system), pattern_(pattern), threads_(settings.threads), monitor_(settings.monitor) {}

  void set_tree(AssemblyTree tree);
  // Factors that exist outlast a change of `whole_front`, which only tells the back end what to prepare for.
  void set_method(Method method, bool low_precision, bool whole_front);
  Index n() const { return pattern_.n; }
  const SymbolicFactorization& symbolic() const { return symbolic_; }
  const AssemblyTree& tree() const { return symbolic_.tree; }
  Method method() const { return method_; }
  bool symmetric() const { return method_ != Method::lu; }
  bool is_self_adjoint() const { return is_complex<T> ? is_hermitian(method_) : symmetric(); }
  bool low_precision() const { return low_precision_; }
  double epsilon() const { return low_precision_ ? frond::epsilon<float> : frond::epsilon<T>; }
  // The one of A^T and A^H that the factors solve with. The other is the same system for the conjugates of b and x.
  Operation reverse() const {
    return is_complex<T> && is_hermitian(method_) ? Operation::conjugate_transpose : Operation::transpose;
  }
  // Without their right-hand sides.
  Equations<T> equations_for(Operation operation, Index columns) const {
    const bool plain = operation == Operation::plain;
    return {plain ? operation : reverse(), columns, {.conjugated = !plain && operation != reverse()}};
  }

  // The report's method, device, work and memory. Allocates no factors.
  const Report& description();

  // Factors A + shift I, as A is scaled now.
  const FactorStatus& factor(const PivotRules& rules, double shift);
  double shift() const { return shift_; }
  const PivotRules& rules() const { return rules_; }
  const FactorStatus& status() const { return status_; }
  Pivots<T> pivots() const { return factorization_ ? factorization_->pivots() : Pivots<T>(); }
  // Both sweeps, in place.
  void apply(const Equations<T>& equations, T* w);

  // So far: the factorizations; their applications, and the columns of those; the time spent on anything but
  // arithmetic.
  Offset count() const { return count_; }
  Offset applications() const { return applications_; }
  Offset applied_columns() const { return applied_columns_; }
  double setup_seconds() const { return setup_seconds_; }

 private:
  FactorSpec spec();
  void release();

  Backend<T>& backend_;
  System<T>& system_;
  const Pattern& pattern_;
  int threads_;
  const Monitor* monitor_;
  Method method_ = Method::lu;
  bool low_precision_ = false, whole_front_ = false;
  SymbolicFactorization symbolic_;
  AssemblyMap assembly_map_;  // empty until needed
  std::optional<Report> description_;
  std::unique_ptr<Factorization<T>> factorization_;
  PivotRules rules_;
  double shift_ = 0;
  FactorStatus status_;
  Offset count_ = 0, applications_ = 0, applied_columns_ = 0;
  double setup_seconds_ = 0;
};

}  // namespace frond
