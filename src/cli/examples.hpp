// Built-in problems on regular grids.
#pragma once

#include <string>
#include <string_view>

#include "cli/formats/entries.hpp"

namespace frond::cli {

// Builds the example NAME or NAME:SIDE, where SIDE counts the grid points along an edge. The result has the form that
// prepare_triplets() leaves.
Entries make_example(std::string_view description);

std::string example_names();

}  // namespace frond::cli
