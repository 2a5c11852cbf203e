#include "numeric/problems.hpp"

#include <numeric>

#include "symbolic/graphs.hpp"

namespace frond::test {
namespace {

AssemblyTree tree_of(const Shape& shape) {
  AssemblyTree tree;
  tree.first_pivot.push_back(0);
  for (const FrontShape& front : shape.fronts) {
    tree.first_pivot.push_back(tree.first_pivot.back() + front.pivots);
    tree.parent.push_back(front.parent);
  }
  tree.row_order.resize(tree.first_pivot.back() + shape.unfactored);
  std::iota(tree.row_order.begin(), tree.row_order.end(), 0);
  tree.column_order = tree.row_order;
  return tree;
}

Pattern pattern_on(const AssemblyTree& tree, int links, std::mt19937& random) {
  Edges edges{Index(tree.row_order.size())};
  const auto join = [&](Index p, Index q) {
    edges.add(p, q);
    edges.add(q, p);
  };
  for (Index front = 0; front < tree.fronts(); ++front) {
    const Index begin = tree.first_pivot[front], end = tree.first_pivot[front + 1];
    std::vector<Index> above;
    for (Index up = tree.parent[front]; up != none; up = tree.parent[up])
      for (Index p = tree.first_pivot[up]; p < tree.first_pivot[up + 1]; ++p) above.push_back(p);
    for (Index p = tree.first_pivot.back(); p < edges.n; ++p) above.push_back(p);

    for (Index p = begin; p < end; ++p) {
      edges.add(p, p);
      if (p > begin) join(p, p - 1);
      for (int link = 0; link < links; ++link) {
        join(p, begin + Index(random() % (end - begin)));
        if (!above.empty()) join(p, above[random() % above.size()]);
      }
    }
  }
  return edges.pattern();
}

}  // namespace

Number Variant::draw(std::mt19937& random) const {
  const double re = double(random() % 2048) / 1024 - 0x7ffp-11, im = double(random() % 2048) / 1024 - 0x7ffp-11;
  return {re, complex ? im : 0};
}

Shape random_shape(Index fronts, Index most_pivots, unsigned seed) {
  std::mt19937 random(seed);
  Shape shape;
  std::vector<Index> roots;
  for (Index front = 0; front < fronts; ++front) {
    const Index pivots = random() % 8 == 0 ? 0 : 1 + Index(random() % (1 + random() % most_pivots));
    shape.fronts.push_back({pivots, none});
    for (auto children = random() % 2 * (1 + random() % 4); children > 0 && !roots.empty(); --children) {
      shape.fronts[roots.back()].parent = front;
      roots.pop_back();
    }
    roots.push_back(front);
  }
  return shape;
}

Problem::Problem(const Shape& shape, Variant variant, Diagonal kind, unsigned seed)
    : variant(variant), tree(tree_of(shape)) {
  std::mt19937 random(seed);
  pattern = pattern_on(tree, shape.links, random);
  values.resize(pattern.entries());
  const bool hermitian = is_hermitian(variant.method);
  const auto set = [&](Index k, Number value, Number unsymmetric) {
    values[k] = value;
    values[pattern.transpose_map()[k]] = variant.method == Method::lu ? unsymmetric
                                         : hermitian                  ? std::conj(value)
                                                                      : value;
  };
  for (Index i = 0; i < pattern.n; ++i)
    for (Index k = pattern.starts[i]; k < pattern.diagonal[i]; ++k) {
      const Number value = variant.draw(random);
      set(k, value, variant.draw(random));
    }

  // Each entry is under 1.5 in magnitude.
  const auto dominant = [&](Index i) { return 1.5 * (pattern.starts[i + 1] - pattern.starts[i]); };
  for (Index front = 0; front < tree.fronts(); ++front)
    for (Index i = tree.first_pivot[front]; i < tree.first_pivot[front + 1]; ++i) {
      const Number drawn = variant.draw(random), noise = hermitian ? drawn.real() : drawn;
      const bool second = (i - tree.first_pivot[front]) % 2 == 1;
      if (kind == Diagonal::weak) {
        diagonal(i) = random() % 4 == 0 ? noise : 0;
      } else if (kind == Diagonal::paired && (second || i + 1 < tree.first_pivot[front + 1])) {
        diagonal(i) = 0.125 + noise / 16.0;
        const double size = second ? std::max(dominant(i), dominant(i - 1)) : 0;
        if (second) set(pattern.diagonal[i] - 1, size + drawn, drawn - size);
      } else {
        diagonal(i) = kind == Diagonal::dominant ? dominant(i) : (random() % 2 ? 1 : -1) * dominant(i) + noise;
      }
    }
}

void Problem::clear_row_and_column(Index i) {
  for (Index k = pattern.starts[i]; k < pattern.starts[i + 1]; ++k) {
    values[k] = 0;
    values[pattern.transpose_map()[k]] = 0;
  }
}

}  // namespace frond::test
