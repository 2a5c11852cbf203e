#pragma once

namespace frond::test {

struct DeviceAllocations {
  long until_failure = 0;  // the allocation that counts this down to zero fails
  long live = 0;
  long bytes = 0;            // ever allocated
  int single_to_double = 0;  // if not zero, the GPU claims that single precision is so many times faster
};

}  // namespace frond::test
