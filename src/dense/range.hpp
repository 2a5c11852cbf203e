#pragma once

#include "misc/types.hpp"

namespace frond {

// The indices from `begin` up to, but without, `end`.
struct Range {
  Index begin = 0;
  Index end = 0;

  Index size() const { return end - begin; }
  bool empty() const { return end <= begin; }
};

}  // namespace frond
