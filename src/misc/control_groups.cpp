// Reads /proc/self/cgroup, whose lines have the form "id:controllers:path".
#include "misc/control_groups.hpp"

#include <fstream>

namespace frond {

std::vector<ControlGroup> control_groups(const std::string& controller, const std::filesystem::path& root) {
  std::vector<ControlGroup> found;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controllers, path;
       std::getline(groups, id, ':') && std::getline(groups, controllers, ':') && std::getline(groups, path);) {
    const bool unified = controllers.empty();
    if (!unified && (',' + controllers + ',').find(',' + controller + ',') == std::string::npos) continue;
    const std::filesystem::path mount = root / "sys/fs/cgroup" / (unified ? "" : controller);
    // The ancestors include the mount point itself, which in a container may be the process's own group.
    for (auto group = std::filesystem::path(path).relative_path();; group = group.parent_path()) {
      found.push_back({mount / group, unified});
      if (group.empty()) break;
    }
  }
  return found;
}

}  // namespace frond
