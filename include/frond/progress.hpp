// What a solver tells its caller while it works.
#pragma once

namespace frond {

enum class Phase { analysis, factorization, solution };

// A call may pass through a phase more than once, when it has to work harder.
struct Progress {
  Phase phase = Phase::analysis;
  double fraction = 0;  // how much of this pass is done
};

// A piece of finished work, in seconds of std::chrono::steady_clock.
struct Span {
  enum class Track { call, thread, stream };
  Track track = Track::call;
  int number = 0;         // which thread or stream
  const char* name = "";  // lasts as long as the library
  double begin = 0, end = 0;
};

}  // namespace frond
