// The subcommands. Each prints its result, or throws.
#pragma once

#include <frond/frond.hpp>
#include <map>
#include <string>

namespace frond::cli {

// The command line.
struct Request {
  std::string subcommand;
  std::string matrix, example;  // one of them is given
  std::string right_hand_sides;
  std::string output, null_space, plot, trace;  // files to write
  std::map<std::string, std::string> flags;     // the options that it sets, by name
  Options options;
  const Ranks* ranks = nullptr;          // those of an MPI launcher
  bool alone = false, together = false;  // the user has said whether to use them
  Operation operation = Operation::plain;
  bool single_precision = false;
  bool brief = false, json = false, markdown = false;
};

void solve(const Request& request);
void info(const Request& request);
void bench(const Request& request);
void list_devices(const Request& request);
void list_options(const Request& request);

}  // namespace frond::cli
