// Refuses input that is bad or too large.
#pragma once

#include <sys/resource.h>

#include <algorithm>
#include <string_view>

#include "misc/error.hpp"
#include "misc/host_memory.hpp"

namespace frond::cli {

template <class... Parts> [[noreturn]] void reject(const Parts&... parts) { fail(ErrorCode::invalid_input, parts...); }

// Does the work, and starts the message of any error with place(), which is evaluated only then.
template <class Place, class Work> auto located(Place place, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    fail(error.code(), place(), ": ", error.what());
  }
}

// Fails if so many bytes exceed the free memory or the limit on address space. `what` names their use.
inline void require_memory(double bytes, std::string_view what) {
  constexpr double worth_asking = 1 << 26;
  if (bytes < worth_asking) return;
  rlimit address_space{};
  getrlimit(RLIMIT_AS, &address_space);
  auto available = double(address_space.rlim_cur);
  if (const auto left = available_host_memory()) available = std::min(available, double(*left));
  if (bytes > available)
    reject(what, " needs ", bytes / 1e9, " GB of memory or more, and there are ", available / 1e9, " GB");
}

}  // namespace frond::cli
