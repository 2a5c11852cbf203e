// Frond as an mfem::Solver.
#pragma once

#include <frond/frond.hpp>
#include <mfem.hpp>

namespace frond {

// A solver for a finalized SparseMatrix, or a HypreParMatrix on its communicator. Arrays are read where MFEM's device
// has them. A failure throws frond::Error.
class MfemSolver : public mfem::Solver {
 public:
  explicit MfemSolver(const Options& options = {}) : options_(options), solver_(options) {}
  explicit MfemSolver(const mfem::Operator& a, const Options& options = {}) : MfemSolver(options) { factor(a); }

  // Analyzes only if the pattern is new.
  void SetOperator(const mfem::Operator& a) override { factor(a); }
  void Mult(const mfem::Vector& b, mfem::Vector& x) const override { solve(b, x, Operation::plain); }
  void MultTranspose(const mfem::Vector& b, mfem::Vector& x) const override { solve(b, x, Operation::transpose); }

  // Gives Frond's solver, for the report, the inertia and the like.
  frond::Solver<mfem::real_t>& solver() { return solver_; }

 private:
  void factor(const mfem::Operator& a) {
    accepted_ = false;
    height = a.Height();
    width = a.Width();
#ifdef MFEM_USE_MPI
    const auto* parallel = dynamic_cast<const mfem::HypreParMatrix*>(&a);
    move_to(parallel ? parallel->GetComm() : MPI_COMM_NULL);
    if (parallel) {
      int is_square = height == width;
      MPI_Allreduce(MPI_IN_PLACE, &is_square, 1, MPI_INT, MPI_LAND, parallel->GetComm());
      if (!is_square) throw Error(ErrorCode::invalid_input, "the operator is not square on each rank");
      mfem::SparseMatrix rows;
      const_cast<mfem::HypreParMatrix*>(parallel)->MergeDiagAndOffd(rows);
      return factor_rows(rows, parallel->GetGlobalNumRows());
    }
#endif
    if (height != width) throw Error(ErrorCode::invalid_input, "the operator is not square");
    const auto* sparse = dynamic_cast<const mfem::SparseMatrix*>(&a);
    if (!sparse || !sparse->Finalized())
      throw Error(ErrorCode::invalid_input, "the operator is neither a finalized SparseMatrix nor a HypreParMatrix");
    factor_rows(*sparse, height);
  }

#ifdef MFEM_USE_MPI
  // MPI reuses the handle of a freed communicator, so it is known by its members.
  void move_to(MPI_Comm communicator) {
    int count = 1, likeness = MPI_UNEQUAL;
    if (communicator != MPI_COMM_NULL) MPI_Comm_size(communicator, &count);
    if (count == 1) {
      if (members_) solver_ = frond::Solver<mfem::real_t>(options_);
      members_.reset();
      return;
    }
    const std::shared_ptr<MPI_Group> members(new MPI_Group(MPI_GROUP_NULL), free_group);
    MPI_Comm_group(communicator, members.get());
    if (members_) MPI_Group_compare(*members_, *members, &likeness);
    int is_same = likeness == MPI_IDENT;
    MPI_Allreduce(MPI_IN_PLACE, &is_same, 1, MPI_INT, MPI_LAND, communicator);
    if (is_same) return;
    solver_ = frond::Solver<mfem::real_t>(ranks_of(MPI_Comm_c2f(communicator)).get(), options_);
    members_ = members;
  }

  static void free_group(MPI_Group* group) {
    int ended = 0;
    MPI_Finalized(&ended);
    if (!ended && *group != MPI_GROUP_NULL) MPI_Group_free(group);
    delete group;
  }

  std::shared_ptr<MPI_Group> members_;  // null for one process
#endif

  void factor_rows(const mfem::SparseMatrix& rows, std::int64_t n) {
    MatrixView<mfem::real_t> view = csr(n, rows.ReadI(), rows.ReadJ(), rows.ReadData());
    view.pattern.lines = height;
    solver_.factor(view);
    accepted_ = true;
  }

  void solve(const mfem::Vector& b, mfem::Vector& x, Operation operation) const {
    if (!accepted_) throw Error(ErrorCode::invalid_state, "Mult needs a SetOperator that has succeeded");
    const DenseView<const mfem::real_t> given(b.Read(), b.Size());
    solver_.solve(given, {x.Write(), x.Size()}, operation);
  }

  Options options_;
  mutable frond::Solver<mfem::real_t> solver_;
  bool accepted_ = false;
};

}  // namespace frond
