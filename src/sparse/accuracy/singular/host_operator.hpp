#pragma once

#include "sparse/accuracy/scaled_matrix.hpp"
#include "sparse/accuracy/singular/host_vectors.hpp"

namespace frond {

// The equilibrated op(A) and its factors, acting on vectors in host memory in the caller's numbering. It lasts as long
// as the factors do.
template <class T> class HostOperator {
 public:
  using Vector = HostVector<Wide<T>>;

  HostOperator(System<T>& system, Factors<T>& factors, Operation operation);
  HostOperator adjoint() const;

  Index n() const { return factors_->n(); }
  const Communicator& comm() const { return factors_->comm(); }
  Vector zeros() const { return Vector(comm(), n()); }
  Vector random(unsigned seed) const { return random_values<Wide<T>>(comm(), n(), seed); }
  // Applies the factors. They ignore the equations of dropped pivots, and leave their unknowns at zero.
  Vector solve(const Vector& b) const;
  // Returns op(A) x, with each entry summed in extended precision.
  Vector product(const Vector& x) const;

  // The row of op(A), and the column, at each position of a block like w.
  const Array<Index>& equation_order() const { return order(transposed_); }
  const Array<Index>& unknown_order() const { return order(!transposed_); }

 private:
  const Array<Index>& order(bool of_columns) const {
    return of_columns ? factors_->tree().column_order : factors_->tree().row_order;
  }
  template <class Work>
  Vector apply(const Vector& v, const Array<Index>& from, const Array<Index>& to, double sign, Work work) const;

  System<T>* system_;
  Factors<T>* factors_;
  ScaledMatrix<T> a_;
  bool transposed_;
  std::shared_ptr<T> block_;
};

}  // namespace frond
