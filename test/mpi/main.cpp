// Every rank runs every test.
#include <gtest/gtest.h>

#include "mpi/solver_on_ranks.hpp"

int main(int argc, char** argv) {
  using namespace frond;
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  if (test::rank() > 0) GTEST_FLAG_SET(brief, true);
  testing::InitGoogleTest(&argc, argv);
  const bool passed = RUN_ALL_TESTS() == 0;

  // This one outlives MPI, with its grids and its requests.
  const std::vector<int> rows{0, 1, 1, 2, 2, 2, 3, 3, 3, 3}, columns{0, 0, 1, 0, 1, 2, 0, 1, 2, 3};
  const std::vector<double> values{4, 1, 4, 1, 1, 4, 1, 1, 1, 4};
  Options options = Options::defaults();
  options.block_size = 1;
  test::Solver<double> survivor(options);
  survivor.factor(triplets(4, 10, rows.data(), columns.data(), values.data(), {0, Storage::symmetric_lower}));
  const bool was_distributed = survivor.report().ranks == test::ranks();
  MPI_Finalize();
  return passed && was_distributed ? 0 : 1;
}
