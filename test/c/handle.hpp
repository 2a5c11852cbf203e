// A frond_solver that frees itself, and the test matrices as the C interface takes them.
#pragma once

#include <frond/frond.h>

#include <memory>

#include "solver/systems.hpp"

namespace frond::test {

struct Handle : std::unique_ptr<frond_solver, void (*)(frond_solver*)> {
  explicit Handle(const Options& options) : unique_ptr(frond_create(), frond_destroy) {
    EXPECT_EQ(frond_set_option(get(), "device", options.get("device").c_str()), FROND_SUCCESS);
  }
  operator frond_solver*() const { return get(); }

  testing::AssertionResult refuses(frond_status status, frond_status expected, std::string_view words) const {
    const std::string message = frond_message(get());
    if (status == expected && message.find(words) != std::string::npos) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "status " << status << ": " << message;
  }
};

template <class T> frond_matrix matrix_of(const Arrays<T>& arrays) {
  const PatternView p = arrays.pattern();
  const int scalar = (complex_type<T> ? FROND_COMPLEX_DOUBLE : FROND_DOUBLE) + (promised_error<T> > 1e-10 ? 1 : 0);
  return {p.n,
          p.entries,
          p.outer.data,
          p.inner.data,
          arrays.values.data(),
          p.outer.wide,
          p.inner.wide,
          scalar,
          int(p.format),
          int(p.conventions.storage),
          p.conventions.base};
}

}  // namespace frond::test
