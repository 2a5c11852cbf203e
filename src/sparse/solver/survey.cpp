#include "sparse/solver/survey.hpp"

#include <sched.h>
#include <unistd.h>

#include "misc/launch.hpp"
#include "misc/threads.hpp"
#include "sparse/solver/intake.hpp"
#include "sparse/solver/ranks.hpp"

namespace frond {

RankPlacement locate_process(int threads) {
  RankPlacement place{.threads = threads};
  gethostname(place.host.letters.data(), place.host.letters.size() - 1);
  const cpu_set_t cores = usable_cores();
  place.cores = CPU_COUNT(&cores);
  return place;
}

std::vector<RankPlacement> survey(const Options& options, const Ranks* ranks) {
  if (ranks) return ranks->survey(options);
  options.validate();
  RankPlacement place = locate_process(threads_for(options));
  if (options.device.type == Device::Type::cpu) return {place};
  if (auto backend = open_gpu<double>(DeviceChoice(options, none, place.threads, false), place)) {
    const auto inside = backend->enter();
    backend.reset();
  }
  return {place};
}

}  // namespace frond
