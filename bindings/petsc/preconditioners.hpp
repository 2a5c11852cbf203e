// KSP learns of a failure only from its PC, which a factored Mat does not know. So the plug-in wraps the functions that
// apply PETSc's LU and Cholesky preconditioners, to note which PC a solve is working for.
#pragma once

#include <petsc/private/pcimpl.h>

#include <utility>

namespace frond::petsc {

// The PC that is being applied. It is null during a MatSolve that the application calls directly.
inline thread_local PC applying_pc = nullptr;

// Tells the PC that this solve has failed. The factors are still sound, so the flag is cleared when the next KSPSolve
// sets up the PC's blocks.
inline void flag_failed_solve(PC pc) {
  pc->failedreason = PC_FACTOR_NUMERIC_ZEROPIVOT;
  pc->ops->setuponblocks = [](PC failed) -> PetscErrorCode {
    Mat factors = nullptr;
    MatFactorError error = MAT_FACTOR_NOERROR;
    failed->ops->setuponblocks = nullptr;
    PetscCall(PCFactorGetMatrix(failed, &factors));
    PetscCall(MatFactorGetError(factors, &error));
    failed->failedreason = PCFailedReason(error);
    return {};
  };
}

// Wraps PCLU or PCCHOLESKY. It is a template so that each type keeps its original functions in its own statics.
template <bool cholesky> class WrappedPreconditioner {
 public:
  static PetscErrorCode install() {
    const PCType type = cholesky ? PCCHOLESKY : PCLU;
    PetscCall(PCInitializePackage());
    PetscErrorCode (*registered)(PC) = nullptr;
    PetscCall(PetscFunctionListFind(PCList, type, &registered));
    if (registered != create) original_create() = registered;
    return PCRegister(type, create);
  }

 private:
  static auto& original_create() {
    static PetscErrorCode (*function)(PC) = nullptr;
    return function;
  }

  template <auto operation, class Operand> static void wrap(PC pc) {
    static PetscErrorCode (*original)(PC, Operand, Operand) = nullptr;
    original = pc->ops[0].*operation;
    if (!original) return;
    pc->ops[0].*operation = [](PC applied, Operand in, Operand out) {
      PC outer = std::exchange(applying_pc, applied);
      const PetscErrorCode result = original(applied, in, out);
      applying_pc = outer;
      return result;
    };
  }

  static PetscErrorCode create(PC pc) {
    PetscCall(original_create()(pc));
    wrap<&_PCOps::apply, Vec>(pc);
    wrap<&_PCOps::applytranspose, Vec>(pc);
    wrap<&_PCOps::matapply, Mat>(pc);
    return {};
  }
};

}  // namespace frond::petsc
