#pragma once

#include "sparse/numeric/factors.hpp"

namespace frond {

// op(A) as the factors see it, equilibrated and permuted, acting on blocks like w. M is the factors' inverse of it.
template <class T> class ScaledMatrix {
 public:
  using Block = std::shared_ptr<T>;

  // The equations have no right-hand sides.
  ScaledMatrix(System<T>& system, Factors<T>& factors, const Equations<T>& equations)
      : system_(&system), factors_(&factors), equations_(equations), scratch_(system.allocate(equations.columns)) {}

  ScaledMatrix adjoint() const {
    ScaledMatrix other = *this;
    const bool plain = equations_.operation == Operation::plain;
    if (!factors_->symmetric()) other.equations_.operation = plain ? Operation::transpose : Operation::plain;
    other.conjugated_ = conjugated_ != !is_hermitian(factors_->method());
    return other;
  }

  // w = M w.
  void solve(T* w) const {
    conjugated(w, [&] { factors_->apply(equations_, w); });
  }
  // w = -A w.
  void negated_product(T* w) const {
    conjugated(w, [&] {
      system_->unload(equations_, w, scratch_.get(), false);
      system_->residual(equations_, scratch_.get(), w);
    });
  }

  Block block() const { return system_->allocate(equations_.columns); }
  // y = alpha u + beta y, for weights that are numbers or PerColumn<double>.
  template <class Alpha, class Beta> void combine(const Alpha& alpha, const T* u, const Beta& beta, T* y) const {
    system_->combine(equations_.columns, weights(alpha), u, weights(beta), y);
  }
  PerColumn<double> norms(const T* w) const {
    const Coefficients<T> squares = system_->dot(equations_.columns, w, w);
    PerColumn<double> norms{};
    for (Index c = 0; c < equations_.columns; ++c) norms[c] = std::sqrt(real_part(squares[c]));
    return norms;
  }
  // Returns the 2-norms that the columns had.
  PerColumn<double> normalize(T* w) const {
    const PerColumn<double> before = norms(w);
    combine(reciprocals(before), w, 0, w);
    return before;
  }

  static PerColumn<double> reciprocals(PerColumn<double> sizes) {
    for (double& size : sizes) size = std::isnormal(size) ? 1 / size : 0;
    return sizes;
  }

 private:
  template <class Work> void conjugated(T* w, Work work) const {
    if (conjugated_) system_->conjugate(equations_.columns, w);
    work();
    if (conjugated_) system_->conjugate(equations_.columns, w);
  }
  static Coefficients<T> weights(double all) { return filled<T>(all); }
  static Coefficients<T> weights(const PerColumn<double>& each) {
    return tabulate<T>(widest_block, [&](Index c) { return each[c]; });
  }

  System<T>* system_;
  Factors<T>* factors_;
  Equations<T> equations_;
  bool conjugated_ = false;
  Block scratch_;
};

}  // namespace frond
