// The option `dump`: the latest system that a solver was given, as files that the command reads.
#pragma once

#include <frond/matrix.hpp>
#include <string>

#include "misc/array.hpp"
#include "misc/types.hpp"

#include "sparse/matrix/pattern.hpp"

namespace frond {

// Writes A.mtx and b.mtx in a new folder of its own inside the one named, or does nothing if that name is empty.
// Values may be in device memory.
template <class T> class Dump {
 public:
  Dump(std::string parent, void* stream) : parent_(std::move(parent)), stream_(stream) {}

  void write_matrix(const Pattern& pattern, std::span<const T> values);
  void write_right_hand_sides(DenseView<const T> b, Operation operation);

 private:
  std::string path_of(const char* name);

  std::string parent_, folder_;
  void* stream_;
};

}  // namespace frond
