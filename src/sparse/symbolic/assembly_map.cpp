#include "sparse/symbolic/assembly_map.hpp"

#include <vector>

#include "misc/prefix_sum.hpp"
#include "sparse/symbolic/ordered_pattern.hpp"

namespace frond {
namespace {

// The local rows of one front. A small table, which stays in cache, answers all but the positions that collide in it.
class LocalRows {
 public:
  LocalRows(const SymbolicFactorization& symbolic, Index position) : symbolic_(symbolic), table_(table_size) {
    const Array<Index>& first_pivot = symbolic.tree.first_pivot;
    enter(Index(std::ranges::upper_bound(first_pivot, position) - first_pivot.begin()) - 1);
  }

  // Moves on to the front that holds a later position.
  void advance_to(Index position) {
    while (position >= end_) enter(front_ + 1);
  }

  Index operator[](Index position) const {
    const Slot slot = table_[position & (table_size - 1)];
    if (slot.position == position) return slot.local;
    if (position < end_) return position - first_;
    return end_ - first_ + Index(std::ranges::lower_bound(updates_, position) - updates_.begin());
  }

 private:
  struct Slot {
    Index position;
    Index local;
  };

  void enter(Index front) {
    front_ = front;
    first_ = symbolic_.tree.first_pivot[front];
    end_ = symbolic_.tree.first_pivot[front + 1];
    updates_ = std::span(symbolic_.update_rows).subspan(symbolic_.update_starts[front], symbolic_.updates(front));
    Index local = 0;
    for (Index position = first_; position < end_; ++position)
      table_[position & (table_size - 1)] = {position, local++};
    for (const Index position : updates_) table_[position & (table_size - 1)] = {position, local++};
  }

  static constexpr Index table_size = 1 << 13;
  const SymbolicFactorization& symbolic_;
  Array<Slot> table_;
  Index front_ = 0;
  Index first_ = 0;
  Index end_ = 0;
  std::span<const Index> updates_;
};

}  // namespace

AssemblyMap make_assembly_map(const Pattern& pattern, const SymbolicFactorization& symbolic, bool symmetric,
                              int threads) {
  constexpr Index grain = 2048;
  const std::size_t n = symbolic.n();
  const Index factored = symbolic.tree.first_pivot.back();
  const OrderedPattern matrix(pattern, symbolic.tree, threads);
  const auto line = [&](int kind, Index p, OrderedPattern::Room& room) {
    return symmetric || kind == 1 ? matrix.row(p, p + kind, room) : matrix.column(p, p, room);
  };
  const int kinds = symmetric ? 1 : 2;

  AssemblyMap assembly_map;
  assembly_map.starts.resize(kinds * n + 1);
  parallel_ranges(threads, symbolic.n(), grain, [&](Index begin, Index end, int /*thread*/) {
    OrderedPattern::Room room;
    Index beyond = 0;  // the entries past the diagonal, in a symmetric pattern
    for (Index p = begin; p < end; ++p) {
      if (matrix.is_symmetric())
        beyond = p > begin && matrix.repeats(p) ? beyond - 1 : Index(matrix.row(p, p + 1, room).size());
      const auto size = [&](int kind) {
        if (!matrix.is_symmetric()) return Index(line(kind, p, room).size());
        return beyond + Index(kind == 0 && matrix.has_diagonal(p));
      };
      for (int kind = 0; kind < kinds; ++kind) assembly_map.starts[kind * n + p] = p < factored ? size(kind) : 0;
    }
  });
  assembly_map.local.resize(sizes_to_starts(assembly_map.starts, threads));
  assembly_map.sources.resize(assembly_map.local.size());

  parallel_ranges(threads, factored, grain, [&](Index begin, Index end, int /*thread*/) {
    LocalRows local(symbolic, begin);
    OrderedPattern::Room room;
    for (Index p = begin; p < end; ++p) {
      local.advance_to(p);
      for (int kind = 0; kind < kinds; ++kind) {
        Index* locals = assembly_map.local.data() + assembly_map.starts[kind * n + p];
        Index* sources = assembly_map.sources.data() + assembly_map.starts[kind * n + p];
        for (const auto [position, entry] : line(kind, p, room)) {
          *locals++ = local[position];
          *sources++ = entry;
        }
      }
    }
  });
  return assembly_map;
}

}  // namespace frond
