#include "cli/trace.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "cli/output_file.hpp"

namespace frond::cli {
namespace {

// Each kind of track is shown as a process, and each track as one of its threads.
std::string to_events(const std::vector<Span>& spans) {
  constexpr std::array groups{"Calls", "CPU", "GPU"}, tracks{"Caller", "Thread", "Stream"};
  const double origin = spans.empty() ? 0 : std::ranges::min(spans, {}, &Span::begin).begin;
  std::string events;
  std::set<std::pair<int, int>> named;
  for (const Span& span : spans) {
    const int kind = int(span.track);
    const std::string place = fmt::format(R"("pid":{},"tid":{})", kind + 1, 10'000 * (kind + 1) + span.number);
    const auto name = [&](const char* what, const std::string& text) {
      events += fmt::format(R"({{"ph":"M","name":"{}_name",{},"args":{{"name":"{}"}}}},)", what, place, text) + '\n';
    };
    if (named.emplace(kind, span.number).second) {
      name("process", groups[kind]);
      name("thread", fmt::format("{} {}", tracks[kind], span.number));
    }
    events += fmt::format(R"({{"ph":"X","name":"{}",{},"ts":{:.3f},"dur":{:.3f}}},)", span.name, place,
                          1e6 * (span.begin - origin), 1e6 * (span.end - span.begin)) +
              '\n';
  }
  if (!events.empty()) events.resize(events.size() - 2);
  return "{\"traceEvents\":[\n" + events + "\n]}\n";
}

}  // namespace

void run_traced(void (*run)(const Request&), Request& request) {
  const bool traces = request.on_first([&] {
    if (!request.trace.empty()) check_writable(request.trace);
    return !request.trace.empty();
  });
  if (!traces) return run(request);
  std::vector<Span> spans;
  request.options.trace = [&](const Span& span) { spans.push_back(span); };
  run(request);
  request.on_first([&] { write_file(request.trace, [&](const Write& write) { write(to_events(spans)); }); });
}

}  // namespace frond::cli
