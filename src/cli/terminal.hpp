// The command's output to the terminal.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace frond::cli {

// Spells out the bytes that a terminal would act on, so that text from a file or its name stays text.
std::string printable(std::string_view text);

using Table = std::vector<std::vector<std::string>>;

// Returns the rows as printable lines, with the cells of each column under one another.
std::string aligned(const Table& rows);

// Replaces the last line of the terminal on standard error. Empty text erases it, as each of the calls below does.
void show_status(std::string_view text);

// Prints to standard output, and throws if that fails.
void print_result(std::string_view text);

// Prints one printable line to standard error.
void print_message(std::string_view text);

}  // namespace frond::cli
