// What the command needs of the library beyond its public interface, and the ways into the library for MPI.
#pragma once

#include <frond/solver.hpp>
#include <functional>

#include "misc/whereabouts.hpp"

namespace frond {

// For the command under a launcher. Starts and ends MPI. In between the first rank calls `run`, and the others take
// part in every solver that it makes on those ranks, one at a time, with no data of their own. Only the first rank
// throws what `run` does.
FROND_EXPORT void launch_on_ranks(const Options& options, const std::function<void(const Ranks*)>& run);

// Where a solver would work that took a GPU if it could: on each of the ranks or, without any, in this process.
FROND_EXPORT std::vector<Whereabouts> survey(const Options& options, const Ranks* ranks);

}  // namespace frond

// What launch_on_ranks() and ranks_of() call there.
extern "C" {
FROND_EXPORT void frond_mpi_launch(const frond::Options& options, const std::function<void(const frond::Ranks*)>& run);
FROND_EXPORT void frond_mpi_join(int fortran_communicator, std::shared_ptr<const frond::Ranks>& ranks);
}
