// Whether an MPI launcher has started this command.
//
// A launcher's variables prove nothing, since every descendant of a rank inherits them. MPI starts only if all the
// ranks start it, and only once on each. That can be relied on where the command is on the launcher's own command line,
// but not where a script or a user at a shell decides when it runs.
#pragma once

namespace frond::cli {

enum class Launch {
  single,     // there is no launcher, or it has started one process
  as_rank,    // the launcher has started it, directly or through wrappers such as time or a profiler
  inherited,  // some other program has started it, and that program is one of several ranks
};

Launch find_launch();

}  // namespace frond::cli
