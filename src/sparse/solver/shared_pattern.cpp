#include "sparse/solver/shared_pattern.hpp"

namespace frond {

SharedPattern::SharedPattern(const Communicator& comm, const GatheredPattern& given, const Options& options,
                             int threads)
    : index_device(given.device()) {
  struct Summary {
    Index n;
    Conventions conventions;
    Offset entries, given_entries;
  };
  factored.starts = {0};
  const Summary summary = comm.on_first([&] {
    factored = read_pattern(given.view(), threads);
    const Offset given_entries = factored.given_entries;
    if (!options.schur.empty()) {
      std::vector<Index> unknowns = read_unknowns("the Schur unknowns", options.schur, factored);
      factored = bordered.emplace(std::move(factored), std::move(unknowns)).read_interior(threads);
    }
    return Summary{factored.n, factored.conventions, factored.entries() - factored.padding, given_entries};
  });
  factored.conventions = summary.conventions;
  n = summary.n;
  entries = summary.entries;
  own_values = comm.size() > 1 ? given.own_entries() : summary.given_entries;
}

bool SharedPattern::is_given_again(const Communicator& comm, const GatheredPattern& given, int threads) const {
  if (comm.on_any(comm.size() > 1 && given.own_entries() != own_values)) return false;
  return comm.on_first([&] { return matches(bordered ? bordered->pattern : factored, given.view(), threads); });
}

}  // namespace frond
