// This program has the two queries of MPICH 3.4, in place of those of its MPI.
#include <gtest/gtest.h>

#include <cstdlib>

#include "misc/comm/mpi/device_buffers.hpp"

namespace {
bool has_cuda = false;
}

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int MPIX_Query_cuda_support() { std::abort(); }

extern "C" int MPIX_GPU_query_support(int gpu_type, int* is_supported) {
  *is_supported = gpu_type == 0 && has_cuda;
  return MPI_SUCCESS;
}
// NOLINTEND(readability-identifier-naming)

TEST(OldMpich, IsAskedAboutDeviceBuffersInTheWayThatItSurvives) {
  for (const bool built_with_cuda : {false, true}) {
    has_cuda = built_with_cuda;
    EXPECT_EQ(frond::mpi_offers_device_buffers(false), built_with_cuda);
  }
}
