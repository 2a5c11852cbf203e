// File descriptors, and errors from system calls.
#pragma once

#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "cli/limits.hpp"

namespace frond::cli {

// Returns the result of a system call, or throws the text of errno if the result is negative.
template <class Result> Result checked_call(Result result) {
  if (result < 0) reject(std::strerror(errno));
  return result;
}

// Owns a file descriptor. The constructor takes the result of open() or dup(), and throws if that call failed.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(checked_call(number)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(number_); }

  operator int() const { return number_; }

 private:
  int number_;
};

}  // namespace frond::cli
