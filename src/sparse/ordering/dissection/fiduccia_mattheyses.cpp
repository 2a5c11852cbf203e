// One-sided Fiduccia-Mattheyses passes over a vertex separator, with a bucket queue of the moves.
#include "sparse/ordering/dissection/fiduccia_mattheyses.hpp"

#include <bit>

namespace frond {
namespace {

// A pass that is losing its balance ends when its cost is so many times the best that it has seen.
constexpr double hopeless_ratio = 1.5;
// A pass that lowers the cost by a smaller fraction counts as a failure.
constexpr double least_progress = 0.001;

// A priority queue of vertices, lowest key first, in which nearby keys may share a bucket. A vertex whose key falls is
// pushed again, so pop() may return it more than once.
class BucketQueue {
 public:
  explicit BucketQueue(Offset typical_key) : shift_(int(std::bit_width(std::uint64_t(typical_key) >> 7))) {}

  // Empties the queue, and sets how it breaks ties. Taking the oldest vertex first moves a separator as a sheet; taking
  // the newest first lets it bulge.
  void reset(bool oldest_first) {
    heads_.fill(none);
    size_ = 0;
    lowest_ = buckets;
    oldest_first_ = oldest_first;
  }

  void push(Index v, Index key) {
    const Index bucket = std::clamp((key >> shift_) + buckets / 4, 0, buckets - 1);
    if (size_ == Index(entries_.size())) entries_.resize(2 * entries_.size() + 1024);
    if (oldest_first_) {
      entries_[size_] = {v, none};
      if (heads_[bucket] == none)
        heads_[bucket] = size_;
      else
        entries_[tails_[bucket]].next = size_;
      tails_[bucket] = size_++;
    } else {
      entries_[size_] = {v, heads_[bucket]};
      heads_[bucket] = size_++;
    }
    lowest_ = std::min(lowest_, bucket);
  }

  // Returns `none` if the queue is empty.
  Index pop() {
    while (lowest_ < buckets && heads_[lowest_] == none) ++lowest_;
    if (lowest_ == buckets) return none;
    const Entry entry = entries_[heads_[lowest_]];
    heads_[lowest_] = entry.next;
    return entry.vertex;
  }

 private:
  struct Entry {
    Index vertex;
    Index next;
  };
  static constexpr Index buckets = 192;
  int shift_;
  bool oldest_first_ = false;
  Index lowest_ = buckets;
  Index size_ = 0;
  std::array<Index, buckets> heads_{};
  std::array<Index, buckets> tails_{};
  Array<Entry> entries_;
};

class FmRefiner {
 public:
  FmRefiner(const WeightedGraph& graph, Separator& separator)
      : graph_(graph),
        separator_(separator),
        losses_(graph.n()),
        queue_(Offset{graph.edges()} * graph.total_weight / graph.n() / graph.n()) {}

  // One pass: moves vertices from the separator to the side `to`, those of least loss first. Their neighbors on the
  // other side enter the separator. The pass ends after `patience` moves without gain, and rolls back to the best
  // separator that it has seen.
  void pass(Side to, Offset patience, bool oldest_first) {
    const Side from = to == left ? right : left;
    Side* sides = separator_.sides.data();
    std::vector<Index>& entered = separator_.vertices;
    start(from, oldest_first);

    std::array<Index, 3> weights = separator_.weights;
    double best = separator_.cost();
    std::size_t best_moved = 0;
    std::size_t best_entered = entered.size();
    for (Index unseen = 0; Offset(moved_.size() - best_moved) < patience;) {
      Index v = queue_.pop();
      if (v == none) {
        // The separator is empty, so the pass goes on in another component, unless the sides are balanced.
        if (weights[to] >= weights[from]) break;
        while (sides[unseen] != from) ++unseen;
        v = unseen;
        entered.push_back(v);
        weights[from] -= graph_.weights[v];
        weights[between] += graph_.weights[v];
      } else if (sides[v] != between) {
        continue;
      }
      sides[v] = to;
      moved_.push_back(v);
      const Index pulled = pull_neighbors(v, from);
      weights[to] += graph_.weights[v];
      weights[from] -= pulled;
      weights[between] += pulled - graph_.weights[v];

      const double cost = separator_cost(weights[left], weights[right], weights[between]);
      if (cost < best) {
        best = cost;
        best_moved = moved_.size();
        best_entered = entered.size();
        separator_.weights = weights;
      } else if (weights[to] > weights[from] && cost > hopeless_ratio * best) {
        break;
      }
    }
    // Undo the moves that came after the best separator.
    for (std::size_t k = best_moved; k < moved_.size(); ++k) sides[moved_[k]] = between;
    for (std::size_t k = best_entered; k < entered.size(); ++k) sides[entered[k]] = from;
    entered.resize(best_entered);
    std::erase_if(entered, [&](Index v) { return sides[v] != between; });
  }

