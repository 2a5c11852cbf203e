// Reads a matrix or right-hand sides in any of the formats.
#pragma once

#include <string>
#include <string_view>

#include "cli/formats/entries.hpp"

namespace frond::cli {

// Recognizes the format by the content. A matrix comes back as prepare_triplets() leaves it, and right-hand sides come
// back dense. An error names the line and the cause.
Contents read_contents(std::string_view bytes, const Wanted& wanted, int threads);

// Does the same for a file, compressed or not, or for an archive of the SuiteSparse Matrix Collection, where
// NAME/NAME_b holds the right-hand sides of NAME/NAME. Messages start with the path.
Contents read_file(const std::string& path, const Wanted& wanted, int threads);

}  // namespace frond::cli
