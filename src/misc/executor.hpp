// Runs passes over the rows of a matrix or of a block of vectors. A pass is written once, for the host's executor and
// for the device's, as a struct with `static constexpr int peaks` and `template <class Team> operator()(Index row, Team
// team)`.
//
// A team takes Team::width columns of one row, from team.column on. It has team.lanes members, which share a loop by
// starting at team.lane and join their results with team.sum and team.max. team.raise(which, w, value) takes part in
// the maximum of nonnegative values over all the rows of column team.column + w. No result depends on the thread count.
// team.prefetch(address, count) asks for memory to be fetched, for a row some `team.ahead` later.
#pragma once

#include <array>

#include "misc/types.hpp"

// Before a loop over a team's columns, whose steps are independent.
#ifdef __CUDACC__
#define FROND_ACROSS_COLUMNS
#else
#define FROND_ACROSS_COLUMNS _Pragma("omp simd")
#endif

namespace frond {

constexpr Index widest_block = 32;
template <class T> using PerColumn = std::array<T, widest_block>;

struct Extent {
  Index rows = 0;
  Index columns = 1;
  Index length = 1;  // of the loop that a team shares, typically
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
