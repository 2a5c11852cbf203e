// Runs the command as a user does, from a shell in a folder of its own.
#pragma once

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <cmath>
#include <filesystem>
#include <fstream>

#include "cli/formats/read.hpp"

namespace frond::cli {

namespace fs = std::filesystem;
using Values = Array<double>;

struct Result {
  int status;
  std::string out, err;

  double number(const std::string& key) const {
    const std::size_t place = out.find('"' + key + "\":");
    return place == std::string::npos ? NAN : std::stod(out.substr(place + key.size() + 3));
  }
};

inline bool has(const std::string& text, const std::string& words) { return text.find(words) != std::string::npos; }

class Shell {
 public:
  Shell() {
    std::string pattern = fs::temp_directory_path() / "frond-test-XXXXXX";
    folder_ = mkdtemp(pattern.data());
    put("a.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 3\n1 1 2\n1 2 1\n2 2 4\n");
    put("b.mtx", "%%MatrixMarket matrix array real general\n2 1\n4\n8\n");
  }
  ~Shell() { fs::remove_all(folder_); }

  const fs::path& folder() const { return folder_; }

  void put(const std::string& name, const std::string& text) const { std::ofstream(folder_ / name) << text; }
  std::string text_of(const std::string& name) const {
    std::ifstream file(folder_ / name);
    return {std::istreambuf_iterator(file), {}};
  }

  // The command lies beside this program.
  Result run(const std::string& script) const {
    put(".script", "PATH=$1:$PATH; unset ${!FROND_*}\n" + script);
    const std::string command = "cd '" + folder_.string() + "' && bash .script '" +
                                fs::canonical("/proc/self/exe").parent_path().string() + "' </dev/null >.out 2>.err";
    const int status = std::system(command.c_str());
    return {WEXITSTATUS(status), text_of(".out"), text_of(".err")};
  }

  // What the script, which must succeed, leaves in x.mtx.
  Values solution(const std::string& script) const {
    const Result result = run("rm -f x.mtx; " + script + " --output x.mtx");
    EXPECT_EQ(result.status, 0) << script << ": " << result.err;
    return result.status == 0 ? read_contents(text_of("x.mtx"), {2}, 1).matrix.values : Values();
  }

  testing::AssertionResult fails(const std::string& script, int status, const std::string& words) const {
    const Result result = run(script);
    if (result.status == status && has(result.err, words) && result.out.empty()) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "status " << result.status << ": " << result.out << result.err;
  }

 private:
  fs::path folder_;
};

}  // namespace frond::cli
