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

OrderedPattern::Line OrderedPattern::row(Index p, Index first, Room& room) const {
  graph_.prefetch_ahead(tree_.row_order, p);
  if (is_symmetric())
    return scan(tree_.row_order[p], row_positions_, first == p && !has_diagonal(p) ? p + 1 : first, room);
  return without_padding(scan(tree_.row_order[p], one_order_ ? row_positions_ : column_positions_, first, room));
}

OrderedPattern::Line OrderedPattern::column(Index p, Index first, Room& room) const {
  graph_.prefetch_ahead(tree_.column_order, p);
  const Line line = is_symmetric() ? row(p, first, room) : scan(tree_.column_order[p], row_positions_, first, room);
  for (OrderedEntry& across : line) across.entry = pattern_.mirror()[across.entry];
  return is_symmetric() ? line : without_padding(line);
}

bool OrderedPattern::repeats(Index p) const {
  if (p == 0 || !is_symmetric()) return false;
  graph_.prefetch_ahead(tree_.row_order, p);
  const auto own = graph_.neighbors(tree_.row_order[p]);
  const auto other = graph_.neighbors(tree_.row_order[p - 1]);
  return own.size() == other.size() && own[0] == other[0] && std::equal(own.begin(), own.end(), other.begin());
}

OrderedPattern::Line OrderedPattern::scan(Index line, const Array<Index>& positions, Index first, Room& room) const {
  const Index begin = pattern_.starts[line];
  const Index end = pattern_.starts[line + 1];
  if (std::ssize(room) < end - begin) room.resize(end - begin);
  const Index* columns = pattern_.columns.data();
  OrderedEntry* next = room.data();
  for (Index k = begin; k < end; ++k) {
    const Index position = positions[columns[k]];
    *next = {position, k};
    next += position >= first;
  }
  return {room.data(), next};
}

OrderedPattern::Line OrderedPattern::without_padding(Line line) const {
  if (pattern_.padding == 0) return line;
  return {line.begin(),
          std::remove_if(line.begin(), line.end(), [&](OrderedEntry e) { return pattern_.is_padding(e.entry); })};
}

}  // namespace frond
