// Reads rows and columns of the permuted matrix from the unpermuted pattern.
#include "sparse/symbolic/ordered_pattern.hpp"

#include <algorithm>

namespace frond {

OrderedPattern::OrderedPattern(const Pattern& pattern, const AssemblyTree& tree, int threads)
    : pattern_(pattern),
      graph_{pattern.n, pattern.starts.data(), pattern.columns.data()},
      tree_(tree),
      one_order_(tree.column_order == tree.row_order),
      row_positions_(inverse_permutation(tree.row_order, threads)) {
  if (!one_order_) column_positions_ = inverse_permutation(tree.column_order, threads);
}

OrderedPattern::EntryList OrderedPattern::row(Index p, Index first, Buffer& buffer) const {
  graph_.prefetch_ahead(tree_.row_order, p);
  if (is_symmetric()) {
    // Only the diagonal can be padding here.
    const bool skips_diagonal = first == p && !has_diagonal(p);
    return scan(tree_.row_order[p], row_positions_, skips_diagonal ? p + 1 : first, buffer);
  }
  return without_padding(scan(tree_.row_order[p], one_order_ ? row_positions_ : column_positions_, first, buffer));
}

OrderedPattern::EntryList OrderedPattern::column(Index p, Index first, Buffer& buffer) const {
  graph_.prefetch_ahead(tree_.column_order, p);
  // With its padding the pattern is symmetric, so a column is a row taken through the transpose map.
  const EntryList list =
      is_symmetric() ? row(p, first, buffer) : scan(tree_.column_order[p], row_positions_, first, buffer);
  for (OrderedEntry& across : list) across.entry = pattern_.transpose_map()[across.entry];
  return is_symmetric() ? list : without_padding(list);
}

bool OrderedPattern::repeats_previous(Index p) const {
  if (p == 0 || !is_symmetric()) return false;
  graph_.prefetch_ahead(tree_.row_order, p);
  const auto own = graph_.neighbors(tree_.row_order[p]);
  const auto other = graph_.neighbors(tree_.row_order[p - 1]);
  return own.size() == other.size() && own[0] == other[0] && std::equal(own.begin(), own.end(), other.begin());
}

OrderedPattern::EntryList OrderedPattern::scan(Index pattern_row, const Array<Index>& positions, Index first,
                                               Buffer& buffer) const {
  const Index begin = pattern_.starts[pattern_row];
  const Index end = pattern_.starts[pattern_row + 1];
  if (std::ssize(buffer) < end - begin) buffer.resize(end - begin);
  const Index* columns = pattern_.columns.data();
  OrderedEntry* next = buffer.data();
  for (Index k = begin; k < end; ++k) {
    const Index position = positions[columns[k]];
    *next = {position, k};
    next += position >= first;
  }
  return {buffer.data(), next};
}

OrderedPattern::EntryList OrderedPattern::without_padding(EntryList list) const {
  if (pattern_.padding == 0) return list;
  return {list.begin(),
          std::remove_if(list.begin(), list.end(), [&](OrderedEntry e) { return pattern_.is_padding(e.entry); })};
}

}  // namespace frond
