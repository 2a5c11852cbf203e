// Reads the free memory from /proc/meminfo and from the control groups.
#include "misc/host_memory.hpp"

#include <algorithm>
#include <fstream>

#include "misc/control_groups.hpp"
#include "misc/error.hpp"

namespace frond {
namespace {

// Returns the number that follows `name` on the first line of the file that starts with that word.
std::optional<Offset> number_after(const std::filesystem::path& path, std::string_view name) {
  std::ifstream file(path);
  for (std::string word, rest; file >> word; std::getline(file, rest))
    if (Offset value = 0; word == name && file >> value) return value;
  return std::nullopt;
}

}  // namespace

std::optional<Offset> available_host_memory(const std::filesystem::path& root) {
  std::optional<Offset> available = number_after(root / "proc/meminfo", "MemAvailable:");
  if (available) available = 1024 * (*available + number_after(root / "proc/meminfo", "SwapFree:").value_or(0));
  for (const auto& [folder, unified] : control_groups("memory", root)) {
    Offset limit = 0;  // it stays zero if the file says "max"
    std::ifstream(folder / (unified ? "memory.max" : "memory.limit_in_bytes")) >> limit;
    if (limit <= 0) continue;
    const Offset left =
        std::max<Offset>(limit - number_after(folder / "memory.stat", unified ? "anon" : "total_rss").value_or(0), 0);
    available = std::min(left, available.value_or(left));
  }
  return available;
}

void require_host_memory(Offset bytes) {
  constexpr Offset worth_asking = Offset{1} << 26;
  if (bytes < worth_asking) return;
  if (const std::optional<Offset> available = available_host_memory(); available && bytes > *available)
    fail(ErrorCode::out_of_memory, "the factorization needs ", bytes, " bytes of host memory, and ", *available,
         " are available");
}

}  // namespace frond
