#include "sparse/matrix/pattern_symmetry.hpp"

#include "misc/buckets.hpp"
#include "misc/prefix_sum.hpp"

namespace frond {
namespace {

constexpr Index row_grain = 2048;

// Returns `none` if there is no such entry.
Index search(const SortedRows& rows, Index row, Index column) {
  Index low = rows.starts[row];
  const Index end = rows.starts[row + 1];
  for (Index length = end - low; length > 1; length -= length / 2)
    low += rows.columns[low + length / 2] <= column ? length / 2 : 0;
  return low < end && rows.columns[low] == column ? low : none;
}

// A sweep over the transpose asks for a row's entries one after another. This remembers where it last was in each row,
// in a table that a few rows share, and searches only when that guess fails.
class EntryFinder {
 public:
  explicit EntryFinder(SortedRows rows) : rows_(rows), guesses_(table_size, 0) {}

  Index find(Index row, Index column) {
    Index& guess = guesses_[row & (table_size - 1)];
    const bool right = guess >= rows_.starts[row] && guess < rows_.starts[row + 1] && rows_.columns[guess] == column;
    const Index entry = right ? guess : search(rows_, row, column);
    guess = entry + 1;
    return entry;
  }

 private:
  static constexpr Index table_size = 1 << 15;
  SortedRows rows_;
  std::vector<Index> guesses_;
};

// Row i has size(i) entries.
template <class Size> void allocate_rows(Pattern& pattern, int threads, Size size) {
  pattern.starts.resize(std::size_t(pattern.n) + 1);
  parallel_for(threads, pattern.n, 4 * row_grain, [&](Index i) { pattern.starts[i] = size(i); });
  check_entry_limit(sizes_to_starts(pattern.starts, threads), "with both triangles and the diagonal, the matrix");
  pattern.columns.resize(pattern.entries());
  pattern.sources.resize(pattern.entries());
}

// Sets the mirrors, and the diagonal unless null, if the rows are symmetric and have all of it. Stops soon if they are
// not.
bool pair_entries(const Pattern& pattern, const SortedRows& rows, Index* diagonal) {
  Pattern::Mirrors& mirrors = *pattern.mirrors;
  mirrors.entries.resize(rows.starts[pattern.n]);
  std::atomic<bool> complete = true;
  std::atomic<Offset> found = 0;
  parallel_ranges(mirrors.threads, pattern.n, 4 * row_grain, [&](Index begin, Index end, int /*thread*/) {
    if (!complete.load(std::memory_order_relaxed)) return;
    EntryFinder finder(rows);
    Index* mirror = mirrors.entries.data();
    Offset count = 0;
    for (Index i = begin; i < end; ++i) {
      const Index stop = rows.starts[i + 1];
      Index k = rows.starts[i];
      for (; k < stop && rows.columns[k] < i; ++k) {
        const Index across = mirror[k] = finder.find(rows.columns[k], i);
        if (across == none) break;
        mirror[across] = k;
      }
      if (k == stop || rows.columns[k] != i) return complete.store(false);
      mirror[k] = k;
      if (diagonal) diagonal[i] = k;
      count += 2 * (k - rows.starts[i]) + 1;
    }
    found += count;
  });
  if (complete && found == rows.starts[pattern.n]) return mirrors.are_known = true;
  mirrors.entries = Array<Index>();
  return false;
}

SortedRows rows_of(const Pattern& pattern) { return {{pattern.starts.data(), 0}, {pattern.columns.data(), 0}}; }

// A triangle's row holds its own entries on one side of the diagonal, and the reflected ones on the other.
void reflect_triangle(Pattern& pattern, const SortedRows& given, bool lower, int threads) {
  const auto off_diagonal = [given, lower](Index i) {
    const Index begin = given.starts[i];
    const Index end = given.starts[i + 1];
    const bool has_diagonal = begin < end && given.columns[lower ? end - 1 : begin] == i;
    return lower ? std::pair(begin, end - has_diagonal) : std::pair(begin + has_diagonal, end);
  };
  Buckets across(threads, pattern.n, [given, lower, off_diagonal](Index i, auto emit) {
    const auto [begin, end] = off_diagonal(i);
    for (Index k = begin; k < end; ++k) emit(given.columns[k], i, k, k - (lower ? end : begin - 1));
  });
  Array<Index>& diagonal = pattern.diagonal;
  across.count(pattern.n, diagonal.data());
  allocate_rows(pattern, threads, [&](Index i) {
    const auto [begin, end] = off_diagonal(i);
    const Index size = end - begin + 1 + diagonal[i];
    if (lower) diagonal[i] = end - begin;
    return size;
  });

  Index* columns = pattern.columns.data();
  Index* sources = pattern.sources.data();
  std::atomic<Index> padding = 0;
  parallel_ranges(threads, pattern.n, row_grain, [&](Index first, Index last, int /*thread*/) {
    Index missing = 0;
    for (Index i = first; i < last; ++i) {
      const auto [begin, end] = off_diagonal(i);
      const Index k = diagonal[i] += pattern.starts[i];
      const bool is_given = end - begin < given.starts[i + 1] - given.starts[i];
      columns[k] = i;
      sources[k] = !is_given ? none : lower ? end : begin - 1;
      missing += !is_given;
    }
    padding += missing;
  });
  pattern.padding = padding;
  const Index* first_reflected = lower ? diagonal.data() : pattern.starts.data();
  across.place([=, diagonal = diagonal.data()](Index j, Index rank, Index i, Index source, Index from_diagonal) {
    const Index own = diagonal[i] + from_diagonal;
    const Index reflected = first_reflected[j] + Index(lower) + rank;
    columns[own] = j;
    columns[reflected] = i;
    sources[own] = sources[reflected] = source;
  });
}

bool copy_if_symmetric(Pattern& pattern, const SortedRows& given, int threads) {
  if (!pair_entries(pattern, given, pattern.diagonal.data())) return false;
  allocate_rows(pattern, threads, [&](Index i) { return given.starts[i + 1] - given.starts[i]; });
  parallel_for(threads, pattern.entries(), 1 << 16, [&](Index k) {
    pattern.columns[k] = given.columns[k];
    pattern.sources[k] = k;
  });
  return true;
}

// Fills row i by merging the given row and the diagonal with the entries from across it, which wait at the row's end.
void merge_row(Pattern& pattern, const SortedRows& given, Index i, Index waiting) {
  const Index end = pattern.starts[i + 1];
  Index across = end - waiting;
  Index own = given.starts[i];
  const Index own_end = given.starts[i + 1];
  Index diagonal = i;  // n once it is placed
  for (Index k = pattern.starts[i]; k < end; ++k) {
    const Index own_column = own < own_end ? given.columns[own] : pattern.n;
    const Index across_column = across < end ? pattern.columns[across] : pattern.n;
    const Index column = std::min({own_column, across_column, diagonal});
    pattern.sources[k] = column == own_column ? own++ : none;
    across += column == across_column;
    pattern.columns[k] = column;
    if (column == i) diagonal = pattern.n;
  }
}

void add_padding(Pattern& pattern, const SortedRows& given, int threads) {
  const Index n = pattern.n;
  Buckets across(threads, n, [given, finder = EntryFinder(given)](Index i, auto emit) mutable {
    for (Index k = given.starts[i], end = given.starts[i + 1]; k < end; ++k)
      if (const Index j = given.columns[k]; j != i && finder.find(j, i) == none) emit(j, i);
  });
  Array<Index>& waiting = pattern.diagonal;
  across.count(n, waiting.data());
  pattern.symmetric = across.empty();
  allocate_rows(pattern, threads, [&](Index i) {
    return given.starts[i + 1] - given.starts[i] + waiting[i] + (search(given, i, i) == none);
  });
  pattern.padding = pattern.entries() - given.starts[n];
  across.place([&](Index row, Index rank, Index column) {
    pattern.columns[pattern.starts[row + 1] - waiting[row] + rank] = column;
  });
  parallel_for(threads, n, row_grain, [&](Index i) { merge_row(pattern, given, i, waiting[i]); });
  pair_entries(pattern, rows_of(pattern), pattern.diagonal.data());
}

}  // namespace

void Pattern::find_mirrors() const {
  const std::lock_guard hold(mirrors->lock);
  if (!mirrors->are_known) pair_entries(*this, rows_of(*this), nullptr);
}

void symmetrize(Pattern& pattern, const SortedRows& given, bool transposed, int threads) {
  const Storage storage = pattern.conventions.storage;
  pattern.diagonal.resize(pattern.n), pattern.mirrors->threads = threads;
  if (storage != Storage::full || pattern.n == 0)
    return reflect_triangle(pattern, given, stores(storage, 1, 0) != transposed, threads);
  if (!copy_if_symmetric(pattern, given, threads)) add_padding(pattern, given, threads);
}

}  // namespace frond
