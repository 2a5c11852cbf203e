// Lists of indices in compressed form, and permutations.
#pragma once

#include <span>

#include "misc/array.hpp"
#include "misc/types.hpp"

namespace frond {

// List k is items[starts[k]] to items[starts[k + 1] - 1].
struct Lists {
  Array<Index> starts;
  Array<Index> items;

  Index count() const { return Index(starts.size()) - 1; }
  Index size(Index list) const { return starts[list + 1] - starts[list]; }
  std::span<const Index> operator[](Index list) const { return {items.data() + starts[list], std::size_t(size(list))}; }
};

// List k holds, ascending, every i with keys[i] = k. Keys that are `none` are left out.
Lists group_by(std::span<const Index> keys, Index lists, int threads);

Array<Index> identity_permutation(Index n, int threads);
Array<Index> inverse_permutation(std::span<const Index> permutation, int threads);

}  // namespace frond
