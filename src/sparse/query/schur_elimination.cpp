#include "sparse/query/schur_elimination.hpp"

#include <random>

#include "misc/error.hpp"
#include "misc/parallel.hpp"
#include "sparse/matrix/value_passes.hpp"

namespace frond {
namespace {

// Returns the tree with block 2 moved behind all fronts, and without the leaves that this empties.
AssemblyTree with_border_last(const AssemblyTree& tree, std::span<const Index> unknowns, const Array<Index>& place) {
  AssemblyTree moved{.first_pivot = {0}};
  Array<Index> number(tree.fronts(), none);
  std::vector<bool> has_children(tree.fronts(), false);
  for (Index f = 0; f < tree.fronts(); ++f) {
    for (Index p = tree.first_pivot[f]; p < tree.first_pivot[f + 1]; ++p) {
      if (place[tree.row_order[p]] == none) moved.row_order.push_back(tree.row_order[p]);
      if (place[tree.column_order[p]] == none) moved.column_order.push_back(tree.column_order[p]);
    }
    if (!has_children[f] && std::ssize(moved.row_order) == moved.first_pivot.back()) continue;
    if (tree.parent[f] != none) has_children[tree.parent[f]] = true;
    number[f] = moved.fronts();
    moved.parent.push_back(tree.parent[f]);
    moved.first_pivot.push_back(Index(moved.row_order.size()));
  }
  for (Index& parent : moved.parent) parent = parent == none ? none : number[parent];
  for (Array<Index>* order : {&moved.row_order, &moved.column_order})
    order->insert(order->end(), unknowns.begin(), unknowns.end());
  return moved;
}

// The border may lack the symmetry of A11.
Method method_for_whole(Method of_interior, const ValueFaults& faults) {
  return (is_hermitian(of_interior) ? faults.not_hermitian : faults.not_symmetric) == none ? of_interior : Method::lu;
}

template <class T> class SchurElimination {
 public:
  SchurElimination(const BorderedMatrix<T>& a, CheckedFactorization<T>& interior)
      : border_(a.border()),
        values_(a.values()),
        pattern_(border_.pattern),
        settings_(interior.context.settings),
        rules_(interior.factors.rules()),
        method_(method_for_whole(interior.factors.method(), a.faults())),
        scales_(interior.system->values().sizes()),
        symbolic_(symbolic_factorization(
            pattern_, with_border_last(interior.factors.tree(), border_.unknowns, border_.place), settings_.threads)),
        assembly_map_(make_assembly_map(pattern_, symbolic_, method_ != Method::lu, settings_.threads)),
        first_(symbolic_.tree.first_pivot.back()) {
    scale_border();
  }

  bool run(Backend<T>& backend, DenseView<T> s) {
    const FactorSpec spec{.symbolic = symbolic_,
                          .assembly_map = assembly_map_,
                          .method = method_,
                          .low_precision = false,
                          .on_host_arrays = true,
                          .monitor = settings_.monitor,
                          .whole_front = rules_.whole_front};
    Report needs;
    backend.describe(spec, 0, needs);
    const std::unique_ptr<Factorization<T>> factors = backend.make_factorization(spec);
    settings_.monitor->report(Phase::factorization);
    const FactorStatus status = factors->factor(pack().data(), rules_);
    if (status.not_positive != none || status.null > 0 || status.failed > 0) return false;
    sum_updates(*factors, s);
    const bool is_graded = method_ != Method::cholesky && (status.smallest_pivot < 1e-4 || scale_spread() > 1e6);
    if (!passes_probe(*factors, s, is_graded, false) || (is_graded && !passes_probe(*factors, s, true, true)))
      return false;
    for_columns([&](Index j) {
      for (Index i = 0; i < s.rows; ++i)
        at(s, i, j) = T(Wide<T>(at(s, i, j)) / scales_.row_scales[border_.unknowns[i]] /
                        scales_.column_scales[border_.unknowns[j]]);
    });
    return true;
  }

 private:
  Index order() const { return symbolic_.n() - first_; }
  template <class Body> void for_columns(Body body) const { parallel_for(settings_.threads, order(), 16, body); }

  // Each row of A21 and each column of A12 gets a largest entry near one.
  void scale_border() {
    for (const Index i : border_.unknowns) {
      double in_row = 0, in_column = 0;
      for (Index k = pattern_.starts[i]; k < pattern_.starts[i + 1]; ++k)
        if (const Index j = pattern_.columns[k]; border_.place[j] == none) {
          in_row = std::max(in_row, rough_magnitude(values_[k]) * scales_.column_scales[j]);
          in_column = std::max(in_column, rough_magnitude(values_[transpose_map_[k]]) * scales_.row_scales[j]);
        }
      scales_.row_scales[i] = scale_for(in_row, false);
      scales_.column_scales[i] = scale_for(method_ == Method::lu ? in_column : in_row, false);
    }
  }

  double scale_spread() const {
    const auto [smallest, largest] = std::ranges::minmax(scales_.column_scales);
    return std::pow(largest / smallest, method_ == Method::lu ? 1 : 2);
  }

  Wide<T> scaled(Index k) const {
    return Wide<T>(values_[k]) * scales_.row_scales[pattern_.columns[transpose_map_[k]]] *
           scales_.column_scales[pattern_.columns[k]];
  }

  Array<T> pack() const {
    Array<T> packed(assembly_map_.sources.size());
    parallel_for(settings_.threads, Index(packed.size()), 1 << 14, [&](Index e) {
      const Index k = assembly_map_.sources[e];
      const T value(scaled(k));
      packed[e] = !is_hermitian(method_) ? value : transpose_map_[k] == k ? T(real_part(value)) : conjugate(value);
    });
    return packed;
  }

  void sum_updates(const Factorization<T>& factors, DenseView<T> s) const {
    const bool lu = method_ == Method::lu;
    for_columns([&](Index j) { std::fill_n(&at(s, 0, j), order(), T(0)); });
    Array<T> update;
    for (Index root = 0; root < symbolic_.fronts(); ++root) {
      const Index count = symbolic_.updates(root);
      if (symbolic_.tree.parent[root] != none || count == 0) continue;
      const Index* rows = symbolic_.update_rows.data() + symbolic_.update_starts[root];
      constexpr Index at_once = 512;
      for (Index first = 0; first < count; first += at_once) {
        const Range columns{first, std::min(first + at_once, count)};
        factors.copy_update(root, {0, count}, columns, reserve(update, Offset{count} * columns.size()));
        parallel_for(settings_.threads, columns.size(), 16, [&](Index c) {
          for (Index j = first + c, i = lu ? 0 : j; i < count; ++i)
            at(s, rows[i] - first_, rows[j] - first_) += update[i + Offset{c} * count];
        });
      }
    }
    if (lu) return;
    for_columns([&](Index j) {
      for (Index i = 0; i < j; ++i) at(s, i, j) = conjugate_if(is_hermitian(method_), at(s, j, i));
      if (is_hermitian(method_)) at(s, j, j) = T(real_part(at(s, j, j)));
    });
  }

  // The backward solve extends a random y to an x with A11 x1 + A12 y = 0 and A21 x1 = s y. This measures the backward
  // error of both, in the equilibrated system, for a y of like entries there or in the caller's units.
  bool passes_probe(Factorization<T>& factors, DenseView<T> s, bool componentwise, bool in_given_units) const {
    Array<T> by_position(symbolic_.n(), T(0));
    std::minstd_rand bits;
    const auto scale = [&](Index p) { return scales_.column_scales[symbolic_.tree.column_order[p]]; };
    double least_scale = HUGE_VAL;
    for (Index p = first_; p < symbolic_.n(); ++p) least_scale = std::min(least_scale, scale(p));
    for (Index p = first_; p < symbolic_.n(); ++p)
      by_position[p] =
          T(Real<T>(std::uniform_real_distribution(-1.0, 1.0)(bits) * (in_given_units ? least_scale / scale(p) : 1)));
    factors.backward(by_position.data(), 1, false);
    Array<Wide<T>> x(symbolic_.n()), residual(symbolic_.n(), 0);
    Array<double> row_sums(symbolic_.n(), 0), terms(symbolic_.n(), 0);
    double x_size = 0;
    for (Index p = 0; p < symbolic_.n(); ++p) {
      x[symbolic_.tree.column_order[p]] = Wide<T>(by_position[p]);
      x_size = std::max(x_size, rough_magnitude(Wide<T>(by_position[p])));
    }

    const auto add = [&](Index i, Wide<T> entry, Index j) {
      residual[i] += entry * x[j];
      row_sums[i] += rough_magnitude(entry);
      terms[i] += rough_magnitude(entry * x[j]);
    };
    parallel_for(settings_.threads, symbolic_.n(), 1024, [&](Index i) {
      for (Index k = pattern_.starts[i]; k < pattern_.starts[i + 1]; ++k)
        if (const Index j = pattern_.columns[k]; border_.place[i] == none || border_.place[j] == none)
          add(i, scaled(k), j);
    });
    parallel_ranges(settings_.threads, order(), 256, [&](Index begin, Index end, int /*thread*/) {
      for (Index j = 0; j < order(); ++j)
        for (Index i = begin; i < end; ++i) add(border_.unknowns[i], -Wide<T>(at(s, i, j)), border_.unknowns[j]);
    });
    for (Index i = 0; i < symbolic_.n(); ++i) {
      const double normwise = row_sums[i] * x_size;
      const double bound = settings_.tolerance * (componentwise ? terms[i] + 1000 * epsilon<T> * normwise : normwise);
      if (!(rough_magnitude(residual[i]) <= bound && bound < HUGE_VAL)) return false;
    }
    return true;
  }

  const BorderedPattern& border_;
  const Array<T>& values_;
  const Pattern& pattern_;
  const Array<Index>& transpose_map_ = pattern_.transpose_map();
  const Settings& settings_;
  PivotRules rules_;
  Method method_;
  EntrySizes scales_;
  SymbolicFactorization symbolic_;
  AssemblyMap assembly_map_;
  Index first_;  // the position where block 2 begins
};

}  // namespace

template <class T>
bool eliminate_interior(const BorderedMatrix<T>& a, CheckedFactorization<T>& interior, Backend<T>& backend,
                        DenseView<T> s) try {
  return a.border().order() < a.border().pattern.n && SchurElimination<T>(a, interior).run(backend, s);
} catch (const Error& error) {
  if (error.code() != ErrorCode::out_of_memory) throw;
  return false;
} catch (const std::bad_alloc&) {
  return false;
}

#define INSTANTIATE(T) \
  template bool eliminate_interior(const BorderedMatrix<T>&, CheckedFactorization<T>&, Backend<T>&, DenseView<T>);
FROND_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace frond
