#include "sparse/query/pivot_facts.hpp"

#include <algorithm>

namespace frond {
namespace {

// Visits the determinant of each pivot, of order 1 or 2.
template <class T, class Visit> void for_determinants(const Pivots<T>& pivots, bool hermitian, Visit visit) {
  using W = Wide<T>;
  for (std::size_t step = 0; step < pivots.states.size(); ++step) {
    const W a(pivots.diagonal[step]);
    if (pivots.states[step] == PivotState::single) visit(a);
    if (pivots.states[step] != PivotState::pair_first) continue;
    const W b(pivots.subdiagonal[step]), c(pivots.diagonal[step + 1]);
    visit(a * c - b * conjugate_if(hermitian, b));
  }
}

// Whether step -> order[positions[step]] is an odd permutation.
bool is_odd(const std::vector<Index>& positions, const Array<Index>& order) {
  std::vector<bool> seen(order.size(), false);
  bool odd = false;
  for (std::size_t first = 0; first < order.size(); ++first)
    for (Index step = Index(first); !seen[step]; step = order[positions[step]]) {
      seen[step] = true;
      odd ^= step != Index(first);
    }
  return odd;
}

}  // namespace

template <class T> Index count_pivots_under(const Pivots<T>& pivots, double size) {
  Index count = 0;
  for (std::size_t s = 0; s < pivots.states.size(); ++s)
    count +=
        pivot_size(pivots.states[s], pivots.diagonal[s], &pivots.subdiagonal[s], pivots.diagonal.data() + s + 1) < size;
  return count;
}

template <class T>
Determinant<T> determinant_of(const Pivots<T>& pivots, Method method, const AssemblyTree& tree,
                              const EntrySizes& scales) {
  if (std::ranges::any_of(pivots.states, is_dropped)) return {};
  Wide<T> mantissa(is_odd(pivots.rows, tree.row_order) == is_odd(pivots.columns, tree.column_order) ? 0.5 : -0.5);
  Offset exponent = 1;
  for_determinants(pivots, is_hermitian(method), [&](Wide<T> of_pivot) {
    int shift = 0;
    mantissa *= of_pivot;
    std::frexp(magnitude(T(mantissa)), &shift);
    mantissa = mantissa * std::ldexp(1, -shift);
    exponent += shift;
  });
  for (const Array<double>* side : {&scales.row_scales, &scales.column_scales})
    for (const double scale : *side) exponent -= std::ilogb(scale);
  return {T(mantissa), exponent};
}

#define INSTANTIATE(T)                                         \
  template Index count_pivots_under(const Pivots<T>&, double); \
  template Determinant<T> determinant_of(const Pivots<T>&, Method, const AssemblyTree&, const EntrySizes&);
FROND_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace frond
