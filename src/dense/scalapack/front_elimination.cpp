#include "dense/scalapack/front_elimination.hpp"

#include <numeric>

#include "dense/largest.hpp"
#include "dense/scalapack/panel.hpp"
#include "misc/executor.hpp"

namespace frond {
namespace {

struct Sizes {
  double multiplier = 0;  // in L
  double entry = 0;       // in D M^T
};

template <class T> Sizes measure(const SharedFront<T>& front) {
  std::array<double, 2> sizes{};
  for (Index k = front.across.next(0); k < front.shape.pivot_blocks(); k += front.across.count())
    for (Index j = front.shape.start(k); j < front.shape.start(k + 1); ++j) {
      const Index row = front.down.local(j + 1), column = front.across.local(j);
      const auto largest = [&](int side) {
        return largest_of(front.panel(side).from(row, column).data, front.down.size() - row);
      };
      const Step<T>& step = front.steps[j];
      const std::array pivot{step.diagonal, front.steps[j - (step.state == PivotState::pair_second)].subdiagonal};
      const double in_l = largest(0), in_m = front.sides() == 1 ? in_l : largest(1);
      sizes[0] = std::max(sizes[0], in_l);
      sizes[1] = std::max(sizes[1], in_m < HUGE_VAL ? std::max(in_m, 1.0) * largest_of(pivot.data(), 2) : in_m);
    }
  front.grid->all().maximum(sizes.data(), 2);
  return {sizes[0], sizes[1]};
}

}  // namespace

template <class T> Offset FrontElimination<T>::host_workspace(const SharedFront<T>& front) {
  return TrailingUpdate<T>::messages(front) + Offset{front.shape.rows} * front.shape.block;
}

template <class T> void FrontElimination<T>::reserve(const SharedFront<T>& front) {
  const FrontShape& shape = front.shape;
  trailing_.reserve(front);
  frond::reserve(workspace_, Offset{shape.rows} * shape.block);
  frond::reserve(triangles_, 2 * Offset{shape.block} * shape.block);
  frond::reserve(interchanges_, shape.pivots + shape.block);
  for (Array<Index>& order : record_.orders) frond::reserve(order, shape.pivots);
  frond::reserve(record_.states, shape.pivots);
  for (Array<T>* values : {&record_.diagonal, &record_.subdiagonal, &record_.lines})
    frond::reserve(*values, 2 * Offset{shape.rows});
}

template <class T> void FrontElimination<T>::reserve_for(const SharedFront<T>& front, const PivotRules& rules) {
  if (rules.whole_front && front.method != Method::cholesky)
    frond::reserve(assembled_, front.sides() * front.panel_size());
}

template <class T> FrontOutcome FrontElimination<T>::factor(const SharedFront<T>& front, const PivotRules& rules) {
  if (front.shape.pivots == 0) return {};
  if (front.method == Method::cholesky) {
    const Index failed = by_blocks(front, rules);
    if (failed == none) trailing_.update_rest(front);
    return {.not_positive = failed};
  }

  const Offset size = front.sides() * front.panel_size();
  if (rules.whole_front) front.fetch({0, front.shape.pivots}), std::copy_n(front.panels, size, assembled_.data());
  bool finished = true;
  if (rules.whole_front && front.method == Method::lu)
    finished = lu_panel(front, rules.tiny, interchanges_.data()) == none;
  else
    by_blocks(front, rules);
  Sizes sizes = measure(front);
  const auto dropped = [](const Step<T>& step) { return is_dropped(step.state); };
  if (rules.whole_front && (!finished || sizes.multiplier * rules.threshold > 1 ||
                            std::any_of(front.steps, front.steps + front.shape.pivots, dropped))) {
    std::copy_n(assembled_.data(), size, front.panels);
    if (!on_head(front, rules)) return {.out_of_memory = true};
    sizes = measure(front);
  }
  trailing_.update_rest(front);
  return {.growth = std::max(sizes.multiplier, sizes.entry)};
}

// Returns the step at which Cholesky failed, or `none`.
template <class T> Index FrontElimination<T>::by_blocks(const SharedFront<T>& front, const PivotRules& rules) {
  const bool cholesky = front.method == Method::cholesky;
  for (Index k = 0; k < front.shape.pivot_blocks(); ++k) {
    const Index begin = front.shape.start(k), end = front.shape.start(k + 1), order = end - begin;
    const std::array<Columns<T>, 2> triangles{{{triangles_.data(), order}, {triangles_.data() + order * order, order}}};
    front.fetch({begin, end});
    if (const Index failed = cholesky ? cholesky_block(front, k, rules.tiny) : none; failed != none) return failed;
    if (front.has_diagonal(k)) {
      const auto block = [&](int side) {
        return front.panel(side).from(front.down.local(begin), front.across.local(begin));
      };
      for (int side = 0; side < 2; ++side) copy_columns(order, order, block(side % front.sides()), triangles[side]);
      if (!cholesky) eliminate(front, rules, triangles.data(), order, begin, end);
      for (int side = 0; side < front.sides(); ++side) copy_columns(order, order, triangles[side], block(side));
    }
    if (!cholesky) share_steps(front, k);
    if (front.across.owns(k))
      front.grid->column().broadcast(triangles_.data(), front.sides() * order * order, front.down.owner(k));
    finish_block(front, k, triangles.data());
    trailing_.update_panel(front, begin, end);
  }
  return none;
}

// Brings the rows left of a factored diagonal block and the columns under it into its order, and eliminates the latter.
template <class T>
void FrontElimination<T>::finish_block(const SharedFront<T>& front, Index block, const Columns<T>* triangles) {
  const Index begin = front.shape.start(block), end = front.shape.start(block + 1), order = end - begin;
  const Index first_row = front.down.local(begin), first_column = front.across.local(begin);
  const Step<T>* steps = front.steps + begin;
  const auto is_reordered = [&](int side) {
    return !std::is_sorted(steps, steps + order,
                           [=](const Step<T>& a, const Step<T>& b) { return a.order[side] < b.order[side]; });
  };
  for (int side = 0; side < front.sides(); ++side) {
    const Columns<T> panel = front.panel(side);
    if (front.down.owns(block) && is_reordered(side))
      for (Index j = 0; j < first_column; ++j) {
        std::copy_n(&panel(first_row, j), order, workspace_.data());
        for (Index i = 0; i < order; ++i) panel(first_row + i, j) = workspace_[steps[i].order[side] - begin];
      }

    const Index row = front.down.local(end), rows = front.down.size() - row;
    if (!front.across.owns(block) || rows == 0) continue;
    const int other = front.other(side);
    const Columns<T> below = panel.from(row, first_column), kept{workspace_.data(), rows};
    if (is_reordered(other)) {
      copy_columns(rows, order, below, kept);
      for (Index j = 0; j < order; ++j) std::copy_n(&kept(0, steps[j].order[other] - begin), rows, &below(0, j));
    }
    // L21 = A21 M11^-T D^-1
    blas::divide(front.threads, rows, order, below, triangles[other], front.conjugates() ? "C" : "T");
    front.divide(begin, end, rows, below, below);
  }
}

// Each block of columns travels as the sum of the ranks' parts. Returns false if the head has no room.
template <class T> bool FrontElimination<T>::on_head(const SharedFront<T>& front, const PivotRules& rules) {
  const FrontShape& shape = front.shape;
  const Communicator& all = front.grid->all();
  const Offset size = Offset{shape.rows} * shape.pivots;
  Array<T> whole;
  bool has_room = true;
  try {
    if (all.is_first()) whole.assign(2 * size, T(0));
  } catch (const std::bad_alloc&) {
    has_room = false;
  }
  all.broadcast(&has_room, 1, 0);
  if (!has_room) return false;

  const auto move = [&](bool to_head) {
    for (int side = 0; side < front.sides(); ++side)
      for (Index k = 0; k < shape.pivot_blocks(); ++k) {
        const Index begin = shape.start(k), width = shape.start(k + 1) - begin;
        const Offset count = Offset{shape.rows} * width;
        const Columns<T> columns{
            all.is_first() ? whole.data() + side * size + Offset{begin} * shape.rows : workspace_.data(), shape.rows};
        to_head ? void(std::fill_n(columns.data, count, T(0))) : all.broadcast(columns.data, count, 0);
        for (Index i = front.down.next(k); i < shape.blocks() && front.across.owns(k); i += front.down.count()) {
          const Columns<T> own = front.panel(side).from(front.down.local_start(i), front.across.local(begin));
          const Columns<T> part = columns.from(shape.start(i), 0);
          copy_columns(shape.start(i + 1) - shape.start(i), width, to_head ? own : part, to_head ? part : own);
        }
        if (to_head) all.sum(columns.data, count, 0);
      }
  };
  move(true);
  if (all.is_first()) {
    const std::array<Columns<T>, 2> sides{{{whole.data(), shape.rows}, {whole.data() + size, shape.rows}}};
    eliminate(front, rules, sides.data(), shape.rows, 0, shape.pivots);
  }
  all.broadcast(front.steps, shape.pivots, 0);
  move(false);
  return true;
}

// Makes the steps from `begin` to `end` on a copy of their columns, from the diagonal down.
template <class T>
void FrontElimination<T>::eliminate(const SharedFront<T>& front, const PivotRules& rules, const Columns<T>* sides,
                                    Index rows, Index begin, Index end) {
  constexpr Index steps_between_updates = 16, update_width = 64;
  const Index pivots = end - begin;
  Record& record = record_;
  for (Array<Index>& order : record.orders) std::iota(order.begin(), order.begin() + pivots, begin);
  ThresholdElimination<SerialTeam, T> elimination(
      {}, front.method,
      {sides[0].data, sides[1].data, rows, rows, pivots, record.orders[0].data(), record.orders[1].data(),
       record.states.data(), record.diagonal.data(), record.subdiagonal.data(), record.lines.data()},
      rules);
  for (Index first = 0, reached = 0; first < pivots; first = reached) {
    reached = elimination.run(first, std::min(first + steps_between_updates, pivots));
    for (Index j = reached; j < pivots; j += update_width)
      for (int side = 0; side < front.sides(); ++side)
        blas::subtract_product(front.threads, rows - j, std::min(update_width, pivots - j), reached - first,
                               sides[side].from(j, first), sides[1 - side].from(j, first), true,
                               sides[side].from(j, j));
  }
  for (Index j = 0; j < pivots; ++j)
    front.steps[begin + j] = {
        {record.orders[0][j], record.orders[1][j]}, record.states[j], record.diagonal[j], record.subdiagonal[j]};
  // M = U^T D^-1
  if (front.sides() == 2) front.divide(begin, end, rows, sides[1], sides[1]);
}

#define INSTANTIATE(T) template class FrontElimination<T>;
FROND_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace frond
