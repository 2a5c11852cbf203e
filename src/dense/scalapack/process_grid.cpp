#include "dense/scalapack/process_grid.hpp"

#include <omp.h>

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
int Csys2blacs_handle(MPI_Comm communicator);
void Cfree_blacs_system_handle(int handle);
void Cblacs_gridinit(int* context, const char* order, int rows, int columns);
void Cblacs_gridexit(int context);
// Other libraries follow OpenMP, or have no threads.
[[gnu::weak]] int openblas_get_num_threads();
[[gnu::weak]] void openblas_set_num_threads(int threads);
}
// NOLINTEND(readability-identifier-naming)

namespace frond {

ProcessGrid::ProcessGrid(const Communicator& comm, GridShape shape)
    : all_(dynamic_cast<const MpiCommunicator&>(comm).subset(shape.first, shape.size(), 1)),
      row_(all_.subset(shape.row_of(comm.rank()) * shape.columns, shape.columns, 1)),
      column_(all_.subset(shape.column_of(comm.rank()), shape.rows, shape.columns)),
      context_(Csys2blacs_handle(all_.handle())) {
  const int handle = context_;
  // BLACS ignores what MPI returns, so its communicators must not inherit a handler that lets it go on.
  MPI_Comm_set_errhandler(all_.handle(), MPI_ERRORS_ARE_FATAL);
  Cblacs_gridinit(&context_, "Row", shape.rows, shape.columns);
  MPI_Comm_set_errhandler(all_.handle(), MPI_ERRORS_RETURN);
  Cfree_blacs_system_handle(handle);
}

ProcessGrid::~ProcessGrid() {
  if (mpi_is_running()) Cblacs_gridexit(context_);
}

SerialBlas::SerialBlas()
    : of_openmp_(omp_get_max_threads()), of_openblas_(openblas_get_num_threads ? openblas_get_num_threads() : 0) {
  if (openblas_set_num_threads) openblas_set_num_threads(1);
  omp_set_num_threads(1);
}

SerialBlas::~SerialBlas() {
  if (openblas_set_num_threads) openblas_set_num_threads(of_openblas_);
  omp_set_num_threads(of_openmp_);
}

}  // namespace frond
