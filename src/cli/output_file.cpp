// Writes a regular file under a temporary name, and renames it when it is complete.
#include "cli/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <random>

#include "cli/descriptor.hpp"

namespace frond::cli {
namespace {

namespace fs = std::filesystem;

// The temporary file that a signal handler must remove, if there is one.
std::atomic<const char*> unfinished_path = nullptr;

extern "C" void end_by_signal(int signal) {
  if (const char* path = unfinished_path.load()) unlink(path);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

// Names a temporary file in the target's folder, and removes it at the end unless it has been renamed.
class TemporaryFile {
 public:
  explicit TemporaryFile(const fs::path& target)
      : path_(target.parent_path() / join(".frond-", std::random_device()(), ".tmp")) {
    unfinished_path = path_.c_str();
  }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() {
    unlink(path_.c_str());
    unfinished_path = nullptr;
  }
  const char* path() const { return path_.c_str(); }

 private:
  fs::path path_;
};

Write writer_to(int file) {
  return [file](std::string_view text) {
    while (!text.empty()) text.remove_prefix(checked_call(write(file, text.data(), text.size())));
  };
}

// A pipe or a device is written in place, since renaming would replace it.
bool is_stream(const std::string& path) {
  std::error_code ignored;
  return path == "-" || fs::is_other(path, ignored);
}

// Resolves symbolic links, so that the file behind a link is replaced and the link is kept.
fs::path target_of(const std::string& path) {
  std::error_code error;
  fs::path target = fs::weakly_canonical(fs::absolute(path, error), error);
  if (error) reject(error.message());
  return target;
}

void replace_atomically(const fs::path& target, const std::function<void(const Write&)>& produce) {
  const TemporaryFile temporary(target);
  const Descriptor file(open(temporary.path(), O_WRONLY | O_CREAT | O_EXCL, 0666));
  if (struct stat old{}; stat(target.c_str(), &old) == 0) fchmod(file, old.st_mode & 0777);
  produce(writer_to(file));
  checked_call(fsync(file));
  checked_call(std::rename(temporary.path(), target.c_str()));
}

template <class Work> void naming_path_in_errors(const std::string& path, Work work) {
  located([&] { return "cannot write " + (path == "-" ? "to standard output" : path); }, work);
}

}  // namespace

void check_writable(const std::string& path) {
  if (is_stream(path)) return;
  naming_path_in_errors(path, [&] {
    const fs::path target = target_of(path);
    if (fs::is_directory(target)) reject("it is a directory");
    if (fs::exists(target)) checked_call(access(target.c_str(), W_OK));
    checked_call(access(target.parent_path().c_str(), W_OK));
  });
}

void write_file(const std::string& path, const std::function<void(const Write&)>& produce) {
  naming_path_in_errors(path, [&] {
    if (!is_stream(path)) return replace_atomically(target_of(path), produce);
    const Descriptor stream(path == "-" ? dup(STDOUT_FILENO) : open(path.c_str(), O_WRONLY));
    produce(writer_to(stream));
  });
}

void handle_interrupts() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP})
    if (std::signal(signal, end_by_signal) == SIG_IGN) std::signal(signal, SIG_IGN);  // it stays ignored, as for nohup
  // Exceeding a limit on file size then gives an error, as a full disk does.
  std::signal(SIGXFSZ, SIG_IGN);
}

}  // namespace frond::cli
