// The picture of frond info --plot.
#pragma once

#include <frond/structure.hpp>
#include <string>

#include "cli/formats/entries.hpp"

namespace frond::cli {

// Returns an SVG of the pattern before and after ordering, and of the tree of fronts. Its size does not grow with the
// matrix.
std::string plot(const std::string& title, const Entries& prepared, const Structure& structure);

}  // namespace frond::cli
