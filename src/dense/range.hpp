#pragma once

#include "misc/types.hpp"

namespace frond {

struct Range {
  Index begin = 0;
  Index end = 0;

  Index size() const { return end - begin; }
  bool empty() const { return end <= begin; }
};

}  // namespace frond
