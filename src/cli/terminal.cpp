// Escapes control characters, aligns tables, and keeps the status line out of the way of other output.
#include "cli/terminal.hpp"

#include <fmt/core.h>

#include <cstdio>

#include "cli/output_file.hpp"

namespace frond::cli {

std::string printable(std::string_view text) {
  std::string result;
  unsigned char previous = 0;
  for (const unsigned char byte : text) {
    // Of the bytes that UTF-8 uses, those from 0x80 to 0x9f are controls on their own and after 0xc2.
    const bool control =
        byte < 0x20 || byte == 0x7f || (byte >= 0x80 && byte < 0xa0 && (previous < 0x80 || previous == 0xc2));
    result += control ? fmt::format("\\x{:02x}", byte) : std::string(1, char(byte));
    previous = control ? 0 : byte;
  }
  return result;
}

std::string aligned(const Table& rows) {
  std::vector<std::size_t> widths(rows[0].size() - 1);
  for (const auto& row : rows)
    for (std::size_t k = 0; k < widths.size(); ++k) widths[k] = std::max(widths[k], printable(row[k]).size());
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t k = 0; k < widths.size(); ++k) text += fmt::format("{:<{}}  ", printable(row[k]), widths[k]);
    text += printable(row.back()) + '\n';
  }
  return text;
}

void show_status(std::string_view text) {
  static bool is_shown = false;
  if (is_shown || !text.empty()) std::fprintf(stderr, "\r%.*s\x1b[K", int(text.size()), text.data());
  is_shown = !text.empty();
}

void print_result(std::string_view text) {
  show_status("");
  write_file("-", [&](const Write& write) { write(text); });
}

void print_message(std::string_view text) {
  show_status("");
  std::fprintf(stderr, "frond: %s\n", printable(text).c_str());
}

}  // namespace frond::cli
