// Builds lists and permutations in parallel.
#include "misc/lists.hpp"

#include "misc/buckets.hpp"
#include "misc/prefix_sum.hpp"

namespace frond {

Lists group_by(std::span<const Index> keys, Index lists, int threads) {
  Buckets buckets(threads, Index(keys.size()), [keys](Index i, auto emit) {
    if (keys[i] != none) emit(keys[i], i);
  });
  Lists groups;
  groups.starts.resize(std::size_t(lists) + 1);
  buckets.count(lists, groups.starts.data());
  groups.items.resize(sizes_to_starts(groups.starts, threads));
  buckets.place([&](Index list, Index rank, Index i) { groups.items[groups.starts[list] + rank] = i; });
  return groups;
}

Array<Index> identity_permutation(Index n, int threads) {
  Array<Index> identity(n);
  parallel_for(threads, n, 1 << 15, [&](Index i) { identity[i] = i; });
  return identity;
}

Array<Index> inverse_permutation(std::span<const Index> permutation, int threads) {
  Array<Index> inverse(permutation.size());
  parallel_for(threads, Index(permutation.size()), 1 << 15, [&](Index i) { inverse[permutation[i]] = i; });
  return inverse;
}

}  // namespace frond
