#pragma once

#include <atomic>
#include <frond/matrix.hpp>
#include <mutex>
#include <span>

#include "misc/array.hpp"
#include "misc/derived_cache.hpp"
#include "misc/types.hpp"

namespace frond {

// The pattern of A + A^T + I in compressed rows, each sorted, with the way from the caller's values to its entries.
// An entry that the caller did not give, directly or across the diagonal of a triangle, is padding and holds zero.
struct Pattern {
  Index n = 0;
  Array<Index> starts;    // n + 1
  Array<Index> columns;   // of each entry
  Array<Index> diagonal;  // the entry (i, i) of each row

  // Without duplicates, source_starts is empty and entry k is the caller's value sources[k], or padding if that is
  // `none`. With them, entry k sums the values sources[source_starts[k]] to sources[source_starts[k + 1] - 1].
  // An entry across the diagonal from a Hermitian triangle takes the conjugate.
  Array<Index> source_starts;
  Array<Index> sources;
  Index padding = 0;      // how many entries are
  bool symmetric = true;  // whether all of those lie on the diagonal
  Index given_entries = 0;
  Conventions conventions;
  DerivedCache derived;  // copies on devices

  // Most solves of a matrix that is given as a triangle never ask for them, so they are then found on first use.
  struct Mirrors {
    Array<Index> entries;
    int threads = 1;
    std::mutex lock;
    std::atomic<bool> are_known = false;
  };
  std::shared_ptr<Mirrors> mirrors = std::make_shared<Mirrors>();

  // The entry (j, i) of each entry (i, j).
  const Array<Index>& mirror() const {
    if (!mirrors->are_known.load(std::memory_order_acquire)) find_mirrors();
    return mirrors->entries;
  }
  Index entries() const { return starts[n]; }
  bool is_padding(Index k) const {
    return source_starts.empty() ? sources[k] == none : source_starts[k] == source_starts[k + 1];
  }
  // Returns the numbers of the caller's values that entry k sums.
  std::span<const Index> sources_of(Index k) const {
    if (source_starts.empty()) return {sources.data() + k, std::size_t(sources[k] != none)};
    return {sources.data() + source_starts[k], sources.data() + source_starts[k + 1]};
  }

  void find_mirrors() const;
};

// Checks a view whose arrays are in host memory. PatternRows and entries are limited to 2^31 - 1 each.
Pattern read_pattern(const PatternView& view, int threads);

// Whether reading the view would give this pattern, sources included.
bool matches(const Pattern& pattern, const PatternView& view, int threads);

}  // namespace frond
