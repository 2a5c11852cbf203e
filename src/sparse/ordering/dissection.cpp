#include "sparse/ordering/dissection.hpp"

#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "misc/prefix_sum.hpp"
#include "sparse/ordering/dissection/bisection.hpp"
#include "sparse/ordering/dissection/minimum_fill.hpp"
#include "sparse/ordering/libraries.hpp"

namespace frond {
namespace {

constexpr Index leaf_size = 128;

// The vertices that take the positions from `first` on.
struct Part {
  Array<Index> labels;  // their ranks among all but the hubs
  WeightedGraph graph;  // empty for a leaf
  Index first = 0;
  int depth = 0;
  Experience experience;

  Index n() const { return Index(labels.size()); }
};

// The vertices of each side, ascending, and the place of each vertex in its side; `none` between them.
struct Sides {
  std::array<Array<Index>, 2> vertices;
  Array<Index> place;
};

Sides list_sides(const WeightedGraph& graph, const Separator& separator) {
  const Side* side_of = separator.sides.data();
  const Chunks chunks = graph.chunks();
  std::array<std::array<Index, 2>, Chunks::most + 1> before{};
  chunks.for_each([&](Index chunk, Index begin, Index end) {
    for (const Side side : {left, right})
      before[chunk + 1][side] = Index(std::count(side_of + begin, side_of + end, side));
  });
  Sides sides;
  sides.place.resize(graph.n());
  for (const Side side : {left, right}) {
    for (Index chunk = 0; chunk < chunks.count(); ++chunk) before[chunk + 1][side] += before[chunk][side];
    sides.vertices[side].resize(before[chunks.count()][side]);
  }
  chunks.for_each([&](Index chunk, Index begin, Index end) {
    std::array next = before[chunk];
    for (Index v = begin; v < end;) {
      const Side side = side_of[v];
      if (side == between) {
        sides.place[v++] = none;
        continue;
      }
      Index rank = next[side];
      for (; v < end && side_of[v] == side; ++v) sides.vertices[side][sides.place[v] = rank++] = v;
      next[side] = rank;
    }
  });
  return sides;
}

class Dissection {
 public:
  Dissection(const GraphView& graph, int threads)
      : graph_(graph), threads_(threads), least_shared_(std::max(graph.n / 256, 1000)) {
    order_.vertices.resize(graph.n);
  }

  VertexOrder run() {
    Part whole = set_hubs_aside();
    bisector_.emplace(whole.graph, threads_);
    with_tasks([&] { dissect(std::move(whole)); });
    return std::move(order_);
  }

 private:
  template <class Work> void with_tasks(Work work) {
    constexpr double seconds_per_vertex = 1e-6;
    const TeamSize team(graph_.n > least_shared_ ? threads_ : 1, seconds_per_vertex * graph_.n);
#pragma omp parallel num_threads(team.threads())
#pragma omp single
    failure_.guard(work);
    failure_.rethrow();
  }

  // Hubs come last. They would make all distances short, and would belong to every separator anyway.
  Part set_hubs_aside() {
    const Index limit = take_census(graph_, threads_).highest_ordinary;
    Array<Index> place = starts_of(threads_, graph_.n, [&](Index v) { return graph_.degree(v) <= limit; });
    const Index n = place.back();
    ordinary_.resize(n);
    parallel_for(threads_, graph_.n, 1 << 15, [&](Index v) {
      if (graph_.degree(v) <= limit)
        ordinary_[place[v]] = v;
      else
        order_.vertices[n + v - std::exchange(place[v], none)] = v;
    });
    std::ranges::sort(order_.vertices.begin() + n, order_.vertices.end(), {},
                      [&](Index v) { return std::pair(graph_.degree(v), v); });
    record({n, graph_.n, 0});

    Part whole{identity_permutation(n, threads_), {}, 0, 1, {}};
    with_tasks([&] {
      whole.graph = induced_subgraph(graph_, ordinary_, place.data(), [&](Index v) { return graph_.weight(v); });
    });
    return whole;
  }

  void dissect(Part part) {
    if (part.n() <= least_shared_) {
      record({part.first, part.first + part.n(), VertexOrder::deepest});
      return dissect_alone(std::move(part));
    }
    const VertexOrder::Block all{part.first, part.first + part.n(), part.depth};
    std::array<Part, 2> sides = split(std::move(part));
    record({all.begin + sides[left].n() + sides[right].n(), all.end, all.depth});
    for (Part& side : sides) {
      const auto shared = std::make_shared<Part>(std::move(side));
#pragma omp task firstprivate(shared)
      failure_.guard([&] { dissect(std::move(*shared)); });
    }
  }

  void dissect_alone(Part part) {
    if (part.n() > leaf_size) {
      for (Part& side : split(std::move(part))) dissect_alone(std::move(side));
      return;
    }
    for (Index& label : part.labels) label = ordinary_[label];
    order_by_minimum_fill(graph_, part.labels, order_.vertices.data() + part.first);
  }

  // Orders a separator, and returns its two sides. A part that has none worth having is ordered whole.
  std::array<Part, 2> split(Part part) {
    const WeightedGraph& graph = part.graph;
    const Separator separator = bisector_->bisect(graph, part.labels, part.experience);
    Index* order = order_.vertices.data() + part.first;
    const auto [lighter, heavier] = std::minmax(separator.weights[left], separator.weights[right]);
    if (lighter == 0 || (part.experience.has_coordinates && heavier > 0.95 * graph.total_weight)) {
      for (const Index v : order_by_amd({graph.n(), graph.starts.data(), graph.adjacent.data()}))
        *order++ = ordinary_[part.labels[v]];
      return {};
    }

    const Sides sides = list_sides(graph, separator);
    std::array<Part, 2> parts;
    task_for(2, part.n() > 16 * 1024, [&](Index side) {
      const Array<Index>& vertices = sides.vertices[side];
      Part& child = parts[side];
      child.first = part.first + (side == left ? 0 : Index(sides.vertices[left].size()));
      child.depth = part.depth + 1;
      child.experience = part.experience;
      child.labels.resize(vertices.size());
      for (Index v = 0; v < child.n(); ++v) child.labels[v] = part.labels[vertices[v]];
      if (child.n() > leaf_size)
        child.graph = induced_subgraph(graph, vertices, sides.place.data(), [&](Index v) { return graph.weights[v]; });
    });
    order += parts[left].n() + parts[right].n();
    for (const Index v : separator.vertices) *order++ = ordinary_[part.labels[v]];
    return parts;
  }

  void record(VertexOrder::Block block) {
    const std::lock_guard lock(recording_);
    order_.blocks.push_back(block);
  }

  GraphView graph_;
  int threads_;
  Index least_shared_;     // a part of this size is left to one thread
  Array<Index> ordinary_;  // the vertices that are not hubs
  std::optional<Bisector> bisector_;
  VertexOrder order_;
  std::mutex recording_;
  FirstException failure_;
};

}  // namespace

VertexOrder order_by_dissection(const GraphView& graph, int threads) {
  return graph.n == 0 ? VertexOrder() : Dissection(graph, threads).run();
}

}  // namespace frond
