// Gives ScaLAPACK a communicator, which one built for another MPI cannot read, and has it factor the matrix [9].
#include <mpi.h>
#include <stddef.h>

// NOLINTBEGIN(readability-identifier-naming): the names are those of BLACS
int Csys2blacs_handle(MPI_Comm communicator);
void Cblacs_gridinit(int* context, const char* order, int rows, int columns);
// NOLINTEND(readability-identifier-naming)
void pdpotrf_(const char* triangle, const int* n, double* a, const int* row, const int* column, const int* descriptor,
              int* info, size_t triangle_length);

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int context = Csys2blacs_handle(MPI_COMM_WORLD);
  Cblacs_gridinit(&context, "Row", 1, 1);

  const int one = 1;
  const int descriptor[] = {1, context, 1, 1, 1, 1, 0, 0, 1};
  double a = 9;
  int info = -1;
  pdpotrf_("L", &one, &a, &one, &one, descriptor, &info, 1);
  MPI_Finalize();
  return info == 0 && a == 3 ? 0 : 1;
}
