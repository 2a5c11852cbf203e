// The Hungarian method for sparse matrices: a greedy start, and then Dijkstra's search from each unmatched row.
#include "sparse/preprocess/assignment.hpp"

#include <algorithm>
#include <functional>
#include <vector>

namespace frond {
namespace {

constexpr Offset unreached = std::numeric_limits<Offset>::max();

class Matcher {
 public:
  Matcher(const Pattern& pattern, std::span<const Index> costs)
      : pattern_(pattern), costs_(costs), matched_(pattern.n, none), row_duals_(pattern.n), columns_(pattern.n) {}

  Assignment run() {
    const Index n = pattern_.n;
    start_duals();
    match_greedily();
    for (Index i = 0; i < n; ++i)
      if (matched_[i] == none) augment(i);

    Assignment assignment{std::move(matched_), std::move(row_duals_), Array<Offset>(n)};
    for (Index j = 0; j < n; ++j) assignment.column_duals[j] = columns_[j].dual;
    return assignment;
  }

 private:
  struct Column {
    Offset dual = unreached;
    Offset distance = unreached;  // its distance in the current search
    Index row = none;             // the matched row
    Index reached_from = none;    // the row before this column on its shortest path
  };
  // An item of the heap. Ties go to the column that was reached first, which keeps a search near its start.
  struct Candidate {
    Offset distance;
    Index arrival;
    Index column;
    auto operator<=>(const Candidate&) const = default;
  };

  // Calls visit(entry, column) on each entry of row i that is not forbidden.
  template <class Visit> void for_allowed_entries(Index i, Visit visit) const {
    for (Index k = pattern_.starts[i], end = pattern_.starts[i + 1]; k < end; ++k)
      if (costs_[k] != forbidden) visit(k, pattern_.columns[k]);
  }
  Offset reduced_cost(Index i, Index k) const { return costs_[k] - row_duals_[i] - columns_[pattern_.columns[k]].dual; }
  void match(Index i, Index j) {
    matched_[i] = j;
    columns_[j].row = i;
  }

  // Each row's dual starts as its least cost, and each column's as the least that then remains.
  void start_duals() {
    for (Index i = 0; i < pattern_.n; ++i) {
      Index cheapest = forbidden;
      for_allowed_entries(i, [&](Index k, Index /*j*/) { cheapest = std::min(cheapest, costs_[k]); });
      row_duals_[i] = cheapest == forbidden ? 0 : cheapest;
      for_allowed_entries(
          i, [&](Index k, Index j) { columns_[j].dual = std::min(columns_[j].dual, costs_[k] - row_duals_[i]); });
    }
    for (Column& column : columns_)
      if (column.dual == unreached) column.dual = 0;
  }

  // Matches entries of zero reduced cost, first those on the diagonal.
  void match_greedily() {
    for (Index i = 0; i < pattern_.n; ++i)
      if (const Index k = pattern_.diagonal[i]; costs_[k] != forbidden && reduced_cost(i, k) == 0) match(i, i);
    for (Index i = 0; i < pattern_.n; ++i)
      if (matched_[i] == none)
        for_allowed_entries(i, [&](Index k, Index j) {
          if (matched_[i] == none && columns_[j].row == none && reduced_cost(i, k) == 0) match(i, j);
        });
  }

  // Dijkstra's search, with the reduced costs as lengths, for the free column nearest to a row. Returns `none` if no
  // free column can be reached.
  Index search(Index root) {
    Index nearest = none;
    Index arrivals = 0;
    Offset bound = unreached;  // the distance of `nearest`
    const auto scan = [&](Index i, Offset distance) {
      for_allowed_entries(i, [&](Index k, Index j) {
        Column& column = columns_[j];
        const Offset through = distance + reduced_cost(i, k);
        if (through >= std::min(column.distance, bound)) return;
        if (column.distance == unreached) reached_.push_back(j);
        column.distance = through;
        column.reached_from = i;
        if (column.row == none) {
          nearest = j;
          bound = through;
          return;
        }
        heap_.push_back({through, arrivals++, j});
        std::push_heap(heap_.begin(), heap_.end(), std::greater());
      });
    };
    reached_.clear();
    heap_.clear();
    scan(root, 0);
    while (!heap_.empty() && heap_.front().distance < bound) {
      std::pop_heap(heap_.begin(), heap_.end(), std::greater());
      const Candidate next = heap_.back();
      heap_.pop_back();
      // An item is stale if its column has since been reached by a shorter path.
      if (const Column& column = columns_[next.column]; column.distance == next.distance)
        scan(column.row, next.distance);
    }
    return nearest;
  }

  // Matches one more row along a shortest augmenting path, and updates the duals so that they stay feasible.
  void augment(Index root) {
    const Index last = search(root);
    if (last == none) {
      // No path through these columns will ever reach a free one, so later searches leave them out.
      for (const Index j : reached_) columns_[j].distance = -unreached;
      return;
    }
    const Offset length = columns_[last].distance;
    row_duals_[root] += length;
    for (const Index j : reached_) {
      Column& column = columns_[j];
      if (const Offset gain = length - column.distance; gain > 0) {
        column.dual -= gain;
        row_duals_[column.row] += gain;
      }
      column.distance = unreached;
    }
    for (Index j = last; j != none;) {
      const Index i = columns_[j].reached_from;
      const Index freed = matched_[i];
      match(i, j);
      j = freed;
    }
  }

  const Pattern& pattern_;
  std::span<const Index> costs_;
  Array<Index> matched_;  // the column of each row, or `none`
  Array<Offset> row_duals_;
  std::vector<Column> columns_;
  std::vector<Index> reached_;  // the columns that the current search has reached
  std::vector<Candidate> heap_;
};

}  // namespace

Assignment cheapest_assignment(const Pattern& pattern, std::span<const Index> costs) {
  return Matcher(pattern, costs).run();
}

}  // namespace frond
