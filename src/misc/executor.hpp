// An executor runs passes over the rows of a matrix or of a block of vectors: HostExecutor on threads, and
// DeviceExecutor on a stream. A pass is written once for both, as a struct with
//   static constexpr int maxima;                               the number of max-reductions that it makes
//   template <class Team> void operator()(Index row, Team team);
//
// A team works on one row. No result depends on the number of threads.
//   team.column, Team::width         the team takes Team::width columns, from team.column on
//   team.lane, team.lanes            its members share a loop by starting at team.lane and stepping by team.lanes
//   team.sum(v), team.max(v)         join the members' results
//   team.reduce_max(which, w, v)     enters v >= 0 in one of the maxima over the rows of column team.column + w
//   team.prefetch(address, count)    asks for memory that a row some team.ahead later will read
//
// Beside run() and run_block(), both executors have
//   Buffer<U>                        an array in the executor's memory, for one solver
//   share(buffer)                    turns it into a SharedBuffer<U>, which may outlive that solver and its executor
//   view(indices)                    Indices for a host array that outlives them; a device makes a copy to be shared
//   memory_space()                   equal for executors that can read each other's arrays
//   can_access(data)                 whether passes can use the caller's array where it is
//   copy(from, count, to), finish()  a copy between any memories, and a wait for all the work so far
#pragma once

#include <array>

#include "misc/types.hpp"

// This goes before a loop over a team's columns, whose steps are independent.
#ifdef __CUDACC__
#define FROND_ACROSS_COLUMNS
#else
#define FROND_ACROSS_COLUMNS _Pragma("omp simd")
#endif

namespace frond {

constexpr Index widest_block = 32;
template <class T> using PerColumn = std::array<T, widest_block>;

// The size of a pass.
struct Extent {
  Index rows = 0;
  Index columns = 1;
  Index length = 1;  // the typical length of the loop that a team shares
};

// Makes an executor's buffer hold at least `count` elements, whose values are then undefined.
template <class Buffer> auto* reserve(Buffer& buffer, Offset count) {
  if (Offset(buffer.size()) < count) {
    buffer = Buffer();
    buffer = Buffer(count);
  }
  return buffer.data();
}

}  // namespace frond
