#include "sparse/numeric/distributed/extend_add_plan.hpp"

#include <cmath>
#include <deque>
#include <map>

namespace frond {
namespace {

// A child's update rows that go from one row (or column) of its grid to one of the parent's.
struct Lines {
  Array<Index> updates;  // their numbers among the update rows
  Array<Index> local;    // in the child on a sender, and in the parent on a receiver
  Index listed = 0;      // where the plan's rows begin with these
};

// One side of one child, between this rank and a peer.
struct Transfer {
  int peer;
  Index child;
  int side;
  const Lines *rows, *columns;
};

// The update rows that this end's axis has, by their owner on the other end's.
std::vector<Lines> sort_lines(const FrontShape& child, const FrontShape& parent, const Index* landing, const Axis& own,
                              int others, bool sends) {
  std::vector<Lines> lines(others);
  for (Index u = 0; u < child.updates(); ++u) {
    const Index in_child = child.block_of(child.pivots + u), in_parent = parent.block_of(landing[u]);
    if (!own.owns(sends ? in_child : in_parent)) continue;
    Lines& line = lines[(sends ? in_parent : in_child) % others];
    line.updates.push_back(u);
    line.local.push_back(own.local(sends ? child.pivots + u : landing[u]));
  }
  return lines;
}

class Planner {
 public:
  Planner(ExtendAddPlan& made, const RankSymbolic& symbolic, Index top,
          const std::function<const FrontLayout&(Index)>& layout_of, int rank)
      : made_(made), symbolic_(symbolic), layout_of_(layout_of), parent_(layout_of(top)), rank_(rank) {
    Index rounds = 0;
    for (Index child = symbolic.tops[top].first_child; child < symbolic.tops[top].end_child; ++child) {
      if (symbolic.children[child].shape.grid.holds(rank)) list(child, true);
      if (parent_.shape.grid.holds(rank)) list(child, false);
      rounds = std::max(rounds, rounds_of(child));
    }
    for (auto* transfers : {&sends_, &receives_})
      std::ranges::sort(*transfers, {}, [](const Transfer& t) { return std::tuple(t.peer, t.child, t.side); });
    for (Index round = 0; round < rounds; ++round) add_round(round);
  }

 private:
  using Batch = ExtendAddPlan::Batch;
  using Batches = std::map<std::pair<Index, int>, std::vector<Run>>;  // by child and side

  void list(Index number, bool sends) {
    const TopChild& child = symbolic_.children[number];
    const FrontShape& own = sends ? child.shape : parent_.shape;
    const GridShape& peers = (sends ? parent_.shape : child.shape).grid;
    const auto lines_of = [&](const Axis& axis, int others) -> auto& {
      return lines_.emplace_back(
          sort_lines(child.shape, parent_.shape, symbolic_.landings.data() + child.landing, axis, others, sends));
    };
    std::vector<Lines>& rows = lines_of(Axis::down(own, rank_), peers.rows);
    const std::vector<Lines>& columns = lines_of(Axis::across(own, rank_), peers.columns);
    for (int r = 0; r < peers.rows; ++r) {
      rows[r].listed = Index(made_.rows.size());
      made_.rows.insert(made_.rows.end(), rows[r].local.begin(), rows[r].local.end());
      for (int c = 0; c < peers.columns; ++c)
        for (int side = 0; side < parent_.sides(); ++side)
          (sends ? sends_ : receives_).push_back({peers.rank_at(r, c), number, side, &rows[r], &columns[c]});
    }
  }

  // In each, a rank of the child sends about as much as a column of that many of the parent's blocks holds.
  Index rounds_of(Index child) const {
    constexpr double blocks_in_round = 128;
    const FrontShape& shape = symbolic_.children[child].shape;
    const double entries = parent_.sides() * std::pow(shape.updates(), 2) / 2 / shape.grid.size();
    return Index(std::ceil(entries / (blocks_in_round * std::pow(parent_.shape.block, 2))));
  }

  // The rounds take equal parts of the triangle.
  Range columns_of(Index child, Index round) const {
    const Index updates = symbolic_.children[child].shape.updates(), rounds = rounds_of(child);
    const auto cut = [&](Index k) { return updates - Index(updates * std::sqrt(1 - double(k) / rounds)); };
    return round < rounds ? Range{cut(round), cut(round + 1)} : Range{};
  }

