// How much host memory the process may still take.
#pragma once

#include <filesystem>
#include <optional>

#include "misc/types.hpp"

namespace frond {

// Returns the bytes that the machine and the process's control groups have left, or nothing if Linux does not tell.
// File caches count as free. `root` stands for "/".
std::optional<Offset> available_host_memory(const std::filesystem::path& root = "/");

// Fails if so many bytes are not available. The kernel might grant them all the same, and later kill the process.
void require_host_memory(Offset bytes);

}  // namespace frond
