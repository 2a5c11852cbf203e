// Finds the process that the launcher started for this rank, and compares its command line with this program's.
#include "cli/launch_line.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <vector>

#include "misc/error.hpp"

namespace frond::cli {
namespace {

using Words = std::vector<std::string>;

// The strings of a process's cmdline or environ. There are none if it has ended or is another user's.
Words strings_of(pid_t process, const char* name) {
  std::ifstream file(join("/proc/", process, '/', name));
  Words strings;
  for (std::string text; std::getline(file, text, '\0');) strings.push_back(text);
  return strings;
}

pid_t parent_of(pid_t process) {
  constexpr std::string_view key = "PPid:";
  std::ifstream file(join("/proc/", process, "/status"));
  for (std::string line; std::getline(file, line);)
    if (line.starts_with(key)) return std::stoi(line.substr(key.size()));
  return 0;
}

// Whether a process has the variables by which the launcher tells this rank from all others.
bool belongs_to_this_rank(pid_t process) {
  const Words environment = strings_of(process, "environ");
  for (const char* name :
       {"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "PMIX_NAMESPACE", "PMI_SIZE", "PMI_RANK", "PMI_FD"})
    if (const char* value = std::getenv(name); value && std::ranges::count(environment, join(name, '=', value)) == 0)
      return false;
  return true;
}

pid_t oldest_process_of_this_rank() {
  pid_t process = getpid();
  while (belongs_to_this_rank(parent_of(process))) process = parent_of(process);
  return process;
}

pid_t process_of_slurm_task() {
  const char* process = std::getenv("SLURM_TASK_PID");
  return process ? pid_t(std::strtol(process, nullptr, 10)) : 0;
}

// Whether a line is `wrapper [flags] frond arguments`, or is that of a script which passes its arguments on.
bool ends_with_arguments(const Words& line, const Words& own) {
  return !own.empty() && line.size() >= own.size() && std::equal(own.rbegin(), own.rend() - 1, line.rbegin());
}

// Whether a line is `sh -c 'frond arguments'`, with no second command. Some shells exec such a command and others start
// it as a child, which should make no difference.
bool is_shell_for_one_command(const Words& line, const Words& own) {
  if (own.empty() || line.size() < 3 || line[line.size() - 2] != "-c") return false;
  bool names_this_program = false;
  std::istringstream script(line.back());
  for (std::string word; script >> word;) {
    if (word != "2>&1" && word.find_first_of(";&|`(") != std::string::npos) return false;
    names_this_program |= word == own.front();
  }
  return names_this_program && line.back().find('\n') == std::string::npos;
}

// Tells how this program was launched, from the process that the launcher started.
Launch launch_through(pid_t started) {
  if (started == getpid()) return Launch::as_rank;
  const Words line = strings_of(started, "cmdline");
  const Words own = strings_of(getpid(), "cmdline");
  return ends_with_arguments(line, own) || is_shell_for_one_command(line, own) ? Launch::as_rank : Launch::inherited;
}

struct Launcher {
  const char* size_variable;   // the variable that holds the number of ranks
  pid_t (*started_process)();  // finds the process that the launcher started for this rank
};

// These are Open MPI, MPICH and its kin, and Slurm's srun. srun comes last, since the others may run under it.
constexpr Launcher launchers[] = {{"OMPI_COMM_WORLD_SIZE", oldest_process_of_this_rank},
                                  {"PMI_SIZE", oldest_process_of_this_rank},
                                  {"SLURM_STEP_NUM_TASKS", process_of_slurm_task}};

}  // namespace

Launch find_launch() {
  for (const Launcher& launcher : launchers)
    if (const char* size = std::getenv(launcher.size_variable))
      return std::string_view(size) == "1" ? Launch::single : launch_through(launcher.started_process());
  return Launch::single;
}

}  // namespace frond::cli
