#pragma once

namespace frond::test {

struct DeviceAllocations {
  long until_failure = 0;  // the allocation that counts this down to zero fails
  long live = 0;           // the number of allocations that have not been freed
  long bytes = 0;          // the bytes ever allocated
  long live_bytes = 0;     // the bytes that have not been freed
};

// If this environment variable is set, the GPU claims that single precision is so many times faster than double.
constexpr const char* single_to_double_variable = "FRONDTEST_SINGLE_TO_DOUBLE";

}  // namespace frond::test
