// Finds the Linux control groups (cgroups) that limit this process.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace frond {

struct ControlGroup {
  std::filesystem::path folder;
  bool unified;  // whether the group is of cgroup version 2
};

// Returns the process's groups for a controller such as "cpu", and their ancestors. `root` stands for "/".
std::vector<ControlGroup> control_groups(const std::string& controller, const std::filesystem::path& root);

}  // namespace frond
