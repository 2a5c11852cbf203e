// What the command needs of the library beyond its public interface, and the ways into the library for MPI.
#pragma once

#include <frond/solver.hpp>
#include <functional>
#include <string>

#include "misc/rank_placement.hpp"

namespace frond {

// For the command under a launcher. Starts and ends MPI. In between, the ranks that have the same `task` form a team.
// Its first rank calls `run`, and the others take part in every solver that it makes on those ranks, one at a time,
// with no data of their own. A rank that is alone with its task gets null, and its options name its GPU if MPI has
// upset the usual choice. Only a rank that calls `run` throws what that does, once all the teams have finished.
FROND_EXPORT void launch_on_ranks(const std::string& task, Options& options,
                                  const std::function<void(const Ranks*)>& run);

// Where a solver would work that took a GPU if it could: on each of the ranks or, without any, in this process.
FROND_EXPORT std::vector<RankPlacement> survey(const Options& options, const Ranks* ranks);

}  // namespace frond

// What launch_on_ranks() and ranks_of() call there.
extern "C" {
FROND_EXPORT void frond_mpi_launch(const std::string& task, frond::Options& options,
                                   const std::function<void(const frond::Ranks*)>& run);
FROND_EXPORT void frond_mpi_join(int fortran_communicator, std::shared_ptr<const frond::Ranks>& ranks);
}
