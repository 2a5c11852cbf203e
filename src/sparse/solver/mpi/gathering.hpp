// Brings the ranks' patterns together on the first, and says how their blocks of vectors fit. All of it is collective.
#pragma once

#include <frond/matrix.hpp>

#include "misc/comm/mpi/partition.hpp"

namespace frond {

// Its indices are as the ranks gave them, one rank after another, and have yet to be checked.
struct GatheredPattern {
  PatternView view;  // on the first rank
  Partition entries;
  Array<std::byte> outer, inner;
};

GatheredPattern gather_pattern(const Communicator& comm, const PatternView& own, void* stream, int threads);

struct BlockShape {
  Partition rows;
  Offset columns;
};

// A rank without rows may claim any number of columns.
BlockShape agree_on_shape(const Communicator& comm, const char* name, const void* data, Offset rows, Offset columns,
                          Offset leading_dimension);

}  // namespace frond