  // What a sender copies out of a subtree. Side 1 is the transpose of the upper triangle.
  Batch source_of(Index number, int side, Index round) const {
    const TopChild& child = symbolic_.children[number];
    if (child.is_top) return {};
    const Range columns = columns_of(number, round), rows{columns.begin, child.shape.updates()};
    return side == 0 ? Batch{child.own, rows, columns, 1} : Batch{child.own, columns, rows, columns.size()};
  }

  Offset start_of_column(const Transfer& transfer, bool sends, Index round, Index column) const {
    const TopChild& child = symbolic_.children[transfer.child];
    if (!sends || child.is_top)
      return (sends ? layout_of_(child.own) : parent_).place_of(transfer.side, column).at(0, column);
    const Batch source = source_of(transfer.child, transfer.side, round);
    const Index first = source.rows.begin;
    return Offset{column - first} * (transfer.side == 0 ? source.rows.size() : 1) - first * source.row_step;
  }

  // Lays out the messages with this rank, or those with the others, from `next` on. Returns where they end.
  Offset place(bool sends, bool own, Index round, Offset next, Batches& batches,
               std::vector<ExtendAddPlan::Parcel>& parcels) const {
    for (const Transfer& transfer : sends ? sends_ : receives_) {
      if ((transfer.peer == rank_) != own) continue;
      const Array<Index>&rows = transfer.rows->updates, &columns = transfer.columns->updates;
      const Range range = columns_of(transfer.child, round);
      const Offset start = next;
      for (auto column = std::ranges::lower_bound(columns, range.begin); column != columns.end() && *column < range.end;
           ++column) {
        const auto above = Index(std::ranges::lower_bound(rows, *column) - rows.begin()),
                   count = Index(rows.size()) - above;
        if (count == 0) break;
        const Offset place = start_of_column(transfer, sends, round, transfer.columns->local[column - columns.begin()]);
        batches[{transfer.child, transfer.side}].push_back({place, next, transfer.rows->listed + above, count});
        next += count;
      }
      if (own || next == start) continue;
      if (parcels.empty() || parcels.back().peer != transfer.peer) parcels.push_back({transfer.peer, start, 0});
      parcels.back().count += next - start;
    }
    return next;
  }

  Batch with_runs(Batch batch, const std::vector<Run>& runs) {
    batch.first_run = std::ssize(made_.runs);
    made_.runs.insert(made_.runs.end(), runs.begin(), runs.end());
    batch.end_run = std::ssize(made_.runs), batch.typical_count = runs[runs.size() / 2].count;
    return batch;
  }

  void add_round(Index number) {
    ExtendAddPlan::Round& round = made_.rounds.emplace_back();
    Batches packs, adds;
    round.end_of_sent = place(true, false, number, 0, packs, round.sends);
    round.end_of_kept = place(true, true, number, round.end_of_sent, packs, round.sends);
    place(false, true, number, round.end_of_sent, adds, round.receives);
    round.end = place(false, false, number, round.end_of_kept, adds, round.receives);
    for (const auto& [of, runs] : packs) {
      const Batch& batch = round.packs.emplace_back(with_runs(source_of(of.first, of.second, number), runs));
      made_.cutout_size = std::max(made_.cutout_size, Offset{batch.rows.size()} * batch.columns.size());
    }
    for (const auto& [of, runs] : adds) round.adds.push_back(with_runs({}, runs));
    made_.mailbox_size = std::max(made_.mailbox_size, round.end);
    made_.sent += round.end_of_sent;
  }

  ExtendAddPlan& made_;
  const RankSymbolic& symbolic_;
  const std::function<const FrontLayout&(Index)>& layout_of_;
  const FrontLayout& parent_;
  int rank_;
  std::deque<std::vector<Lines>> lines_;
  std::vector<Transfer> sends_, receives_;  // by peer, then by child
};

}  // namespace

ExtendAddPlan::ExtendAddPlan(const RankSymbolic& symbolic, Index top,
                             const std::function<const FrontLayout&(Index)>& layout_of, int rank) {
  const Planner planner(*this, symbolic, top, layout_of, rank);
}

}  // namespace frond
