// Turns the solver's reports of progress into a status line.
#include "cli/progress_bar.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cmath>

#include "cli/terminal.hpp"
#include "misc/stopwatch.hpp"

namespace frond::cli {

std::string progress_line(const Progress& progress, double seconds) {
  constexpr std::array names{"Analyzing", "Factoring", "Solving"};
  constexpr int width = 24;
  const char* name = names[int(progress.phase)];
  if (progress.fraction < 0.01) return name;
  const long left = std::lround(std::ceil(seconds * (1 - progress.fraction) / progress.fraction));
  return fmt::format("{} [{:.<{}}] {:2.0f}%, {}:{:02} left", name, std::string(int(width * progress.fraction), '#'),
                     width, std::floor(100 * progress.fraction), left / 60, left % 60);
}

Options with_progress_bar(Options options) {
  if (!isatty(STDERR_FILENO)) return options;
  constexpr double seconds_before_showing = 0.3;
  constexpr double seconds_between_frames = 0.1;
  options.progress = [all = Stopwatch(), pass = Stopwatch(), frame = Stopwatch()](const Progress& progress) mutable {
    const bool begins = progress.fraction == 0;
    if (begins) pass = {};
    if (all.seconds() > seconds_before_showing && (begins || frame.seconds() > seconds_between_frames)) {
      show_status(progress_line(progress, pass.seconds()));
      frame = {};
    }
    return true;
  };
  return options;
}

}  // namespace frond::cli
