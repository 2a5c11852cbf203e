// Builds messages, and throws frond::Error.
#pragma once

#include <frond/error.hpp>
#include <locale>
#include <sstream>
#include <string>

namespace frond {

// Prints the parts one after another, with reals to three digits, whatever the application's locale.
template <class... Parts> std::string join(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  text.precision(3);
  (text << ... << parts);
  return text.str();
}

template <class... Parts> [[noreturn]] void fail(ErrorCode code, const Parts&... parts) {
  throw Error(code, join(parts...));
}

}  // namespace frond
