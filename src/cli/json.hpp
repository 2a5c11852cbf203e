// JSON output for the command.
#pragma once

#include <frond/fields.hpp>

namespace frond::cli {

using Record = std::vector<Field>;

// Returns the record as one line of ASCII, with its newline. A number that is not finite becomes null.
std::string to_json(const Record& record);

// Returns the text with U+FFFD in place of each byte that is not UTF-8.
std::string valid_utf8(const std::string& text);

}  // namespace frond::cli
