#pragma once

#include <frond/export.hpp>
#include <stdexcept>
#include <string>

namespace frond {

enum class ErrorCode {
  invalid_input,          // a bad index, size or value, or a declared symmetry that the values contradict
  invalid_option,         // an unknown option or a bad value for one
  invalid_state,          // a call out of order, such as a solve after a failed factorization
  not_positive_definite,  // although declared so
  singular,               // A is singular, and b is outside its range
  inaccurate,             // the tolerance is out of reach
  out_of_memory,
  device_failure,
  cancelled,  // Options::progress has stopped the call
};

// Every failure. The message names the cause in the caller's numbering, and the solver stays usable.
class FROND_EXPORT Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace frond
