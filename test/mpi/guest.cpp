// Ranks that have little address space, or whose threads OpenMP pins.
#include <omp.h>

#include "mpi/parts.hpp"
#include "support/process.hpp"

namespace frond::test {
namespace {

// OpenBLAS wants 128 MiB for each thread that calls it. The first limits leave room for none, and the last for one.
TEST(GuestRanks, SolveOrFailWithLittleAddressSpace) {
  if (is_sanitized()) GTEST_SKIP() << "a sanitizer needs all of its address space";
  Random random(1, false);
  const Matrix a = grid_matrix(14, Kind::general, random);
  const Part<double> part(a, Block(a.n, random));
  Options options = options_on(Device::cpu());
  options.threads = 4;
  bool has_solved = false;
  for (const int mebibytes : {40, 100, 250}) {
    Solver<double> solver(MPI_COMM_WORLD, options);
    const AddressLimit limit(mebibytes);
    try {
      solver.factor(part.view());
      has_solved = solves_in_blocks(solver, a);
      EXPECT_TRUE(has_solved) << mebibytes;
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::out_of_memory) << error.what();
    }
  }
  EXPECT_TRUE(has_solved);
}

TEST(GuestRanks, MayUseAllTheirCores) {
  const int pinned = cores_in_mask(), cores = omp_get_num_procs();
  Random random(2, false);
  const Matrix a = grid_matrix(5, Kind::general, random);
  Options options = options_on(Device::cpu());
  int while_working = 0;
  options.progress = [&](const Progress& /*progress*/) {
    while_working = cores_in_mask();
    return true;
  };
  Solver<double> solver(MPI_COMM_WORLD, options);
  solver.factor(Part<double>(a, Block(a.n, random)).view());
  EXPECT_TRUE(solves_in_blocks(solver, a));
  EXPECT_EQ(cores_in_mask(), pinned);
  if (rank() == 0 && ranks() > 1) {
    EXPECT_EQ(while_working, cores);
  }
}

// The analysis runs in the main library, and the shared fronts in that for MPI.
TEST(GuestRanks, HaveOneTeamForBothLibraries) {
  Random random(3, false);
  const Matrix a = grid_matrix(14, Kind::general, random);
  Options options = options_on(Device::cpu());
  options.threads = 2;
  const int before = threads_in_process();
  Solver<double> solver(MPI_COMM_WORLD, options);
  solver.factor(Part<double>(a, Block(a.n, random)).view());
  EXPECT_TRUE(solves_in_blocks(solver, a));
  EXPECT_LE(threads_in_process() - before, std::clamp(omp_get_num_procs(), 2, 2 * ranks()) - 1);
}

}  // namespace
}  // namespace frond::test
