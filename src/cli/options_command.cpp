// The command `frond options`, which lists the options as a table, as JSON, or as the text of doc/options.md.
#include <fmt/core.h>

#include <cstdlib>

#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/terminal.hpp"

namespace frond::cli {
namespace {

std::string source_of(const OptionInfo& option, const Request& request) {
  if (request.flags.contains(option.name)) return "flag";
  const char* text = std::getenv(option.variable.c_str());
  return text && *text ? "environment" : "default";
}

std::string as_table(const Request& request) {
  Table rows{{"Option", "Variable", "Value", "From", "Takes"}};
  for (const OptionInfo& option : option_table())
    rows.push_back(
        {option.name, option.variable, request.options.get(option.name), source_of(option, request), option.values});
  return aligned(rows);
}

std::string as_json(const Request& request) {
  std::string text;
  for (const OptionInfo& option : option_table())
    text += to_json({{"option", option.name},
                     {"variable", option.variable},
                     {"value", request.options.get(option.name)},
                     {"from", source_of(option, request)}});
  return text;
}

std::string as_markdown() {
  std::string text = R"(# Options

<!-- Made by `frond options --markdown` from the table in src/misc/options.cpp. -->

Each option is a member of `frond::Options`, a name for `Options::set`, a flag of the command (`--threads 4`) and an
environment variable. Code and flags override the environment, which overrides the defaults; an empty variable counts
as unset. A bad value is an error. For an unknown `FROND_*` variable the command prints a warning, which applications
get from `frond::environment_warnings()`. `frond options` shows each value and where it came from.

| Option | Variable | Values | Default | Meaning |
|---|---|---|---|---|
)";
  for (const OptionInfo& option : option_table())
    text += fmt::format("| `{}` | `{}` | {} | {} | {} |\n", option.name, option.variable, option.values,
                        Options::defaults().get(option.name), option.help);
  return text + R"(
Two members are set from code only: `permutation`, the order of elimination for `Ordering::given`, and `stream`, the
`cudaStream_t` on which the caller's device data is ordered.
)";
}

}  // namespace

void list_options(const Request& request) {
  request.on_first([&] {
    if (request.markdown)
      print_result(as_markdown());
    else
      print_result(request.json ? as_json(request) : as_table(request));
  });
}

}  // namespace frond::cli
