// The command's progress bar.
#pragma once

#include <frond/options.hpp>
#include <string>

namespace frond::cli {

// Returns the text of the bar for a phase that has run for so many seconds.
std::string progress_line(const Progress& progress, double seconds);

// Adds a progress bar to the options if standard error is a terminal. It appears once the work has taken a while.
Options with_progress_bar(Options options);

}  // namespace frond::cli
