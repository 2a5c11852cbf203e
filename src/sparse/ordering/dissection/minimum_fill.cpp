// Approximate minimum fill on an explicit elimination graph, which is small enough to keep as a matrix of bits.
#include "sparse/ordering/dissection/minimum_fill.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <vector>

namespace frond {
namespace {

using Word = std::uint64_t;

// A hash table that numbers up to `most` vertices in the order in which they are met.
class LocalNumbering {
 public:
  explicit LocalNumbering(Offset most)
      : shift_(std::countl_zero(std::uint32_t(most + most / 2))), slots_(std::size_t{1} << (32 - shift_), Slot{}) {}

  Index count() const { return count_; }
  Index operator()(Index v) {
    std::size_t k = (std::uint32_t(v) * 0x9e3779b1U) >> shift_;
    while (slots_[k].vertex != v && slots_[k].vertex != none) k = (k + 1) & (slots_.size() - 1);
    if (slots_[k].vertex == none) slots_[k] = {v, count_++};
    return slots_[k].number;
  }

 private:
  struct Slot {
    Index vertex = none;
    Index number = none;
  };
  int shift_;
  std::vector<Slot> slots_;
  Index count_ = 0;
};

// Each vertex that is to be ordered has a row of bits, which marks the vertex itself and its neighbors. The first
// columns are those vertices, and the others are the halo.
class EliminationGraph {
 public:
  EliminationGraph(const GraphView& graph, std::span<const Index> vertices) : sizes_(vertices.size()) {
    Offset entries = 0;
    for (const Index v : vertices) entries += graph.degree(v) + 1;
    LocalNumbering number(std::min<Offset>(entries, graph.n));
    for (const Index v : vertices) number(v);
    Array<Index> columns(entries);
    Index* column = columns.data();
    for (const Index v : vertices)
      for (const Index u : graph.neighbors(v)) *column++ = number(u);

    words_ = ceil_div(number.count(), 64);
    bits_.resize(vertices.size() * words_, 0);
    column = columns.data();
    for (Index v = 0; v < Index(vertices.size()); ++v) {
      sizes_[v] = graph.degree(vertices[v]) + 1;
      for (Index k = 0; k < sizes_[v]; ++k, ++column) row(v)[*column >> 6] |= Word{1} << (*column & 63);
    }
  }

  Index size(Index v) const { return sizes_[v]; }

  // Calls visit(u) on each u in the row of v that is not in the halo.
  template <class Visit> void for_each_in(Index v, Visit visit) {
    const auto n = Index(sizes_.size());
    for (Index word = 0; word * 64 < n; ++word)
      for (Word bits = row(v)[word]; bits != 0; bits &= bits - 1)
        if (const Index u = word * 64 + std::countr_zero(bits); u < n) visit(u);
  }

  // Joins v to all neighbors of the pivot.
  void absorb(Index v, Index pivot) {
    Word* own = row(v);
    const Word* other = row(pivot);
    Index added = 0;
    for (Index word = 0, words = words_; word < words; ++word) {
      added += count_bits(other[word] & ~own[word]);
      own[word] |= other[word];
    }
    sizes_[v] += added;
  }

  // The row must hold u.
  void remove(Index v, Index u) {
    row(v)[u >> 6] ^= Word{1} << (u & 63);
    --sizes_[v];
  }

 private:
  Word* row(Index v) { return &bits_[std::size_t(v) * words_]; }

  // std::popcount would call a library function, unless the build may assume the instruction.
  static Index count_bits(Word x) {
    x -= (x >> 1) & 0x5555555555555555;
    x = (x & 0x3333333333333333) + ((x >> 2) & 0x3333333333333333);
    return Index((((x + (x >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101) >> 56);
  }

  Index words_ = 0;
  std::vector<Word> bits_;
  std::vector<Index> sizes_;
};

// Twice the fill from eliminating a vertex with so many neighbors, of which `joined` are known to form a clique.
float fill(Index neighbors, Index joined) {
  return float(neighbors) * float(neighbors - 1) - float(joined) * float(joined - 1);
}

Index lowest_scoring(const std::vector<float>& scores) {
  float lowest = scores[0];
  const float* score = scores.data();
#pragma omp simd reduction(min : lowest)
  for (std::size_t v = 0; v < scores.size(); ++v) lowest = score[v] < lowest ? score[v] : lowest;
  return Index(std::ranges::find(scores, lowest) - scores.begin());
}

}  // namespace

void order_by_minimum_fill(const GraphView& graph, std::span<const Index> vertices, Index* order) {
  if (vertices.empty()) return;
  EliminationGraph rows(graph, vertices);
  const auto n = Index(vertices.size());
  std::vector<float> scores(n);
  for (Index v = 0; v < n; ++v) scores[v] = fill(rows.size(v) - 1, 0);

  std::vector<Index> eliminated;
  std::vector<Index> remaining;
  eliminated.reserve(n);
  remaining.reserve(n);
  for (const Index* end = order + n; order < end;) {
    // Mass elimination: a neighbor whose row becomes equal to the pivot's is eliminated with the pivot.
    const Index pivot = lowest_scoring(scores);
    eliminated.assign(1, pivot);
    remaining.clear();
    rows.for_each_in(pivot, [&](Index v) {
      if (v == pivot) return;
      rows.absorb(v, pivot);
      if (rows.size(v) == rows.size(pivot))
        eliminated.push_back(v);
      else
        remaining.push_back(v);
    });
    for (const Index v : eliminated) {
      *order++ = vertices[v];
      scores[v] = std::numeric_limits<float>::max();
    }
    const Index clique = rows.size(pivot) - Index(eliminated.size());
    for (const Index v : remaining) {
      for (const Index u : eliminated) rows.remove(v, u);
      scores[v] = fill(rows.size(v) - 1, clique - 1);
    }
  }
}

}  // namespace frond
