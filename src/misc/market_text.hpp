// Pieces of Matrix Market text, for the command's output and the library's dumps.
#pragma once

#include <array>
#include <charconv>
#include <string>

#include "misc/error.hpp"

namespace frond {

inline std::string market_banner(const char* layout, bool complex, const char* symmetry = "general") {
  return join("%%MatrixMarket matrix ", layout, complex ? " complex " : " real ", symmetry, '\n');
}

// Appends one value, or its two parts, and a newline. It uses the fewest digits that read back to the same bits.
template <class R> void append_market_value(std::string& text, const R* parts, bool complex) {
  std::array<char, 32> digits{};
  for (int part = 0; part <= int(complex); ++part) {
    text.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), double(parts[part])).ptr);
    text += complex && part == 0 ? ' ' : '\n';
  }
}

}  // namespace frond