 private:
  // Fills the queue with the vertices of the separator.
  void start(Side from, bool oldest_first) {
    const Side* sides = separator_.sides.data();
    const Index* weights = graph_.weights.data();
    queue_.reset(oldest_first);
    moved_.clear();
    for (const Index v : separator_.vertices) {
      Index loss = -weights[v];
      for (const Index u : graph_.neighbors(v)) loss += weights[u] & -Index(sides[u] == from);
      losses_[v] = loss;
      queue_.push(v, loss);
    }
  }

  // Takes the moved vertex's neighbors on the side `from` into the separator, updates the losses, and returns the
  // weight that it took. Branches on a neighbor's side would be mispredicted, so the loops first filter the neighbors
  // into lists.
  Index pull_neighbors(Index moved, Side from) {
    Side* sides = separator_.sides.data();
    const Index* weights = graph_.weights.data();
    Index* losses = losses_.data();
    Index* pulled = room_for(moved, pulled_);
    Index count = 0;
    for (const Index v : graph_.neighbors(moved)) {
      pulled[count] = v;
      count += sides[v] == from;
    }
    Index total = 0;
    for (const Index v : std::span(pulled, count)) {
      Index* relieved = room_for(v, relieved_);
      Index* end = relieved;
      Index loss = -weights[v];
      for (const Index u : graph_.neighbors(v)) {
        const Side side = sides[u];
        loss += weights[u] & -Index(side == from);
        *end = u;
        end += side == between;
      }
      for (const Index u : std::span(relieved, end)) {
        losses[u] -= weights[v];
        queue_.push(u, losses[u]);
      }
      sides[v] = between;
      losses[v] = loss;
      queue_.push(v, loss);
      separator_.vertices.push_back(v);
      total += weights[v];
    }
    return total;
  }

  // Makes the list long enough for the neighbors of v, and returns its start.
  Index* room_for(Index v, std::vector<Index>& list) const {
    if (Index(list.size()) < graph_.degree(v)) list.resize(std::size_t(graph_.degree(v)) + 32);
    return list.data();
  }

  const WeightedGraph& graph_;
  Separator& separator_;
  Array<Index> losses_;  // how much weight the separator would gain by the move of each of its vertices
  BucketQueue queue_;
  std::vector<Index> moved_;     // the vertices that this pass has moved, in order
  std::vector<Index> pulled_;    // workspace: the neighbors that enter the separator
  std::vector<Index> relieved_;  // workspace: the vertices of the separator whose loss falls
};

}  // namespace

void refine_separator(const WeightedGraph& graph, Separator& separator, FmLimits limits) {
  FmRefiner refiner(graph, separator);
  Side to = separator.weights[left] < separator.weights[right] ? left : right;
  for (int pass = 0, failures = 0; pass < limits.passes && failures < 2; ++pass) {
    const double before = separator.cost();
    const Offset patience = Offset(limits.patience * double(separator.vertices.size())) + 8;
    const bool oldest_first = pass / 2 % 2 == 1;
    refiner.pass(to, patience, oldest_first);
    failures = separator.cost() < (1 - least_progress) * before ? 0 : failures + 1;
    to = to == left ? right : left;
  }
}

Separator grow_separator(const WeightedGraph& graph, Index seed) {
  Separator separator = make_separator(graph, [&](Index v) { return v == seed ? between : right; });
  FmRefiner(graph, separator).pass(left, graph.n(), true);
  return separator;
}

}  // namespace frond
