#pragma once

#include "misc/comm/mpi/mpi_communicator.hpp"

namespace frond {

// Whether this is MPICH or one of its kin, with its support for CUDA built and switched on.
bool is_mpich_with_cuda();

// Whether MPI says that it takes CUDA device buffers. Before version 5, Open MPI tells only how it was built, and its
// transport may still crash on them. That counts only if the user `vouches` for it.
bool mpi_offers_device_buffers(bool vouches);

// Two buffers of `trial_bytes` in a rank's device memory, or in its host's, and how to copy to and from them.
struct TrialBuffers {
  void *outgoing, *incoming;
  std::function<void(const void* from, void* to)> copy;
};
constexpr Offset trial_bytes = 1 << 18;  // too long to be sent eagerly

// Collective. Passes the buffers round a ring, and tells whether all arrived intact. An MPI that does not offer device
// buffers would crash.
bool passes_buffers(const Communicator& comm, const TrialBuffers& trial);

}  // namespace frond
