#pragma once

#include "cli/commands.hpp"

namespace frond::cli {

// Runs a subcommand. If an MPI launcher has started this command as one of several ranks, those with the same request
// join forces: they all run it, as the request's `ranks` and `team`. Otherwise MPI is not even
// loaded.
void run_on_ranks(Request& request, const std::function<void()>& run);

}  // namespace frond::cli
