// The threads that help a caller. Each calling thread has a team of its own, which starts on demand and ends with it.
//
// They are not OpenMP's threads, because GNU OpenMP hangs in a forked child, exits if it cannot start a thread, and
// spins at its barriers for threads that have no core.
#pragma once

#include <frond/export.hpp>

namespace frond {

// Refers to a function of a thread's number, which must outlive it and must not throw.
class TeamWork {
 public:
  TeamWork() = default;
  template <class Function>
  TeamWork(const Function& function)
      : function_(&function),
        call_([](const void* own, int thread) { (*static_cast<const Function*>(own))(thread); }) {}

  void operator()(int thread) const noexcept { call_(function_, thread); }

 private:
  const void* function_ = nullptr;
  void (*call_)(const void*, int) = nullptr;
};

// Calls work(0), and meanwhile lets workers call it once each, with their numbers below `threads`. Returns when all
// those calls have. Nobody waits for a worker that is late or cannot be started, so work(0) must be able to do it all.
// There are no workers inside other such work, nor where OpenMP would grant no threads.
//
// It is exported so that the command and the library for MPI use the library's teams, and start none beside them.
FROND_EXPORT void run_on_team(int threads, TeamWork work) noexcept;

}  // namespace frond

// Makes the copy of run_on_team() in a module pass its work on to that of the library which has loaded it.
extern "C" FROND_EXPORT void frond_borrow_teams(decltype(&frond::run_on_team) lender);
