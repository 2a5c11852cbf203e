// Frond as a sparse solver of Eigen, in the manner of its PardisoSupport module.
#pragma once

#include <Eigen/SparseCore>
#include <frond/frond.hpp>
#include <optional>

namespace frond {

// A factorization that fails sets info(), as in Eigen's own solvers. A solve that fails throws frond::Error.
// UpLo is the triangle of a self-adjoint matrix that is read, or Lower | Upper for any matrix.
template <class Matrix, int UpLo = Eigen::Lower | Eigen::Upper, Kind kind = Kind::automatic>
class EigenSolver : public Eigen::SparseSolverBase<EigenSolver<Matrix, UpLo, kind>> {
 public:
  // NOLINTBEGIN(readability-identifier-naming): the names are Eigen's
  using MatrixType = Matrix;
  using Scalar = typename Matrix::Scalar;
  using RealScalar = typename Matrix::RealScalar;
  using StorageIndex = typename Matrix::StorageIndex;
  enum { ColsAtCompileTime = Eigen::Dynamic, MaxColsAtCompileTime = Eigen::Dynamic };

  explicit EigenSolver(const Options& options = {}) : solver_(with_kind(options)) {}
  explicit EigenSolver(const Matrix& a, const Options& options = {}) : EigenSolver(options) { compute(a); }

  EigenSolver& analyzePattern(const Matrix& a) {
    return attempt(a, [&](const MatrixView<Scalar>& view) { solver_.analyze({view.pattern, nullptr}); });
  }
  // Analyzes only if the pattern is new.
  EigenSolver& factorize(const Matrix& a) {
    return attempt(a, [&](const MatrixView<Scalar>& view) { solver_.factor(view); });
  }
  EigenSolver& compute(const Matrix& a) { return factorize(a); }

  Eigen::Index rows() const { return n_; }
  Eigen::Index cols() const { return n_; }
  Eigen::ComputationInfo info() const {
    if (!failure_) return Eigen::Success;
    const bool numerical =
        failure_->code() == ErrorCode::singular || failure_->code() == ErrorCode::not_positive_definite;
    return numerical ? Eigen::NumericalIssue : Eigen::InvalidInput;
  }
  std::string lastErrorMessage() const { return failure_ ? failure_->what() : ""; }

  // Gives Frond's solver, for the report, the inertia, transposed solves and the like.
  Solver<Scalar>& solver() { return solver_; }

  using Eigen::SparseSolverBase<EigenSolver>::_solve_impl;
  // NOLINTNEXTLINE(bugprone-reserved-identifier)
  template <class B, class X> void _solve_impl(const Eigen::MatrixBase<B>& b, Eigen::MatrixBase<X>& x) const {
    if (failure_) throw Error(*failure_);
    Eigen::Matrix<Scalar, Eigen::Dynamic, Eigen::Dynamic> columns = b;
    const DenseView<Scalar> in_place(columns.data(), columns.rows(), columns.cols());
    solver_.solve(in_place, in_place);
    x = columns;
  }
  // NOLINTEND(readability-identifier-naming)

 private:
  static Options with_kind(Options options) {
    if (kind != Kind::automatic) options.kind = kind;
    return options;
  }

  static MatrixView<Scalar> view_of(const Matrix& a, Storage storage) {
    const Format format = Matrix::IsRowMajor ? Format::csr : Format::csc;
    return {{format, a.rows(), 0, a.outerIndexPtr(), a.innerIndexPtr(), {0, storage}}, a.valuePtr()};
  }

  template <class Work> static void with_view(const Matrix& a, Work work) {
    if (a.rows() != a.cols()) throw Error(ErrorCode::invalid_input, "the matrix is not square");
    if constexpr (UpLo != (Eigen::Lower | Eigen::Upper)) {
      const Matrix triangle = a.template triangularView<UpLo>();
      work(view_of(triangle, UpLo == Eigen::Lower ? Storage::hermitian_lower : Storage::hermitian_upper));
    } else if (a.isCompressed()) {
      work(view_of(a, Storage::full));
    } else {
      Matrix compressed = a;
      compressed.makeCompressed();
      work(view_of(compressed, Storage::full));
    }
  }

  template <class Work> EigenSolver& attempt(const Matrix& a, Work work) {
    this->m_isInitialized = true;
    n_ = a.rows();
    failure_.reset();
    try {
      with_view(a, work);
    } catch (const Error& error) {
      failure_ = error;
    }
    return *this;
  }

  mutable Solver<Scalar> solver_;
  std::optional<Error> failure_;
  Eigen::Index n_ = 0;
};

}  // namespace frond

namespace Eigen {

template <class Matrix> using FrondLU = frond::EigenSolver<Matrix>;
template <class Matrix, int UpLo = Lower> using FrondLDLT = frond::EigenSolver<Matrix, UpLo>;
template <class Matrix, int UpLo = Lower>
using FrondLLT = frond::EigenSolver<Matrix, UpLo, frond::Kind::positive_definite>;

}  // namespace Eigen
