#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace frond::cli {

// Spells out the bytes that a terminal would act on, so that text from a file or its name stays text.
std::string printable(std::string_view text);

// Printable lines, with the cells of each column under one another.
using Table = std::vector<std::vector<std::string>>;
std::string aligned(const Table& rows);

// Replaces the last line of the terminal on standard error. Empty text erases it, as each of the calls below does.
void show_status(std::string_view text);

// To standard output. Throws if that fails.
void print_result(std::string_view text);

// To standard error, as one printable line.
void print_message(std::string_view text);

}  // namespace frond::cli
