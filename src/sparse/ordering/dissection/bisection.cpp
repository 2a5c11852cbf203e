#include "sparse/ordering/dissection/bisection.hpp"

#include <cmath>

#include "sparse/ordering/dissection/minimum_cut.hpp"
#include "sparse/ordering/dissection/sweeps.hpp"

namespace frond {
namespace {

// The stakes are the cube of a separator's weight, which measures the flops, for each edge that a search must visit.
constexpr double stakes_for_planes = 100;
constexpr double stakes_for_flow = 300;
constexpr double high_stakes = 2000;
constexpr double stakes_for_two_trials = 6000;

// The vertices of a part from which a step is worth its time, even at low stakes.
constexpr Index least_for_flow = 2000;
constexpr Index least_for_multilevel = 500;
constexpr Index least_for_probe = 2000;  // the multilevel method, where level sets have won

constexpr int probe_interval = 5;       // the generations for which they are then trusted
constexpr double surprise = 1.7;        // unless they cost so many times what was expected
constexpr double least_discount = 0.7;  // a level set that needs more refinement wins only by luck
constexpr double least_gain = 0.005;    // a smaller difference in cost is a tie

constexpr SweepLimits quick_sweeps{1, 4};
constexpr SweepLimits thorough_sweeps{2, 6};
constexpr int most_flows = 3;

struct Effort {
  Index trials;
  SweepLimits sweeps;
  int flows;
  bool shared;  // among threads
};

Effort effort_for(const WeightedGraph& graph, double stakes) {
  const bool shared = graph.edges() > 1 << 16;
  if (stakes < high_stakes)
    return {1, quick_sweeps, stakes > stakes_for_flow || graph.n() > least_for_flow ? 1 : 0, shared};
  return {stakes > stakes_for_two_trials ? 2 : 1, thorough_sweeps, most_flows, shared};
}

void keep_best(std::vector<Separator>& candidates, Index count) {
  if (candidates.size() == 1) return;
  std::ranges::sort(candidates, {}, &Separator::cost);
  candidates.erase(std::ranges::unique(candidates, {}, &Separator::cost).begin(), candidates.end());
  if (std::ssize(candidates) > count) candidates.resize(count);
}

void polish(const WeightedGraph& graph, Separator& separator, int flows) {
  // A separator as short as those of a planar graph can afford a deeper band.
  const auto size = std::ssize(separator.vertices);
  const Index depth = size * size < 4 * Offset{graph.n()} ? 6 : 3;
  for (int round = 0; round < flows; ++round) {
    Separator cut = minimum_cut_near(graph, separator, depth);
    refine(graph, cut, quick_sweeps);
    const double gain = 1 - cut.cost() / separator.cost();
    if (gain > 0) separator = std::move(cut);
    if (gain < least_gain) break;
  }
}

Separator from_level_sets(const WeightedGraph& graph, const LevelSets& sets, const Effort& effort) {
  constexpr double hopeful = 1.3;  // a cost, against the best
  Index count = 1;
  while (count < effort.trials && sets.cost(count) < hopeful * sets.cost(0)) ++count;
  std::vector<Separator> candidates(count);
  task_for(count, effort.shared, [&](Index k) {
    candidates[k] = sets.separator(k);
    refine(graph, candidates[k], effort.sweeps);
  });
  keep_best(candidates, 1);
  return std::move(candidates[0]);
}

// Grows separators on the coarsest level, and carries ever fewer of them to the finest (Karypis and Kumar, 1998).
Separator from_coarse_levels(const WeightedGraph& graph, const Hierarchy& hierarchy, const Effort& effort) {
  constexpr Index seeds_per_trial = 3;
  constexpr Index least_shared = 1000;
  const WeightedGraph& coarsest = graph_at(graph, hierarchy, hierarchy.size());
  const Index seeds = seeds_per_trial * effort.trials;
  std::vector<Separator> candidates(seeds);
  task_for(seeds, effort.shared && coarsest.n() > least_shared, [&](Index k) {
    candidates[k] = grow_separator(coarsest, Index(Offset{coarsest.n() - 1} * k / (seeds - 1)));
    refine(coarsest, candidates[k], effort.sweeps);
  });
  for (std::size_t l = hierarchy.size(); l-- > 0;) {
    const WeightedGraph& finer = graph_at(graph, hierarchy, l);
    keep_best(candidates, l == 0 ? effort.trials : 2 * effort.trials);
    task_for(Index(candidates.size()), effort.shared && finer.n() > least_shared, [&](Index k) {
      candidates[k] = project(candidates[k], hierarchy[l], finer);
      refine(finer, candidates[k], effort.sweeps);
    });
  }
  keep_best(candidates, 1);
  return std::move(candidates[0]);
}

// Returns the best separator from the level sets and from their rival, and notes what helped. Either may be missing.
Separator compete(const WeightedGraph& graph, const LevelSets& sets, std::optional<Separator> rival,
                  std::optional<Separator> from_sets, const Effort& effort, Experience& experience) {
  std::vector<Separator> found;
  if (rival) found.push_back(std::move(*rival));
  if (from_sets) found.push_back(std::move(*from_sets));
  const auto best = [&] { return std::ranges::min_element(found, {}, &Separator::cost); };

  if (effort.flows > 0) {
    constexpr double close = 1.1;
    const auto leader = Index(best() - found.begin());
    const double swept = found[leader].cost();
    task_for(Index(found.size()), effort.shared, [&](Index k) {
      const double cost = found[k].cost();
      // A level set that sweeps could hardly improve is a minimal surface already.
      if (std::abs(cost / sets.cost(0) - 1) < least_gain) return;
      if (k == leader || (effort.trials > 1 && cost != swept && cost < close * swept))
        polish(graph, found[k], effort.flows);
    });
    experience.flow_gained = best()->cost() < (1 - least_gain) * swept;
  }
  experience.discount = std::max(best()->cost() / sets.cost(0), 0.1);
  experience.since_contest = rival ? 0 : experience.since_contest + 1;
  if (rival)
    experience.level_sets_won =
        found.back().cost() < (1 + 2 * least_gain) * best()->cost() && experience.discount > least_discount;
  return std::move(*best());
}

bool needs_contest(const Experience& experience, Index vertices, bool surprised) {
  if (!experience.level_sets_won) return vertices > least_for_multilevel;
  return vertices > least_for_probe && (surprised || experience.since_contest + 1 >= probe_interval);
}

}  // namespace

Separator Bisector::bisect(const WeightedGraph& part, std::span<const Index> labels, Experience& experience) {
  std::optional<Hierarchy> share;
  const auto hierarchy = [&]() -> const Hierarchy& {
    if (labels.size() == coordinates_.size()) return shares_.whole();
    return share ? *share : share.emplace(shares_.share_of(part, labels));
  };
  const bool first = !experience.has_coordinates;
  if (first)
    if (auto apart = separate_components(part, hierarchy())) return std::move(*apart);

  const double scale = std::cbrt(double(part.total_weight) * part.total_weight);
  const double expected = std::min<double>(experience.shape * scale, part.total_weight);
  const auto stakes_of = [&](double weight) { return weight * weight * weight / (double(part.edges()) + part.n()); };
  std::optional<LevelSets> sets;
  Effort effort{};
  // Returns whether the multilevel method should compete.
  const auto find_level_sets = [&] {
    if (first) {
      measure_coordinates(part, hierarchy(), labels, coordinates_.data());
      experience.needed = sample_needed_shares(part, labels, coordinates_.data());
    }
    sets.emplace(part, labels, coordinates_.data(), experience.needed,
                 experience.planes_led || stakes_of(expected) > stakes_for_planes);
    const double offer = sets->cost(0) * experience.discount;
    effort = effort_for(part, stakes_of(std::min(offer, 2 * expected)));
    if (first || sets->count() == 0 || needs_contest(experience, part.n(), offer > surprise * expected)) return true;
    if (!experience.flow_gained) effort.flows = 0;
    if (experience.discount > 1 - least_gain) effort.trials = 1;
    return false;
  };

  // The first rival does not wait for the coordinates, and so takes the effort that a solid would need.
  const bool contest = first || find_level_sets();
  const Effort rival_effort = first ? effort_for(part, stakes_of(scale)) : effort;
  std::optional<Separator> rival, from_sets;
  task_for(contest ? 2 : 1, rival_effort.shared, [&](Index k) {
    if (contest && k == 0) {
      rival = from_coarse_levels(part, hierarchy(), rival_effort);
      return;
    }
    if (first) find_level_sets();
    if (sets->count() > 0) from_sets = from_level_sets(part, *sets, effort);
  });
  Separator best = compete(part, *sets, std::move(rival), std::move(from_sets), effort, experience);

  experience.has_coordinates = true;
  experience.planes_led = sets->planes_lead();
  // A chance bottleneck says little about the parts on its sides.
  experience.shape = std::max(first ? 0 : 0.7 * experience.shape, best.cost() / scale);
  return best;
}

}  // namespace frond
